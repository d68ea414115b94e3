"""A question in words: what to do, what is given, and what to write down."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from mdpsolve.analysis.marking.iterations import Round, Sweeps
from mdpsolve.analysis.marking.question import Question
from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Boards, Cell, Paragraph
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output.reports.marking.blanks import boards, heading
from mdpsolve.output.reports.statement.words import series
from mdpsolve.readers.student.answers.blanks import Blank, Kind
from mdpsolve.readers.student.order import named_orders

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.given import Given
    from mdpsolve.analysis.marking.learning import Learning

MOST_IN_A_SENTENCE = 6


def in_words(
    question: Question, text: str, view: View, earlier: Sequence[Question] = ()
) -> list[Block]:
    """The teacher's `text` replaces only the task. What is given is always stated."""
    if isinstance(question, Sweeps):
        task, *given = _sweeps(question)
    else:
        task, *given = _learning(cast("Learning", question), view, earlier)
    best = "greedy" if isinstance(question, Sweeps) and question.policy else "best"
    best = "improved" if isinstance(question, Round) else best
    names = {
        Kind.VALUE: heading(question, Kind.VALUE),
        Kind.Q: "Q(s,a) for each action",
        Kind.ACTION: f"the {best} action",
        Kind.PROBABILITY: "the probability of each transition",
        Kind.REWARD: "the mean reward of each transition",
    }
    kinds = dict.fromkeys(blank.kind for blank in question.blanks)
    request = f"Give {series([names[kind] for kind in kinds])}"
    request += f", in each state{'' if question.states is None else ' that has a blank'}."
    if Kind.Q in kinds and type(question) is Sweeps and question.last:
        request += f" These are the Q(s,a) from which {names[Kind.VALUE]} comes."
    if Kind.ACTION in kinds:
        request += " Where actions tie, any one of them will do."
    if question.strictness.tolerance is not None:
        request += f" A number counts if it is within {float(question.strictness.tolerance):g}."
    blocks: list[Block] = []
    for part in [" ".join(text.split()) or task, *given, request]:
        if isinstance(part, str) and blocks and isinstance(blocks[-1], Paragraph):
            blocks[-1] = Paragraph(f"{blocks[-1].text} {part}")
        else:
            blocks.append(Paragraph(part) if isinstance(part, str) else part)
    return blocks


def _sweeps(question: Sweeps) -> Iterator["str | Block"]:
    model, k, policy = question.model, question.last, question.policy
    if isinstance(question, Round):
        yield f"Carry out policy iteration up to the end of round {k}."
        yield "A round evaluates its policy exactly, and then improves it."
        yield from _policy(model, policy or Policy.choosing(model.first_choice()), "first policy")
        return
    if k is None:
        has_choices = policy is None and not model.is_chain
        yield "Solve the problem." if has_choices else "Solve the equations for the values."
    else:
        method = "value iteration" if policy is None else "iterative policy evaluation"
        yield f"Carry out {counted(k, 'sweep')} of {method}."
        if model.initial_values is None:
            yield f"Start from {model.notation}_0 = 0."
    if (order := question.exercise.order) is not None:
        names = ", ".join(model.states[state] for state in order if not model.terminal[state])
        orders = named_orders(model).values() if model.grid else ()
        known = (each.description for each in orders if (each.states == order).all())
        how = next(known, f"in the order {names}")
        yield f"Sweep in place, {how}: each new value is used as soon as it is known."
    if policy and not model.is_chain:
        yield from _policy(model, policy, "policy")


def _policy(model: Model, policy: Policy, name: str) -> Iterator["str | Block"]:
    action = pictures.describe_policy(model, policy, arrows=False)
    states = np.flatnonzero(~(model.grid.terminal if model.grid else model.terminal)).tolist()
    actions = [action(state) for state in states]
    if policy.name == "uniform":
        yield f"The {name} takes each of a state's actions with the same probability."
    elif len(set(actions)) == 1:
        yield f"The {name} chooses {actions[0]} in every state."
    elif model.grid:
        arrows = pictures.describe_policy(model, policy, arrows=True)
        yield f"The {name} is this one."
        drawn = pictures.board(
            model, "", lambda state: pictures.terminal_cell(model, state) or Cell(arrows(state))
        )
        yield Boards([drawn])
    elif len(states) <= MOST_IN_A_SENTENCE:
        choices = [f"{action(state)} in {model.states[state]}" for state in states]
        yield f"The {name} chooses {series(choices)}."
    else:
        yield f"The {name} is this one."
        rows = [[model.states[state], action(state)] for state in states]
        yield Table.of_text("", ["state", "action"], rows, "ll")


def _learning(
    question: "Learning", view: View, earlier: Sequence[Question]
) -> Iterator["str | Block"]:
    settings, given = question.settings, question.given
    model, number = given.model, Numerals(12, given.model.exact).given
    steps = _steps(given)
    same = [
        at
        for at, other in enumerate(earlier, 1)
        if isinstance(other, type(question)) and _steps(other.given).texts(0) == steps.texts(0)
    ]
    episodes = f"the episodes of question {same[0]}" if same else "the episodes below"
    if question.learnt.estimates.estimated:
        yield "Estimate a model, by counting."
    else:
        yield f"Apply {settings.title}."
    yield f"Take {episodes}, in order."
    numbers = {"gamma": None if given.has_problem else model.gamma}
    numbers |= {"alpha": settings.alpha, "epsilon": settings.epsilon, "lambda": settings.lambda_}
    texts = {name: number(float(each)) for name, each in numbers.items() if each is not None}
    texts |= {"alpha": "1/n (at an estimate's nth update)"} if settings.alpha_falls else {}
    if texts:
        yield f"Use {series([f'{view.letter(name)} = {text}' for name, text in texts.items()])}."
    if settings.lambda_ is not None:
        yield "Traces accumulate, and start from 0 in each episode."
        yield "Each step updates every estimate that has a trace."
    if settings.method.learns_q and (first := model.first_q()).any():

        def first_q(blank: Blank) -> Cell:
            return Cell(number(first[model.find_pair(blank.state, blank.action or 0)]), shade=0)

        yield "Start from these Q(s,a)."
        everywhere = np.flatnonzero(~model.terminal).tolist()
        yield boards(question, question.blanks_of([Kind.Q], everywhere), first_q)
    elif settings.alpha is not None and model.initial_values is None:
        yield "Every estimate starts at 0."
    if not same:
        yield steps
    for count, episode in enumerate(given.episodes, 1):
        *_, reached, chosen = episode[-1]
        if settings.method.learns_q and episode[-1] in given.unfinished and chosen is not None:
            name = model.action_name(model.first_pair[reached] + chosen)
            yield f"After the last step of episode {count}, the agent chooses {name}."


def _steps(given: "Given") -> Table:
    model, number = given.model, Numerals(12, given.model.exact).given
    header = ["episode", "state", "action", "reward", "next state"]
    rows = [
        [
            "" if at else str(count),
            model.states[state],
            model.action_name(model.first_pair[state] + action),
            number(reward),
            model.successor_name(reached),
        ]
        for count, episode in enumerate(given.episodes, 1)
        for at, (state, action, reward, reached, _) in enumerate(episode)
    ]
    table = Table.of_text("", header, rows, "rllrl")
    return table if given.has_actions and not model.is_chain else table.without("action")
