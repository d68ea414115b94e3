"""A compiled model in another format. What would change the answer is kept, or refused."""

from importlib import import_module
from pathlib import Path

from mdpsolve.errors import InputError, Place, listing
from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import Export

FORMATS = {
    ".yaml": "to_yaml",
    ".yml": "to_yaml",
    ".csv": "to_csv",
    ".tsv": "to_csv",
    ".npz": "to_npz",
    ".mdp": "to_cassandra",
    ".pomdp": "to_cassandra",
    ".dot": "to_graphviz",
    ".gv": "to_graphviz",
    ".mmd": "to_mermaid",
}


def require_format(path: str) -> str:
    """The module that writes the format which the extension names."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(
            "the extension does not name a format", f"use one of {', '.join(FORMATS)}", Place(path)
        )
    return f"{__name__}.{FORMATS[suffix]}"


def export(model: Model, path: str) -> Export:
    exported: Export = import_module(require_format(path)).export(model, path)
    if model.measures:
        names = listing(list(model.measures))
        exported.notes.append(f"The measures were left out, since only `rules` has them: {names}.")
    return exported
