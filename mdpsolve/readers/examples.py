"""The example problems, which ship inside the package."""

import re
import textwrap
from pathlib import Path

from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.readers.kinds.registry import KINDS

FOR_KIND = {name: kind.example for name, kind in KINDS.items() if kind.example != name}


def examples() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # A wheel has the folder inside the package, and a checkout has it beside.
    folder = (
        package / "problems" if (package / "problems").is_dir() else package.parent / "problems"
    )
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def example_text(name: str) -> str:
    known, stem = examples(), name.lower().removesuffix(".yaml")
    if (stem := FOR_KIND.get(stem, stem)) not in known:
        raise InputError(
            f"there is no kind or example {quote(name)}", suggest(name, [*FOR_KIND, *known])
        )
    return _with_tables(known[stem])


def _with_tables(path: Path) -> str:
    """The text of an example, with its tables written out, so that it stands alone."""

    def block(line: re.Match[str]) -> str:
        table = path.with_name(line["file"]).read_text(encoding="utf-8").rstrip()
        return f"{line['key']}: |  # or the name of a CSV file\n{textwrap.indent(table, '    ')}"

    return re.sub(r"(?m)^(?P<key>  \w+): (?P<file>\S+\.csv)$", block, path.read_text("utf-8"))


def catalogue() -> str:
    """Each name, with the first line of its file."""
    titles = {name: example_text(name).partition("\n")[0].lstrip("# ") for name in examples()}
    kinds = {kind: f"The same as {name}, to show `{kind}`" for kind, name in FOR_KIND.items()}
    return "".join(f"{name:<17}{title}\n" for name, title in (titles | kinds).items())
