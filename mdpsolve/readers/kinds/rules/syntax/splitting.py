"""Rewrite the steps so that each reads as few variables as it can.

A step with draws is worked out once for each combination of the variables that it reads. So a step
that does several independent things, such as moving a clock on and drawing a demand, is split into
one step for each. The rewritten steps give the same transitions and the same expected amounts.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Expression,
    Name,
    Unary,
)
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula, Vocabulary, with_companions
from mdpsolve.readers.kinds.rules.syntax.steps import Step, linked

# The draws that something depends on, together with all the others that it is tied to.
Group = frozenset[str]
CERTAIN = Group()
# Steps that are multiplied out together, into one table.
Block = list[Step]


def blocks_of(steps: Sequence[Step], vocabulary: Vocabulary) -> list[Block]:
    """The first works out the lets of the decision."""
    rewritten = [Step(steps[0].node, lets=vocabulary.lets_for(steps[0].needs))]
    for step in steps:
        redefines = any(step.lets.keys() & earlier.lets.keys() for earlier in rewritten)
        is_splittable = step.draws and not (step.when or step.end or redefines)
        rewritten += _Splitter(step).parts() if is_splittable else [step]
    rewritten = [step for step in rewritten if step.draws or step.lets or step.effects]
    state = frozenset(vocabulary.space.domains)
    blocks = list(_joined_by_endless_lets(linked(rewritten, state)))
    in_order = iter(linked([step for block in blocks for step in block], state))
    return [[next(in_order) for _ in block] for block in blocks]


class Apart(NamedTuple):
    """A step as two series of steps, each of which begins with the draws alone."""

    moving: list[Step]  # it leads to the next situation
    paying: list[Step]  # it only adds up the amounts


def draws_apart(block: Block) -> Apart | None:
    step = block[0]
    varying = [draw for draw in step.draws if draw.variables and not draw.has_few_values]
    if len(block) > 1 or step.when or not varying:
        return None
    kept = {
        draw.name: Formula(Name(draw.name), draw.node, frozenset([draw.name]), draw.labels)
        for draw in step.draws
    }
    drawing = Step(step.node, draws=step.draws, lets=kept)
    moving = Step(step.node, sets=step.sets, end=step.end)
    paying = Step(step.node, reward=step.reward, measures=step.measures)
    state = step.forgets | (step.live - step.keeps)
    return Apart(
        linked(
            [drawing, _with_lets(moving, step, step.keeps & step.lets.keys())], state, step.live
        ),
        linked([drawing, _with_lets(paying, step, frozenset())], state, frozenset()),
    )


class _Splitter:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.group_of = {draw.name: Group([draw.name]) for draw in step.draws}
        for draw in step.draws:
            self._tie(draw.variables | {draw.name})
        for name, formula in step.lets.items():
            if group := self._tie(formula.variables):
                self.group_of[name] = group
        for formula in step.sets.values():
            self._tie(formula.variables)
        for formula in step.amounts.values():
            for term in _terms(formula.tree):
                self._tie(term.names())

    def _group(self, names: set[str] | frozenset[str]) -> Group:
        return CERTAIN.union(*(self.group_of.get(name, CERTAIN) for name in names))

    def _tie(self, names: set[str] | frozenset[str]) -> Group:
        """Put all the draws behind these names into one group."""
        group = self._group(names)
        self.group_of |= {name: group for name, own in self.group_of.items() if own <= group}
        return group

    def parts(self) -> list[Step]:
        """What is certain and sets nothing, then each group of draws, then the certain sets."""
        step, certain = self.step, self._part(CERTAIN)
        groups = dict.fromkeys(self.group_of[draw.name] for draw in step.draws)
        parts = [certain._replace(sets={}), *map(self._part, groups)]
        parts = [_with_lets(part, step, step.keeps & part.lets.keys()) for part in parts]
        last = _with_lets(Step(step.node, sets=certain.sets), step, frozenset())
        # Every formula must see the variables as they were before the step. So a new value waits
        # in a let, if a later part still reads the old one.
        for index, part in enumerate(parts):
            read_later = set[str]().union(*(each.variables for each in [*parts[index + 1 :], last]))
            for name in read_later & part.sets.keys():
                waiting, formula = f"the new {name}", part.sets.pop(name)
                part.lets[waiting] = formula
                tree = Name(waiting)
                last.sets[name] = formula._replace(tree=tree, variables=frozenset([waiting]))
        return [*parts, last]

    def _part(self, group: Group) -> Step:
        step, amounts = self.step, {}
        for name, formula in step.amounts.items():
            terms = list(_terms(formula.tree))
            own = [term for term in terms if self._group(term.names()) == group]
            if own:
                amounts[name] = formula if len(own) == len(terms) else _sum(own, formula)
        return Step(
            step.node,
            draws=[draw for draw in step.draws if draw.name in group],
            lets={name: each for name, each in step.lets.items() if self._group({name}) == group},
            sets={
                name: each
                for name, each in step.sets.items()
                if self._group(each.variables) == group
            },
            reward=amounts.pop("reward", None),
            measures=amounts,
        )


def _with_lets(part: Step, whole: Step, kept: frozenset[str]) -> Step:
    """With those lets of the whole step that it needs or keeps. Several parts may repeat one."""
    needed = part._replace(lets={}).variables | kept
    lets: dict[str, Formula] = {}
    for name, formula in reversed(whole.lets.items()):
        if name in needed:
            lets = {name: formula} | lets
            needed |= formula.variables
    return part._replace(lets=lets, sets=dict(part.sets))


def _terms(tree: Expression) -> Iterator[Expression]:
    """What an expression is the sum of."""
    match tree:
        case Arithmetic("+" | "-" as sign, (left, right)) if tree.constant is None:
            yield from _terms(left)
            for term in _terms(right):
                yield term if sign == "+" else Unary("-", (term,), is_whole=term.is_whole)
        case _:
            yield tree


def _sum(terms: list[Expression], whole: Formula) -> Formula:
    def plus(left: Expression, right: Expression) -> Expression:
        return Arithmetic("+", (left, right), is_whole=left.is_whole and right.is_whole)

    tree = reduce(plus, terms)
    return whole._replace(tree=tree, variables=whole.variables & with_companions(tree.names()))


def _joined_by_endless_lets(steps: Sequence[Step]) -> Iterator[Block]:
    """A let that keeps an endless draw has hundreds of values, and each would multiply the
    situations. So the steps that it spans are joined, and it never leaves their table.
    """
    block: Block = []
    endless: set[str] = set()
    for step in steps:
        endless |= {draw.name for draw in step.draws if draw.is_endless}
        for draw in step.draws:
            if draw.variables & endless:
                endless.add(draw.name)
        for name, formula in step.lets.items():
            if formula.variables & endless and name.isidentifier():
                endless.add(name)
        block.append(step)
        endless &= step.keeps
        if not endless:
            yield from _without_bystanders(block)
            block = []


def _without_bystanders(block: Block) -> Iterator[Block]:
    """Move those steps out of a block that could as well come before it, or after it."""
    inside, after = block[:1], list[Block]()
    for index, step in enumerate(block[1:], 1):
        if all(_commute(step, other) for other in [*inside, *(each for (each,) in after)]):
            yield [step]
        elif block[index + 1 :] and all(_commute(step, other) for other in block[index + 1 :]):
            after.append([step])
        else:
            inside.append(step)
    yield inside
    yield from after


def _commute(one: Step, other: Step) -> bool:
    """Whether the order of two steps makes no difference."""
    if one.end or other.end:
        return False
    return one.writes.isdisjoint(other.reads | other.writes) and other.writes.isdisjoint(one.reads)
