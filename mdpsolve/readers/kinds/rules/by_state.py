"""Formulas of the state: initial values, and a policy."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from mdpsolve.arrays import Ints, Numbers, first_marked
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.terminals import vanishing_initial_value
from mdpsolve.model.variables.domains import Domain
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.expressions.parser import parse
from mdpsolve.readers.expressions.vectors import entry_name
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula, Vocabulary
from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text


class StateFormulas:
    """For any model with variables, so the gambler too."""

    def __init__(self, model: Model, layout: Variables, context: Context) -> None:
        self.model, self.layout = model, layout
        self.vocabulary = Vocabulary(context, layout.states.space)
        if isinstance(model.unmerged, RuleOutcomes):
            self.vocabulary = model.unmerged.rules
        self.acting = np.flatnonzero(~model.terminal)

    def is_formula(self, node: Node) -> bool:
        """Whether this is an expression that mentions the state."""
        try:
            names = parse(node.as_text("an expression")).names()
        except InputError:
            return False
        return not names.isdisjoint([*self.vocabulary.of_state, *self.vocabulary.vectors])

    def _batch(self, states: Ints, needed: frozenset[str]) -> Batch:
        return Batch.of_states(self.vocabulary, self.layout.states.keys_at(states)).knowing(needed)

    def initial_values(self, node: Node) -> Numbers:
        model = self.model
        formula = self.vocabulary.number(node, self.vocabulary.of_state)
        self.vocabulary.initial_values = formula
        values = self._batch(np.arange(model.state_count), formula.variables).value(formula)
        lost = np.flatnonzero(model.terminal & (values != 0))
        if len(lost):
            cause = vanishing_initial_value(model.states[lost[0]]).cause
            advice = (
                "write `0 if ... else ...` with the terminal's condition, or pay it as a reward"
            )
            raise node.error(cause, advice)
        return values

    def policy_formulas(self, node: Node) -> Mapping[str, Node] | None:
        """A formula for each action variable. None if the policy is written in another way."""
        states, actions = self.layout
        if actions is None:
            return None
        given = node.by_name() if isinstance(node, Entries) else {}
        # A vector goes by its own name, unless its entries are given one by one.
        names = list(dict.fromkeys(self._key_for(name, given) for name in actions.space.domains))
        if isinstance(node, Text):
            is_bare = len(names) == 1 and self.is_formula(node) and actions.find(node.text) is None
            return {names[0]: node} if is_bare else None
        if not isinstance(node, Entries) or not any(
            name in given and states.find(name) is None and actions.find(name) is None
            for name in names
        ):
            return None
        rule = f"write a formula for {' and for '.join(names)}, and nothing else"
        for key, _ in node.pairs:
            if key.text not in names:
                raise key.error(f"{quote(key.text)} is not an action variable", rule)
        for name in names:
            if name not in given:
                raise node.error(f"this policy has no formula for {quote(name)}", rule)
        return given

    def _key_for(self, variable: str, given: Collection[str]) -> str:
        """The name of the vector that a variable belongs to, or else the variable's own."""
        for vector, length in self.vocabulary.vectors.items():
            entries = [entry_name(vector, index) for index in range(length)]
            if variable in entries and (vector in given or set(entries).isdisjoint(given)):
                return vector
        return variable

    def _formula(self, variable: str, domain: Domain, formulas: Mapping[str, Node]) -> Formula:
        """A vector has one formula that works entry by entry, or a list with one for each entry."""
        vocabulary, key = self.vocabulary, self._key_for(variable, formulas)
        node, expander = formulas[key], vocabulary.expander
        if key != variable:
            length, index = vocabulary.vectors[key], int(variable.rpartition("_")[2])
            if not isinstance(node, Items):
                expander = expander.for_each_entry(key, length)[index]
            elif len(node.items) == length:
                node = node.items[index]
            else:
                raise node.error(f"{quote(key)} has {length} entries, and not {len(node.items)}")
        with vocabulary.expanding(expander):
            return vocabulary.value_for(variable, domain, node, vocabulary.of_state)

    def policy(self, formulas: Mapping[str, Node], name: str) -> Policy:
        model, actions = self.model, self.layout.actions
        assert actions is not None
        positions, chosen, notes = {}, [], self.vocabulary.context.notes
        noted = len(notes)
        for variable, domain in actions.space.domains.items():
            formula = self._formula(variable, domain, formulas)
            batch = self._batch(self.acting, formula.variables)
            values = batch.value(formula)
            positions[variable] = domain.positions(values)
            chosen.append((variable, formula, values))

        keys = actions.space.key_of(positions, len(self.acting))
        keys[np.logical_or.reduce([column < 0 for column in positions.values()])] = -1
        action = np.full(model.state_count, -1)
        action[self.acting] = actions.indices_or_none(keys)
        choice = first_marked(model.action == action[model.pair_state], model.first_pair)
        lacking = np.flatnonzero(choice[self.acting] < 0)
        if len(lacking):
            row = int(lacking[0])
            wanted = ", ".join(
                f"{variable} = {batch.spelt(values[row], formula.labels)}"
                for variable, formula, values in chosen
            )
            allowed = [model.action_name(pair) for pair in model.pairs(self.acting[row])]
            cause = f"this policy chooses {wanted}, which is not allowed"
            raise batch.error(formula.node, row, cause, f"that state has {listing(allowed)}")
        own_notes, notes[noted:] = tuple(notes[noted:]), []
        return replace(Policy.choosing(choice, name), notes=own_notes)
