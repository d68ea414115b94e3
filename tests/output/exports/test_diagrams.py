"""State diagrams."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

NAMES = ['say "hi" \\N', "a &lt; b", "<b>x</b>", "end", "1. *x*", "$$x$$ #35;", "状態"]
ODD = json.dumps({"gamma": 0.5, "transitions": [[name, name, name, 1, 0] for name in NAMES]})


def written(run, problem, path, stdin=None):
    run(f"export {problem} -o {path}", stdin)
    return Path(path).read_text("utf-8")


def test_the_recycling_robots_arrows(run):
    dot = written(run, "problems/recycling-robot.yaml", "m.dot")
    arrows = set(re.findall(r'(\w+) -> (\w+) \[label="(.*)"\]', dot))
    assert len(arrows) == 10 and ("start", "s0", "") in arrows
    assert {("s1", "s0", "recharge"), ("s0", "s0", "wait, r = 1")} < arrows
    (search,) = (head for tail, head, label in arrows if (tail, label) == ("s1", "search"))
    assert {(search, "s1", "0.4, r = 3"), (search, "s0", "0.6, r = -3")} < arrows
    mermaid = written(run, "problems/recycling-robot.yaml", "m.mmd")
    found = re.findall(r'(\w+) -->(?:\|"(.*)"\|)? (\w+)', mermaid)
    assert {(tail, head, label) for tail, label, head in found} == arrows


def test_a_chain_has_no_dots_and_its_terminals_are_ringed(run):
    dot = written(run, "problems/random-walk.yaml", "m.dot")
    assert "point" not in dot and dot.count("peripheries=2") == 2 and '"0.5, r = 1"' in dot


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_names_as_they_are(run):
    written(run, "-", "m.dot", ODD)
    svg = subprocess.run(["dot", "-Tsvg", "m.dot"], capture_output=True, check=True).stdout
    assert set(NAMES) <= set(ElementTree.fromstring(svg).itertext())


def test_mermaid_gets_no_markup_from_names(run):
    labels = re.findall(r'\(\["(.*)"\]\)', written(run, "-", "m.mmd", ODD))
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), each) for each in labels] == NAMES
    assert not re.search(r'["<&*$]|\. ', "".join(labels))


def test_too_many_arrows(run):
    assert "the limit is 5,000" in run.error("export problems/car-rental.yaml -o m.dot")


def test_no_diagram_is_longer_than_mermaid_reads(run):
    def ring(length):
        names = [f"{index:0{length}}" for index in range(100)]
        return json.dumps({"gamma": 0.5, "chain": dict(zip(names, names[::-1], strict=True))})

    assert 40_000 < len(written(run, "-", "m.mmd", ring(450))) <= 50_000
    error = run.error("export - -o long.mmd", ring(500))
    assert "the limit is 50,000" in error and ".dot" in error and not Path("long.mmd").exists()
