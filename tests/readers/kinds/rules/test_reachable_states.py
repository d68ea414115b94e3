"""`reachable: true`, against a plain search and closed forms."""

import pytest
from conftest import by_name, model_of
from pytest import approx

import mdpsolve
from mdpsolve.readers.kinds.rules import reachable

WALK = """
gamma: 0.9
start: (0,1)
rules:
  reachable: true
  state: {{t: 0..{last}, x: 0..{top}}}
  terminal: t == {last}
  steps:
    - draw: {{d: bernoulli(1/2)}}
      let: {{moved: "{move}"}}
    - set: {{t: "{tick}", x: moved}}
      end: x == 13
"""


@pytest.mark.parametrize("guess_from", [14, 10**9])
@pytest.mark.parametrize(
    ("move", "tick", "top", "last"),
    [
        ("(x + 2*d) % 10", "t + 1", 9, 300),
        ("d + t // 20", "t + 1", 20, 300),  # every episode ends before the last t
        ("x + 2*d*(t % 50 == 7)", "t + 1", 15, 300),  # a guess at an even x leaves the range
        ("(5*x + 3) % 256", "t", 255, 1),  # no pattern to repeat
        ("d", "t + 2 + (t == 100)", 10**6, 301),
    ],
)
def test_against_a_plain_search(monkeypatch, guess_from, move, tick, top, last):
    monkeypatch.setattr(reachable, "LAYERS_BEFORE_GUESSING", guess_from)
    model = model_of(WALK.format(move=move, tick=tick, top=top, last=last))
    onward, waiting = {}, [(0, 1)]
    while waiting:
        t, x = state = waiting.pop()
        if state not in onward:
            scopes = [{"t": t, "x": x, "d": d} for d in (0, 1) if t != last and x != 13]
            onward[state] = {(eval(tick, scope), eval(move, scope)) for scope in scopes}
            waiting += onward[state]
    states = sorted(onward)
    assert list(model.states) == [f"({t},{x})" for t, x in states]
    for pair, state in enumerate(model.pair_state):
        successors = set(model.successor[model.outcomes(pair)]) - {model.episode_end}
        assert {states[each] for each in successors} == onward[states[state]]


COUNTERS = """
gamma: 1
start: {a: 0, b: 0, c: 0}
rules:
  reachable: true
  state: {a: 0..1e9, b: -1e9..1e9, c: 0..1e9}
  action: {move: [safe, bold]}
  terminal: a == 3
  steps:
    - when: move == bold
      draw: {x: bernoulli(1/4)}
      set: {b: b - x, c: c + 1}
      reward: 8*x
    - set: {a: a + 1}
      reward: move == safe
"""


def test_more_combinations_than_a_machine_word_holds(run):
    model = model_of(COUNTERS)
    assert model.state_count == 1 + 3 + 6 + 10
    assert by_name(mdpsolve.solve(model))["(0,0,0)"] == approx(6)
    assert run.json("solve - --exact", COUNTERS)["values"]["(1,-1,1)"] == "4"
    assert run.json("evaluate - --policy '{move: bold if a else safe}'", COUNTERS)["values"][
        "(0,0,0)"
    ] == approx(5)
    sampled = run.json("simulate - --episodes 4000 --seed 1", COUNTERS)
    assert sampled["mean_return"] == approx(6, abs=4 * sampled["standard_error"])


def test_the_start_decides_the_states(run):
    assert model_of(COUNTERS, start="(2,5,5)=1/2,(3,0,0)=1/2").state_count == 5
    assert "cannot be reached" in run.error("show - --state 1,1,1", COUNTERS)
    assert "no start" in run.error("solve -", COUNTERS.replace("start: {a: 0, b: 0, c: 0}", ""))
    assert "reachable: true" in run.error("solve -", COUNTERS.replace("true", "false"))


def test_a_fault_in_a_state_that_is_reached_is_reported(run):
    error = run.error("solve -", COUNTERS.replace("c: c + 1", "c: c + 1 - 5*(b < 0)"))
    assert "c is set to -3" in error and "a = 1, b = -1, c = 1" in error
