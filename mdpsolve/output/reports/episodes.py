"""The reports of simulate: many episodes, or one that the user gave."""

from collections.abc import Iterator, Sequence
from typing import Any

from mdpsolve.analysis.episodes.episode import Told
from mdpsolve.analysis.episodes.simulate import NEGLIGIBLE, Episode, Simulation
from mdpsolve.output.document import Block, Paragraph, Sum, Sums, Table
from mdpsolve.output.numerals import Numerals, datum, plural
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.arithmetic import chained, factor, signed
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.writers import records

MOST_MOVES = 25
MOST_ENDINGS = 20
# Fewer episodes than this are too few for a normal approximation.
ENOUGH_FOR_AN_INTERVAL = 30


class SimulationReport(Report):
    def __init__(self, run: Simulation, view: View) -> None:
        self.run, self.model, self.view = run, run.model, view
        self.numerals = Numerals(view.digits, False)
        self.mean, self.count = float(run.returns.mean()), len(run.returns)

    def _interval(self) -> list[float] | None:
        error = self.run.standard_error
        if error is None or self.count < ENOUGH_FOR_AN_INTERVAL:
            return None
        return [self.mean - 1.96 * error, self.mean + 1.96 * error]

    def notes(self) -> list[str]:
        run = self.run
        if not run.cut_off:
            return run.notes
        effect = (
            "Their returns are incomplete, so the mean is biased; --max-steps raises the limit."
        )
        if float(self.model.gamma) ** run.step_limit <= NEGLIGIBLE:
            effect = "By then the discount leaves next to nothing to add."
        return [
            *run.notes,
            f"{run.cut_off:,} of {plural(self.count, 'episode')} were cut off at "
            f"{plural(run.step_limit, 'step')}. {effect}",
        ]

    def data(self) -> dict[str, Any]:
        run, model = self.run, self.model
        found = {
            "episodes": self.count,
            "seed": run.seed,
            "mean_return": self.mean,
            "standard_error": run.standard_error,
            "confidence_interval": self._interval(),
            "expected_return": datum(run.expected, model.exact),
            "mean_steps": float(run.lengths.mean()),
            "terminals": {
                model.states[state]: count / self.count for state, count in run.endings.items()
            },
            "cut_off": run.cut_off,
            "notes": self.notes(),
        }
        traces = [
            {
                "start": model.states[episode.start],
                "steps": [
                    {
                        "action": model.action_name(m.pair),
                        "reward": m.reward,
                        "next": model.successor_name(m.next),
                    }
                    for m in episode.moves
                ],
                "return": episode.total,
            }
            for episode in run.episodes
        ]
        return found | ({"traces": traces} if traces else {})

    def records(self) -> Iterator[Sequence[Any]]:
        yield ["episode", "return", "steps"]
        yield from zip(
            range(1, self.count + 1),
            self.run.returns.tolist(),
            self.run.lengths.tolist(),
            strict=True,
        )

    def _episode(self, number: int, episode: Episode) -> Sums:
        model = self.model
        shown = episode.moves if self.view.in_full else episode.moves[:MOST_MOVES]
        moves = [
            f"{model.action_name(m.pair)} {self.numerals.given(m.reward)} "
            f"{model.successor_name(m.next)}"
            for m in shown
        ]
        moves += [f"… {len(episode.moves) - len(shown):,} more"] * (len(shown) < len(episode.moves))
        title = (
            f"Episode {number}: "
            f"{plural(len(episode.moves), 'step')}{', cut off' * episode.cut_off}, return "
            f"{self.numerals.short(episode.total)}"
        )
        return Sums(title, [Sum(model.states[episode.start], moves)])

    def document(self) -> list[Block]:
        run, model, short = self.run, self.model, self.numerals.short
        lead = (
            f"{plural(self.count, 'episode')} under the policy {run.policy.name}, from "
            f"{model.name_states(run.start > 0, 4)} (--seed {run.seed})."
        )
        blocks: list[Block] = [pictures.summary(model), Paragraph(lead)]
        blocks += [self._episode(number, episode) for number, episode in enumerate(run.episodes, 1)]
        rows = [["mean return", short(self.mean)]]
        if interval := self._interval():
            rows.append(
                ["95% confidence interval", f"{short(interval[0])} to {short(interval[1])}"]
            )
        if run.expected is not None:
            rows.append(
                ["computed value", Numerals(self.view.digits, model.exact).short(run.expected)]
            )
        rows.append(["mean steps", short(float(run.lengths.mean()))])
        for state, count in sorted(run.endings.items(), key=lambda each: -each[1])[:MOST_ENDINGS]:
            rows.append(
                [f"ended in {model.states[state]}", f"{count:,} ({count / self.count:.1%})"]
            )
        blocks.append(Table("", ["over all episodes", ""], rows, "lr"))
        return blocks + [Paragraph(note, "note") for note in self.notes()]


class EpisodeReport(Report):
    def __init__(self, told: Told, view: View) -> None:
        self.told, self.model, self.view = told, told.model, view
        self.header = [
            "state",
            "action",
            "reward",
            "next_state",
            "policy_probability",
            "transition_probability",
        ]

    def _rows(self, name: Any, number: Any) -> list[list[Any]]:
        model = self.model
        return [
            [
                name(model.states[model.pair_state[step.pair]]),
                name(model.action_name(step.pair)),
                number(step.reward),
                name(model.successor_name(step.next)),
                number(step.choosing),
                number(step.happening),
            ]
            for step in self.told.steps
        ]

    def _number(self, value: Any) -> Any:
        return datum(value, self.model.exact)

    def data(self) -> dict[str, Any]:
        steps = [dict(zip(self.header, row, strict=True)) for row in self._rows(str, self._number)]
        return {
            "probability": self._number(self.told.probability),
            "return": self._number(self.told.total),
            "steps": steps,
        }

    def records(self) -> list[list[Any]]:
        return [self.header, *self._rows(records.cell, self._number)]

    def document(self) -> list[Block]:
        told, model = self.told, self.model
        numerals = Numerals(self.view.digits, model.exact)
        given, gamma = numerals.given, numerals.given(model.gamma)
        chances = [
            f"{'· ' * bool(t)}({given(step.choosing)}·{given(step.happening)})"
            for t, step in enumerate(told.steps)
        ]
        weights = ["", f"{gamma}·", *(f"{gamma}^{t}·" for t in range(2, len(told.steps)))]
        rewards = [
            weight * (model.gamma != 1) + factor(given(step.reward))
            for weight, step in zip(weights, told.steps, strict=False)
        ]
        sums = [
            Sum("probability:", [*chances, f"= {given(told.probability)}"]),
            Sum("return:", [*chained(rewards), f"= {signed(numerals.short(told.total))}"]),
        ]
        header = ["s", "a", "r", "s'", "policy(a|s)", "p(s',r|s,a)"]
        return [
            pictures.summary(model),
            Table(
                f"The episode under the policy {told.policy.name}",
                header,
                self._rows(str, given),
                "llrlrr",
            ),
            Sums("Given its first state", sums),
        ]
