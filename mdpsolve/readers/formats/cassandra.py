"""Cassandra's .mdp and .pomdp files, as a Model."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled, offsets_of, owners, reduce_segments
from mdpsolve.errors import blame, counted, quote
from mdpsolve.model.model import Model, Observations
from mdpsolve.model.names import pair_name
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.model.process import normalised
from mdpsolve.model.rescaled import observation_gaps, rescaled_rows
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.formats.cassandra_statements import Statements, selected
from mdpsolve.readers.formats.cassandra_tokens import EVERY, Tokens
from mdpsolve.readers.syntax.text import Origin


def read(origin: Origin, context: Context) -> Model:
    return _model(Statements(Tokens(origin, context.exact), context))


def _model(file: Statements) -> Model:
    pair_count = file.state_count * len(file.actions)
    pair_state, pair_action = np.divmod(np.arange(pair_count), len(file.actions))
    rows = [
        sorted((state, chance) for state, chance in file.rows.get(pair, {}).items() if chance)
        for pair in range(pair_count)
    ]
    first_outcome = offsets_of(np.array([len(row) for row in rows]))
    check_size(file.state_count, int(first_outcome[-1]))
    successor = np.array([state for row in rows for state, _ in row], dtype=np.int32)
    probability = file.context.array([chance for row in rows for _, chance in row])
    totals = reduce_segments(np.add, probability, first_outcome)
    if (bad := first_bad_sum(probability, first_outcome)) is not None:
        whose = pair_name(file.states[pair_state[bad]], file.actions[pair_action[bad]])
        error = sum_error(whose, [chance for _, chance in rows[bad]])
        if bad not in file.written_at:
            error.advice = "no T: statement gives them; every state needs every action"
        at = file.written_at.get(bad, file.declared_at["states"])
        raise file.tokens.error(error.cause, error.advice, at)

    seen = _observations(file)
    reward, unmerged = _rewards(file, first_outcome, successor), None
    if seen and reward.shape[1] > 1:
        chances = seen.chances[pair_action[owners(first_outcome)], successor]
        if (reward != reward[:, :1]).any():
            joint = normalised(probability, first_outcome)[:, None] * chances
            unmerged = _by_observation(first_outcome, successor, joint, reward)
        reward = reward * chances
    return Model.build(
        file.states,
        file.actions,
        pair_state,
        pair_action,
        first_outcome,
        successor,
        probability,
        outcome_reward=reward.sum(axis=1),
        unmerged=unmerged,
        rescaled=rescaled_rows(
            totals, first_outcome, lambda pair: file.tokens.place(file.written_at[pair])
        ),
        minimise=file.minimise,
        observations=seen,
    ).starting(file.start)


def _observations(file: Statements) -> Observations | None:
    if not file.signals:
        return None
    totals = file.seen.sum(axis=2)
    row = first_bad_sum(file.seen)
    if row is None:
        row = int(np.argmax(observation_gaps(file.seen)))
    action, state = divmod(row, file.state_count)
    whose = f"the observations in {quote(file.states[state])} after {quote(file.actions[action])}"
    at = int(file.seen_at[action, state])
    if at < 0:
        raise file.tokens.error(
            f"the probabilities of {whose} sum to 0, not 1",
            "no O: statement gives them",
            file.declared_at["observations"],
        )
    with blame(lambda: file.tokens.place(at)):
        if first_bad_sum(file.seen[action, state]) is not None:
            raise sum_error(whose, file.seen[action, state].tolist())
        file.context.observation_chances(file.seen[action, state], whose)
    return Observations(file.signals, file.seen / totals[:, :, None])


def _rewards(file: Statements, first_outcome: Ints, successor: Ints) -> Numbers:
    """A row for each outcome, with a column for each observation if any reward depends on it."""
    actions = len(file.actions)
    state, action = np.divmod(owners(first_outcome), actions)
    depends = any(len(each.fields) < 4 or each.fields[3] != EVERY for each in file.rewards)
    width = len(file.signals) if file.signals and depends else 1
    file.spend(len(successor) * width // 10)
    rewards = filled(len(successor) * width, 0, file.exact).reshape(-1, width)
    unpaid = []
    for fields, values, at in file.rewards:
        its_action, its_state, its_successor, its_signal = [*fields, EVERY, EVERY, EVERY][:4]
        if its_state == EVERY:
            outcomes = np.arange(len(successor))
        else:
            outcomes = np.arange(*first_outcome[[its_state * actions, (its_state + 1) * actions]])
        file.spend(len(outcomes) // 100)
        for index, column in ((its_action, action), (its_successor, successor)):
            if index != EVERY:
                outcomes = outcomes[column[outcomes] == index]
        if not len(outcomes) and (values != 0).any():
            unpaid.append(at)
        where = (state[outcomes], successor[outcomes])[len(fields) - 1 :]
        rewards[outcomes, selected(its_signal)] = values[where]
    if unpaid:
        file.context.notes.append(
            f"Ignored {counted(len(unpaid), 'reward')} on moves that have a probability of 0, "
            f"first on line {file.tokens.place(unpaid[0]).line}."
        )
    return rewards


def _by_observation(
    first_outcome: Ints, successor: Ints, chances: Numbers, rewards: Numbers
) -> OutcomeTable:
    """An outcome for each next state and observation that can happen together."""
    outcome, signal = np.nonzero(chances)
    return OutcomeTable(
        np.searchsorted(outcome, first_outcome),
        successor[outcome],
        successor[outcome],
        chances[outcome, signal],
        rewards[outcome, signal],
    )
