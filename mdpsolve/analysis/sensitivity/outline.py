"""What a result keeps of the model at one of many points: its names, but not its numbers."""

from typing import NoReturn

from mdpsolve.analysis.sensitivity.parameter import have_same_pairs
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Landings, Variables
from mdpsolve.model.model import Model, fields_of

NUMBERS = {"transitions", "reward", "reward_magnitude", "outcome_reward", "unmerged", "measures"}
NUMBERS |= {"policies", "observations", "rescaled", "cut_tail"}
FOUND_FROM_THE_NUMBERS = ("exact", "finished", "pair_count", "pays")


class Outline(Model):
    """Enough of a model for every table and plot. The whole models would fill the memory."""

    pays = False  # stored here, where a model works it out

    def __init__(self, model: Model) -> None:
        for name in (*fields_of(model).keys() - NUMBERS, *FOUND_FROM_THE_NUMBERS):
            vars(self)[name] = getattr(model, name)
        vars(self).update(policies={}, measures={})
        if isinstance(model.layout, Landings):
            vars(self)["layout"] = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self)

    def __getattr__(self, name: str) -> NoReturn:
        if name not in NUMBERS:
            raise AttributeError(name)
        advice = "load the problem with the point's parameters"
        raise InputError("a point keeps only the names of its model, and not the numbers", advice)


def share_names(outline: Model, model: Model) -> None:
    """Let the outline use the model's own states and pairs, if those are the same as its own."""
    if have_same_pairs(outline, model):
        vars(outline).update(states=model.states, first_pair=model.first_pair, action=model.action)
        if isinstance(outline.layout, Variables) and isinstance(model.layout, Variables):
            vars(outline)["layout"] = outline.layout._replace(states=model.layout.states)
