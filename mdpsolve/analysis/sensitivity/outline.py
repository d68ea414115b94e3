"""What a result keeps of the model at one of many points: its names, but not its numbers."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from mdpsolve.analysis.sensitivity.parameter import have_same_pairs
from mdpsolve.arrays import Bools
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Landings, Variables
from mdpsolve.model.model import Model, fields_of


@dataclass(frozen=True)
class NotKept:
    """Stands for the transitions or the rewards of an outline. Only their count is known."""

    row_count: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.row_count

    def __getitem__(self, _: object) -> NoReturn:
        raise InputError(
            "a point keeps only the names of its model, and not the numbers",
            "load the problem with the point's parameters",
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # pickle and notebooks probe for such names
            raise AttributeError(name)
        self.__getitem__(name)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outline(Model):
    """What it takes to show a result. The whole models of many points would fill the memory."""

    ended: Bools

    @property
    def finished(self) -> Bools:
        return self.ended

    @classmethod
    def of(cls, model: Model) -> "Outline":
        dropped = ("outcome_reward", "unmerged", "observations", "rescaled", "cut_tail")
        numbers = NotKept(model.pair_count, model.reward.dtype)
        kept = fields_of(model)
        kept.update(dict.fromkeys(dropped), policies={}, measures={})
        kept |= dict.fromkeys(("transitions", "reward", "reward_magnitude"), numbers)
        if isinstance(model.layout, Landings):
            kept["layout"] = None
        return cls(**kept, ended=model.finished)


def sharing_names(outline: Model, model: Model) -> Model:
    """The outline with the other model's states and pairs, if those are the same as its own."""
    if not have_same_pairs(outline, model):
        return outline
    layout = outline.layout
    if isinstance(layout, Variables) and isinstance(model.layout, Variables):
        layout = layout._replace(states=model.layout.states)
    return replace(
        outline,
        states=model.states,
        first_pair=model.first_pair,
        action=model.action,
        layout=layout,
    )
