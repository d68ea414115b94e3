"""The reports of simulate: many episodes, or one that the user gave."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mdpsolve.analysis.episodes.episode import GivenEpisode
from mdpsolve.analysis.episodes.simulate import NEGLIGIBLE, Episode, Simulation
from mdpsolve.arrays import Number
from mdpsolve.errors import counted
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Paragraph, Sum, Sums, Table
from mdpsolve.output.numerals import Numerals, datum
from mdpsolve.output.reports.arithmetic import chained, factor, signed
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.writers import records

STEP_COLUMNS = [
    "state",
    "action",
    "reward",
    "next_state",
    "policy_probability",
    "transition_probability",
]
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
            f"{run.cut_off:,} of {counted(self.count, 'episode')} were cut off at "
            f"{counted(run.step_limit, 'step')}. {effect}",
        ]

    def data(self) -> dict[str, Any]:
        run, model = self.run, self.model
        found: dict[str, Any] = {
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
        if run.episodes:
            found["traces"] = [self._trace(episode) for episode in run.episodes]
        return found

    def _trace(self, episode: Episode) -> dict[str, Any]:
        model = self.model
        steps = [
            {
                "action": model.action_name(move.pair),
                "reward": move.reward,
                "next": model.successor_name(move.next_state),
            }
            for move in episode.moves
        ]
        start = model.states[episode.start]
        return {"start": start, "steps": steps, "return": episode.discounted_return}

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
        moves = []
        for move in shown:
            outcome = f"{self.numerals.given(move.reward)} {model.successor_name(move.next_state)}"
            moves.append(outcome if model.is_chain else f"{model.action_name(move.pair)} {outcome}")
        if len(shown) < len(episode.moves):
            moves.append(f"… {len(episode.moves) - len(shown):,} more")
        title = f"Episode {number}: {counted(len(episode.moves), 'step')}"
        if episode.cut_off:
            title += ", cut off"
        title += f", return {self.numerals.short(episode.discounted_return)}"
        return Sums(title, [Sum(model.states[episode.start], moves)])

    def document(self) -> list[Block]:
        run, model, short = self.run, self.model, self.numerals.short
        lead = counted(self.count, "episode")
        if not model.is_chain:
            lead += f" under the policy {run.policy.name},"
        lead += f" from {model.name_states(run.start > 0, 4)} (--seed {run.seed})."
        blocks: list[Block] = [pictures.summary(model), Paragraph(lead)]
        blocks += [self._episode(number, episode) for number, episode in enumerate(run.episodes, 1)]
        rows = [["mean return", short(self.mean)]]
        interval = self._interval()
        if interval:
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


def _worked(label: str, terms: list[str], result: str) -> Sum:
    return Sum(label, terms if terms == [result] else [*terms, f"= {result}"])


class EpisodeReport(Report):
    def __init__(self, episode: GivenEpisode, view: View, notes: Sequence[str] = ()) -> None:
        self.episode, self.model, self.view, self._notes = episode, episode.model, view, notes
        self.numerals = Numerals(view.digits, self.model.exact)

    def notes(self) -> Sequence[str]:
        return self._notes

    def _rows(self, name: Callable[[str], str], number: Callable[[Number], Any]) -> list[list[Any]]:
        model = self.model
        return [
            [
                name(model.states[model.pair_state[step.pair]]),
                name(model.action_name(step.pair)),
                number(step.reward),
                name(model.successor_name(step.next_state)),
                number(step.policy_probability),
                number(step.transition_probability),
            ]
            for step in self.episode.steps
        ]

    def _number(self, value: Number) -> Any:
        return datum(value, self.model.exact)

    def data(self) -> dict[str, Any]:
        rows = self._rows(str, self._number)
        found = {
            "probability": self._number(self.episode.probability),
            "return": self._number(self.episode.discounted_return),
            "steps": [dict(zip(STEP_COLUMNS, row, strict=True)) for row in rows],
        }
        if self._notes:
            found["notes"] = list(self._notes)
        return found

    def records(self) -> list[list[Any]]:
        return [STEP_COLUMNS, *self._rows(records.cell, self._number)]

    def _table(self) -> Table:
        rows, policy = self._rows(str, self.numerals.given), self.episode.policy
        if self.model.is_chain:
            rows = [
                [state, reward, reached, chance] for state, _, reward, reached, _, chance in rows
            ]
            return Table("The episode", ["s", "r", "s'", "p(s',r|s)"], rows, "lrlr")
        if policy is None:
            rows = [[*step, transition] for *step, _, transition in rows]
            header = ["s", "a", "r", "s'", "p(s',r|s,a)"]
            return Table("The episode, with its actions as given", header, rows, "llrlr")
        header = ["s", "a", "r", "s'", "policy(a|s)", "p(s',r|s,a)"]
        return Table(f"The episode under the policy {policy.name}", header, rows, "llrlrr")

    def _probability(self) -> Sum:
        given = self.numerals.given
        factors: list[str] = []
        for step in self.episode.steps:
            chance = given(step.transition_probability)
            if self.episode.policy and not self.model.is_chain:
                chance = f"({given(step.policy_probability)}·{chance})"
            factors.append(f"· {chance}" if factors else chance)
        return _worked("probability:", factors, given(self.episode.probability))

    def _return(self) -> Sum:
        gamma, terms = self.numerals.given(self.model.gamma), []
        for t, step in enumerate(self.episode.steps):
            reward = factor(self.numerals.given(step.reward))
            if t == 0 or self.model.gamma == 1:
                terms.append(reward)
            elif t == 1:
                terms.append(f"{gamma}·{reward}")
            else:
                terms.append(f"{gamma}^{t}·{reward}")
        total = signed(self.numerals.short(self.episode.discounted_return))
        return _worked("return:", chained(terms), total)

    def document(self) -> list[Block]:
        return [
            pictures.summary(self.model),
            self._table(),
            Sums("Given its first state", [self._probability(), self._return()]),
            *(Paragraph(note, "note") for note in self._notes),
        ]
