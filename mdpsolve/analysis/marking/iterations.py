"""Questions about a sweep, an evaluation, the optimum, or a round of policy iteration."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.marking.comparing import FixedKey, Key
from mdpsolve.analysis.marking.diagnosis import (
    CARRIED,
    Diagnosis,
    Evidence,
    Mistake,
    diagnose,
    name_states,
)
from mdpsolve.analysis.marking.mistakes import mistakes, other_rounds
from mdpsolve.analysis.marking.question import MarkedTable, Numbering, Question
from mdpsolve.analysis.policies import PolicyLike, as_policy
from mdpsolve.arrays import Ints, Numbers, is_finite, mask_of
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind, TypedActions, TypedNumber
from mdpsolve.readers.student.order import read_order
from mdpsolve.solvers.bellman import look_ahead
from mdpsolve.solvers.optimum.optimum import optimum

MOST_UNASKED_SWEEPS = 10_000  # so that a slip in a subscript cannot hold up a class
UNNUMBERED = "the tables have no numbers, so it is not clear which one this is"


def pose(
    model: Model,
    *,
    k: int | None = None,
    round: int | None = None,
    policy: PolicyLike | None = None,
    in_place: bool = False,
    order: str | None = None,
    **asked: Any,
) -> "Sweeps":
    """The question that the options of `check` describe."""
    followed = None if policy is None else as_policy(model, policy)
    if round is not None and (k is not None or in_place or order):
        raise InputError(
            f"a round solves its equations, so {keyword('round')} takes no "
            f"{keyword('iterations')} and no sweeps"
        )
    if round is not None:
        return Round(model, round, followed, None, **asked)
    visits = read_order(order or "rows", model) if in_place or order else None
    return Sweeps(model, k, followed, visits, **asked)


class Sweeps(Question):
    """U_k or else the limit, for the best actions or for a given policy."""

    def __init__(
        self, model: Model, k: int | None, policy: Policy | None, order: Ints | None, **asked: Any
    ) -> None:
        self.model, self.last, self.policy, self.order = model, k, policy, order
        self.notes = policy.notes if policy else ()
        self._exercises: dict[int | None, Exercise] = {}
        super().__init__(**asked)
        # A fault in the question must not be put down to the first student.
        self.exercise = self.exercise_of(k)
        self.last = self.exercise.round or self.exercise.k

    def exercise_of(self, number: int | None) -> Exercise:
        if number not in self._exercises:
            self._exercises[number] = self._new_exercise(number)
        return self._exercises[number]

    def _new_exercise(self, number: int | None) -> Exercise:
        return Exercise.posed(self.model, number, self.policy, self.order)

    def key_of(self, number: int | None, before: MarkedTable | None = None) -> Key:
        if (number or 0) > max(self.last or 0, MOST_UNASKED_SWEEPS):
            raise InputError(f"to mark {self.name_of(number)}, ask for it with -k")
        return self.exercise_of(number)

    def name_of(self, number: int | None) -> str:
        return "the solution" if number is None else f"{self.model.notation}_{number}"

    def kinds_in(self, number: int | None) -> list[Kind]:
        return [Kind.VALUE] if number == 0 else super().kinds_in(number)

    def last_counts(self, kind: Kind) -> bool:
        return kind is Kind.ACTION and self.policy is not None

    def numberings(self, entries: list[Entry]) -> Iterator[Numbering]:
        """Our Q_1 produces U_2, and some courses call it Q_2."""
        entries = self._without_the_given_policy(entries)
        kinds = [each.blank.kind for each in entries if each.table and each.table.number]
        if kinds[:1] == [Kind.ACTION] and Kind.VALUE in kinds and self.last is None:
            doubt = "these may be rounds of policy iteration, which --round asks for"
            entries = [each._replace(doubt=doubt) for each in entries]
        has_q = any(each.table and each.table.subscript_of is Kind.Q for each in entries)
        for ahead in (1, 0) if has_q else (1,):
            for in_order in self._in_order(entries):
                yield in_order + [
                    (n if n is None else n + ahead * (whose is Kind.Q), each)
                    for each in entries
                    if each.table
                    for n, whose in [each.table]
                ]

    def _without_the_given_policy(self, entries: list[Entry]) -> list[Entry]:
        """An evaluation may show its policy beside the values, as `evaluate` does."""
        if self.policy is None or Kind.ACTION in (self.ask or ()):
            return entries
        model, pairs = self.model, self.policy.pairs
        pairs = pairs[~model.finished[model.pair_state[pairs]]]
        given = zip(model.pair_state[pairs].tolist(), model.action[pairs].tolist(), strict=True)
        chosen = [(b.state, a.actions) for b, a, *_ in entries if isinstance(a, TypedActions)]
        numbers = [each for each in entries if each.blank.kind is not Kind.ACTION]
        is_repeated = {(s, a) for s, actions in chosen for a in actions} == set(given)
        return numbers if is_repeated and numbers else entries

    def _in_order(self, entries: list[Entry]) -> Iterator[Numbering]:
        """Whole tables with no number are the iterations that end at k, or begin at 1 or 0."""
        plain, asked = [each for each in entries if not each.table], set(self.asked_states)
        times = Counter(each.blank for each in plain if each.blank.state in asked)
        counts = {blank.kind: count for blank, count in times.items()}
        count = counts.get(Kind.VALUE) or counts.get(Kind.Q, 1)
        is_whole = all(counts[blank.kind] == each for blank, each in times.items())
        if count == 1 or not is_whole or len(times) < len(asked):
            yield [(self.last, each) for each in plain]
            return
        left, back = Counter(each.blank for each in plain), []
        for each in plain:
            left[each.blank] -= 1
            back.append(left[each.blank])  # how many tables before the last it stands
        is_right = self.strictness.is_right
        misfits = {n for n, e in zip(back, plain, strict=True) if not is_right(self.key, *e[:2])}
        if len(misfits) < count:  # one table answers the question, so the others may be drafts
            plain = [each._replace(doubt=UNNUMBERED) for each in plain]
        for last in dict.fromkeys((self.last or count, count, count - 1)):
            yield [(last - n, each) for n, each in zip(back, plain, strict=True)]

    def find_mistakes(self, table: MarkedTable) -> Iterable[Mistake]:
        return mistakes(table.key) if isinstance(table.key, Exercise) else ()

    def explain(self, table: MarkedTable, before: MarkedTable | None) -> None:
        """An answer that follows rightly from the student's own table before is a carried error."""
        key, new, carried = table.key, table.wrong, []
        maximises = isinstance(key, Exercise) and key.policy is None
        if new and before and (own := self._own_work(table, before)):
            exercise, leeway, source = own
            evidence = Evidence(table.answers, new, self.strictness._replace(leeway=leeway))
            carried = _carried(exercise, evidence, source)
            new = [each for each in new if not evidence.fits(exercise, each)]
            if new:
                evidence = evidence._replace(wrong=new)
                table.diagnoses = diagnose(exercise, evidence, mistakes(exercise), maximises)
        if new and not table.diagnoses:
            evidence = Evidence(table.answers, new, self.strictness)
            table.diagnoses = diagnose(key, evidence, self.mistakes(table), maximises)
        table.diagnoses += carried
        if isinstance(key, Exercise) and key.k is None and maximises and self.model.gamma == 1:
            _judge_as_a_whole(table, key)

    def _own_work(
        self, table: MarkedTable, before: MarkedTable
    ) -> tuple[Exercise, float, str] | None:
        """The exercise that the student's own answers set, its rounding, and where it came from."""
        exercise = self.exercise_of(table.number)
        values, leeway = _typed_values(before, exercise.before)
        source = f"{'an error in' if before.wrong else 'the rounding of'} your {before.name}"
        return replace(exercise, given_before=values), leeway, source


class Round(Sweeps):
    """The values of a policy, its Q, and the improved policy. Round 0 holds the first policy."""

    usual_kinds = (Kind.VALUE, Kind.ACTION)

    def _new_exercise(self, number: int | None) -> Exercise:
        return Exercise.of_round(self.model, self.policy, number or 1)

    def key_of(self, number: int | None, before: MarkedTable | None = None) -> Key:
        model = self.model
        if number == 0:
            values, start = model.first_values(), self.exercise_of(1).policy
            assert start
            chosen = mask_of(start.pairs, model.pair_count)
            return FixedKey(model, values, look_ahead(model, values), chosen)
        if number and before and isinstance(before.key, Exercise):
            # Where the student broke a tie the other way, this round follows their choice.
            policy = _policy_typed(before, before.key.improved, only_right=True)
            if not np.array_equal(policy.pairs, self.exercise_of(number - 1).improved.pairs):
                return Exercise.of_round(model, policy, number, first=number)
        return self.exercise_of(number)

    def name_of(self, number: int | None) -> str:
        return f"round {number}" if number else "the start"

    def kinds_in(self, number: int | None) -> list[Kind]:
        return Question.kinds_in(self, number)

    def last_counts(self, kind: Kind) -> bool:
        return kind is Kind.ACTION

    def numberings(self, entries: list[Entry]) -> Iterator[Numbering]:
        """Subscripts may count from 0 or from 1, and π_1 may be evaluated in round 1 or found."""
        last = self.last or 1
        numbered = [(e.table.number, e) for e in entries if e.table and e.table.number is not None]
        values = [n for n, each in numbered if each.blank.kind is not Kind.ACTION]
        actions = [n for n, each in numbered if each.blank.kind is Kind.ACTION]
        has_subscripts = all(
            each.table and each.table.subscript_of is not None for _, each in numbered
        )
        ahead = int(has_subscripts and bool(values) and (0 in values or max(values) == last - 1))
        shifts = [ahead]
        if actions and max(actions) > max(values, default=last):
            shifts = [ahead - 1]
        elif actions and numbered[0][1].blank.kind is Kind.ACTION:
            shifts = [ahead - 1, ahead] if values and min(actions) + ahead > 0 else shifts
        plain = [e._replace(table=None) for e in entries if not e.table or e.table.number is None]
        kinds = [each.blank.kind for each in plain]
        if kinds[:1] == [Kind.ACTION] and kinds[-1] is not Kind.ACTION:
            doubt = "an action before the values may be the policy that is evaluated"
            plain = [e._replace(doubt=doubt) if e.blank.kind is Kind.ACTION else e for e in plain]
        for shift in shifts:
            for in_order in self._in_order(plain):
                yield in_order + [
                    (n + (shift if each.blank.kind is Kind.ACTION else ahead), each)
                    for n, each in numbered
                ]

    def find_mistakes(self, table: MarkedTable) -> Iterable[Mistake]:
        start = self.exercise_of(1).policy
        if not (start and table.number):
            return ()
        return [*other_rounds(self.model, start, table.number), *super().find_mistakes(table)]

    def explain(self, table: MarkedTable, before: MarkedTable | None) -> None:
        """A wrong Q or action may follow rightly from the student's wrong values."""
        super().explain(table, before)
        if any(blank.kind is Kind.VALUE for blank in table.wrong):
            values, leeway = _typed_values(table, table.key.values)
            known = {b for each in table.diagnoses if each.cause == CARRIED for b in each.blanks}
            later = [b for b in table.wrong if b.kind is not Kind.VALUE and b not in known]
            evidence = Evidence(table.answers, later, self.strictness._replace(leeway=leeway))
            own = Exercise(self.model, 1, given_before=values)
            table.diagnoses += _carried(own, evidence, "an error in your values")

    def _own_work(
        self, table: MarkedTable, before: MarkedTable
    ) -> tuple[Exercise, float, str] | None:
        exercise = self.exercise_of(table.number)
        if not (exercise.policy and any(blank.kind is Kind.ACTION for blank in before.wrong)):
            return None
        own = replace(exercise, policy=_policy_typed(before, exercise.policy))
        return own, 0, f"an error in your policy of {before.name}"


def _carried(own: Exercise, evidence: Evidence, source: str) -> list[Diagnosis]:
    blanks = [each for each in evidence.wrong if evidence.fits(own, each)]
    message = (
        f"Carried forward: the arithmetic at {name_states(own.model, blanks)} is right, but "
        f"starts from {source}."
    )
    return [Diagnosis(CARRIED, message, blanks)] if blanks else []


def _typed_values(table: MarkedTable, otherwise: Numbers) -> tuple[Numbers, float]:
    """The table as it was typed, and how far rounding may have moved its wrong values."""
    values, leeway, wrong = otherwise.copy(), 0.0, set(table.wrong)
    for blank, answer in table.answers.items():
        is_value = blank.kind is Kind.VALUE
        if is_value and isinstance(answer, TypedNumber) and abs(answer.value) < np.inf:
            values[blank.state] = table.key.model.number(answer.value)
            leeway = max(leeway, answer.unit / 2 if blank in wrong else 0)
    return values, leeway


def _pairs_typed(table: MarkedTable, only_right: bool) -> dict[Blank, list[int]]:
    model, left_out = table.key.model, set(table.wrong if only_right else ())
    return {
        blank: [pair for pair in model.pairs(blank.state) if model.action[pair] in answer.actions]
        for blank, answer in table.answers.items()
        if isinstance(answer, TypedActions) and blank not in left_out
    }


def _policy_typed(table: MarkedTable, otherwise: Policy, only_right: bool = False) -> Policy:
    model = table.key.model
    choice = model.first_choice()
    choice[model.pair_state[otherwise.pairs]] = otherwise.pairs
    for blank, pairs in _pairs_typed(table, only_right).items():
        if pairs and choice[blank.state] not in pairs:
            choice[blank.state] = pairs[0]
    return Policy.choosing(choice)


def _judge_as_a_whole(table: MarkedTable, solution: Exercise) -> None:
    """With no discount, actions that each tie for the best may together go round for ever.

    So the typed actions must earn the optimum, given the best ones wherever none was typed.
    """
    model, best, choice = solution.model, solution.values, solution.optimal_choice
    typed = _pairs_typed(table, only_right=True)
    # A state that does as the solution does loses only through the others.
    others = [blank for blank, pairs in typed.items() if choice[blank.state] not in pairs]
    if not others:
        return
    allowed = np.ones(model.pair_count, dtype=bool)
    for blank, pairs in typed.items():
        allowed[model.pairs(blank.state)] = False
        allowed[pairs] = True
    earned = optimum(model.only(np.flatnonzero(allowed)))
    finite = is_finite(best) & is_finite(earned.values)
    loss = np.abs(np.where(finite, best, 0) - np.where(finite, earned.values, 0))
    doubt = 2 * (earned.error_bound + solution.error_bound)
    is_short = np.where(finite, loss > doubt, best != earned.values)
    if not (astray := [blank for blank in others if is_short[blank.state]]):
        return
    corrected, state = solution.tied.copy(), astray[0].state
    for blank in astray:
        corrected[model.pairs(blank.state)] = False
        corrected[choice[blank.state]] = True
    message = (
        f"The actions at {name_states(model, astray)} each tie for the best, but together they "
        f"never collect the reward: from {model.states[state]} they earn "
        f"{float(earned.values[state]):.6g}, not {float(best[state]):.6g}."
    )
    table.key = FixedKey(model, best, solution.q, corrected, solution.error_bound)
    table.wrong = sorted([*table.wrong, *astray])
    table.diagnoses.append(Diagnosis("never_ends", message, astray))
