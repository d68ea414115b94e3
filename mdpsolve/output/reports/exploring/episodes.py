"""The reports of simulate: many episodes, or one that the user gave."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpsolve.analysis.episodes.episode import GivenEpisode
from mdpsolve.analysis.episodes.simulate import NEGLIGIBLE, Episode, Simulation
from mdpsolve.display.columns import Amounts, Column, Givens, Words
from mdpsolve.display.document import Block, Paragraph, Sum, Sums
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.pictures import policy_name
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.output.reports.arithmetic import chained, factor, signed
from mdpsolve.output.reports.report import Report

MOST_MOVES = 25
MOST_ENDINGS = 20
# Fewer episodes than this are too few for a normal approximation.
ENOUGH_FOR_AN_INTERVAL = 30


class SimulationReport(Report):
    def __init__(self, run: Simulation, view: View) -> None:
        super().__init__(run.model, view, run.notes)
        self.run, self.sampled = run, Numerals(view.digits, exact=False)
        self.mean, self.count = float(run.returns.mean()), len(run.returns)
        self.interval = None
        if run.standard_error is not None and self.count >= ENOUGH_FOR_AN_INTERVAL:
            self.interval = [self.mean + side * 1.96 * run.standard_error for side in (-1, 1)]
        if run.cut_off:
            effect = "Their later rewards are missing from the mean; --max-steps raises the limit."
            if float(self.model.gamma) ** run.step_limit <= NEGLIGIBLE:
                effect = "Later rewards are discounted so heavily that they would hardly count."
            self.notes.append(
                f"{run.cut_off:,} of {counted(self.count, 'episode')} were cut off at "
                f"{counted(run.step_limit, 'step')}. {effect}"
            )

    def data(self) -> dict[str, Any]:
        run, states = self.run, self.model.states
        found: dict[str, Any] = {
            "episodes": self.count,
            "seed": run.seed,
            "mean_return": self.mean,
            "standard_error": run.standard_error,
            "confidence_interval": self.interval,
            "expected_return": self.number(run.expected),
            "mean_steps": float(run.lengths.mean()),
            "terminals": {states[state]: n / self.count for state, n in run.endings.items()},
            "cut_off": run.cut_off,
            "notes": self.notes,
        }
        if run.episodes:
            found["traces"] = [
                {
                    "start": states[e.start],
                    "steps": self._moves(e).objects(),
                    "return": e.discounted_return,
                }
                for e in run.episodes
            ]
        return found

    def _moves(self, episode: Episode) -> Table:
        model = self.model
        rows = [
            (model.action_name(move.pair), move.reward, model.successor_name(move.next_state))
            for move in episode.moves
        ]
        columns = [Words("action", shown=not model.is_chain), Givens("reward"), Words("next")]
        return Table.of_rows(columns, rows, exact=False)

    def records(self) -> list[Table]:
        numbers = Column("episode", np.arange(1, self.count + 1))
        return [
            Table([numbers, Amounts("return", self.run.returns), Column("steps", self.run.lengths)])
        ]

    def _episode(self, number: int, episode: Episode) -> Sums:
        table, count = self._moves(episode), len(episode.moves)
        if not self.view.in_full:
            table = table.excerpt(MOST_MOVES)
        _, *moves = map(" ".join, zip(*table.texts(self.view.digits), strict=True))
        if len(moves) < count:
            moves.append(f"… {count - len(moves):,} more")
        title = (
            f"Episode {number}: {counted(count, 'step')}{', cut off' if episode.cut_off else ''}"
        )
        title += f", return {self.sampled.short(episode.discounted_return)}"
        return Sums(title, [Sum(self.model.states[episode.start], moves)])

    def body(self) -> Iterator[Block]:
        run, model, short = self.run, self.model, self.sampled.short
        under = "" if model.is_chain else f" under {policy_name(run.policy.name)}"
        start = model.name_states(run.start > 0, 4)
        yield Paragraph(
            f"{counted(self.count, 'episode')}{under}, from {start} (--seed {run.seed})."
        )
        if run.episodes:
            step = "reward and next state" if model.is_chain else "action, reward and next state"
            yield Paragraph(f"An episode lists its first state, then each step's {step}.")
        yield from (self._episode(number, each) for number, each in enumerate(run.episodes, 1))
        rows = [["mean return", short(self.mean)]]
        if self.interval:
            rows.append(["95% confidence interval", " to ".join(map(short, self.interval))])
        if run.expected is not None:
            rows.append(["expected return (computed)", self.numerals.short(run.expected)])
        rows.append(["mean steps", short(float(run.lengths.mean()))])
        for state, count in sorted(run.endings.items(), key=lambda each: -each[1])[:MOST_ENDINGS]:
            rows.append(
                [f"ended in {model.states[state]}", f"{count:,} ({count / self.count:.1%})"]
            )
        yield Table.of_text("", ["over all episodes", ""], rows, "lr")


class EpisodeReport(Report):
    def __init__(self, episode: GivenEpisode, view: View) -> None:
        super().__init__(episode.model, view)
        self.episode, model = episode, episode.model
        self.chooses = episode.policy is not None and not model.is_chain
        columns = [
            Words("state"),
            Words("action", shown=not model.is_chain),
            Givens("reward"),
            Words("next_state", heading="next state"),
            Givens("policy_probability", heading="P(action)", shown=self.chooses),
            Givens("transition_probability", heading="P(outcome)"),
        ]
        rows = [
            (
                model.states[model.pair_state[pair]],
                model.action_name(pair),
                reward,
                model.successor_name(to),
                *chances,
            )
            for pair, to, reward, *chances in episode.steps
        ]
        self.table = Table.of_rows(columns, rows, model.exact)

    def data(self) -> dict[str, Any]:
        return {
            "probability": self.number(self.episode.probability),
            "return": self.number(self.episode.discounted_return),
            "steps": self.table.objects(),
        }

    def records(self) -> list[Table]:
        return [self.table]

    def body(self) -> Iterator[Block]:
        episode, given = self.episode, self.numerals.given
        under = (
            f" under {policy_name(episode.policy.name)}" if episode.policy and self.chooses else ""
        )
        yield self.table.titled(f"The episode{under}")
        gamma, factors, terms = given(self.model.gamma), [], []
        for t, step in enumerate(episode.steps):
            chance = given(step.transition_probability)
            if self.chooses:
                chance = f"({given(step.policy_probability)}·{chance})"
            factors.append(f"· {chance}" if t else chance)
            discount = f"{gamma}·" if t == 1 else f"{gamma}^{t}·"
            terms.append(
                (discount if t and self.model.gamma != 1 else "") + factor(given(step.reward))
            )
        total = signed(self.numerals.short(episode.discounted_return))
        probability = _worked("probability:", factors, given(episode.probability))
        taken = "first state" if self.chooses or self.model.is_chain else "first state and actions"
        yield Sums(f"Given its {taken}", [probability, _worked("return:", chained(terms), total)])


def _worked(label: str, terms: list[str], result: str) -> Sum:
    return Sum(label, terms if terms == [result] else [*terms, f"= {result}"])
