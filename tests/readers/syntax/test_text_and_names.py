"""Encodings, Unicode, null and decimal commas."""

import json
from pathlib import Path

import pytest
import yaml
from conftest import model_of
from pytest import approx

from mdpsolve import InputError, load
from mdpsolve.readers.syntax import numbers

ROWS = "gamma: 0.9\nterminals: [B]\ntransitions:\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings(tmp_path, encoding, newline):
    (tmp_path / "p.yaml").write_text(
        ROWS + "  - [Città, Giù, B, 1, 1]\n", encoding, newline=newline
    )
    assert list(load(tmp_path / "p.yaml").actions) == ["Giù"]


def test_names_stay_text():
    model = model_of(
        "gamma: 0.5\nterminals: [null]\ntransitions: [[on, no, 01, 1, 1], [01, y, 1:30, 1, 1], "
        "[1:30, y, null, 1, 1]]"
    )
    assert list(model.states) == ["on", "01", "1:30", "null"]


def test_windows_1252_is_noted_and_unicode_is_not(tmp_path):
    for encoding, noted in (("cp1252", True), ("utf-8", False), ("utf-16", False)):
        (tmp_path / "p.yaml").write_text(ROWS + "  - [Città, go, B, 1, 1]\n", encoding)
        notes = " ".join(load(tmp_path / "p.yaml").notes)
        assert ("Windows-1252" in notes and "Città" in notes) == noted


@pytest.mark.parametrize("escaped", [True, False])
def test_two_spellings_of_an_accent_are_one_name(run, escaped):
    rows = [["caf\u00e9", "stay", "caf\u00e9", 1, 1], ["cafe\u0301", "work", "caf\u00e9", 1, 3]]
    text = json.dumps({"gamma": 0.5, "transitions": rows}, ensure_ascii=escaped)
    Path("p.json").write_text(text, "utf-8")
    assert run.json("solve p.json --set start=cafe\u0301")["values"] == approx({"caf\u00e9": 6})


def test_names_that_differ_in_case_are_noted():
    model = model_of(ROWS + "  - [Low, go, low, 1, 1]\n  - [low, go, B, 1, 1]")
    assert any("'Low' and 'low'" in note for note in model.notes)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_null_is_an_absent_key(dump):
    absent = dict.fromkeys(("terminals", "start", "horizon", "name", "rewards", "grid"))
    model = model_of(dump({"gamma": 0.5, "transitions": [["a", "go", "a", 1, 1]], **absent}))
    assert list(model.states) == ["a"] and model.horizon is None and model.name == "problem"


def test_null_in_json_is_never_a_state():
    with pytest.raises(InputError, match="state is missing"):
        model_of('{"gamma": 0.5, "transitions": [[null, "go", null, 1, 1]]}')


@pytest.mark.parametrize(
    ("text", "items"),
    [("0,5,10", ["0", "5", "10"]), ("0,5; -1,5", ["0,5", "-1,5"]), ("1, 2", ["1", "2"])],
)
def test_lists_of_numbers(text, items):
    assert numbers.split_list(text) == items


@pytest.mark.parametrize("text", ["0,5", "-0,4,1", "1,05", "-1,5", "0,1,0,2"])
def test_lists_that_may_hold_a_decimal_comma(text):
    with pytest.raises(InputError, match="decimal comma"):
        numbers.split_list(text)
