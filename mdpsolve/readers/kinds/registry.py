"""The kinds of problem. To add one, write its module and give it a line here."""

from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple

from mdpsolve.model.model import Model
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds import gambler, grid
from mdpsolve.readers.kinds.cut_off import with_option
from mdpsolve.readers.syntax.nodes import Node

TABLE_KEYS = ("terminals", "states", "actions", "rewards")


class Kind(NamedTuple):
    name: str  # its key in a file
    module: str  # with a function `read`; imported only when a file needs it
    example: str
    keys: tuple[str, ...] = ()  # those under its own key, where others might be taken for them
    settable: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()  # its keys at the top of the file; `read` then gets them all
    any_keys: bool = False  # whether it passes keys that it does not know to another program
    reads_shared_keys: bool = False  # such as `start`; `read` then gets all the keys too

    def read(self, fields: dict[str, Node], context: Context) -> Model:
        module = import_module(f"mdpsolve.readers.kinds.{self.module}")
        reads_all = self.beside or self.reads_shared_keys
        model: Model = module.read(fields if reads_all else fields[self.name], context)
        return model if "terminals" in self.beside else with_option(model, fields, context)


KINDS = {
    kind.name: kind
    for kind in (
        Kind("grid", "grid", "grid4x3", grid.KEYS, grid.SETTABLE),
        Kind("gambler", "gambler", "gambler", gambler.KEYS, gambler.KEYS),
        Kind("transitions", "transitions", "recycling-robot", beside=TABLE_KEYS),
        Kind("matrices", "matrices", "orchard", beside=("terminals", "states", "rewards")),
        Kind("chain", "chain", "random-walk", beside=("terminals", "states", "rewards")),
        Kind("rules", "rules.compiler", "inventory", reads_shared_keys=True),
        Kind("gymnasium", "gym", "frozen-lake", any_keys=True),
    )
}


def kinds_in(fields: Mapping[str, Node]) -> list[Kind]:
    return [kind for name, kind in KINDS.items() if name in fields]
