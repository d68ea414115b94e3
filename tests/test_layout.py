"""The package stays easy to find one's way in: small folders, and imports that never go round."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter

from conftest import ROOT

MOST_FILES = 12
MODULES = {
    tuple(path.relative_to(ROOT).with_suffix("").parts): path
    for path in (ROOT / "mdpsolve").rglob("*.py")
}


def statements(node):
    """All that can run, in functions too. What is imported only to name a type cannot."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


def module_of(dotted):
    """The file that holds a dotted name, or None if it is another library's."""
    parts = tuple(dotted.split("."))
    while parts:
        for module in (parts, (*parts, "__init__")):
            if module in MODULES:
                return module
        parts = parts[:-1]
    return None


@cache
def imports():
    found = set()
    for module, path in MODULES.items():
        for node in statements(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                found |= {(module, module_of(f"{node.module}.{each.name}")) for each in node.names}
            elif isinstance(node, ast.Import):
                found |= {(module, module_of(each.name)) for each in node.names}
    return [(user, used) for user, used in found if used and used != user]


def require_no_circle(edges):
    graph = defaultdict(set)
    for user, used in edges:
        graph[".".join(user)].add(".".join(used))
    assert graph
    TopologicalSorter(graph).prepare()  # raises an error that names the circle


def test_no_modules_import_each_other():
    require_no_circle(imports())


def test_no_folders_import_each_other():
    edges = []
    for user, used in imports():
        # Compare the two where their paths part, which is within one folder.
        depth = next(index for index, part in enumerate(user) if part != used[index]) + 1
        edges.append((user[:depth], used[:depth]))
    require_no_circle(edges)


def test_no_folder_has_more_than_a_dozen_files():
    files = defaultdict(list)
    for path in [*MODULES.values(), *(ROOT / "tests").rglob("*.py")]:
        if path.name != "__init__.py":
            files[path.parent].append(path.name)
    assert {folder: names for folder, names in files.items() if len(names) > MOST_FILES} == {}


def test_the_tests_mirror_the_folders():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("*.py")}
    assert [folder for folder in folders if not (ROOT / "mdpsolve" / folder).is_dir()] == []
