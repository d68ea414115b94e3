"""Compute every threshold in a range: choose the arithmetic, and walk.

A reward that enters linearly makes the advantages lines. A parameter that enters by + - * / makes
them rational functions, which small models have as exact polynomials, and larger ones as series in
floats. If rounding leaves a doubt there, the walk is repeated exactly, where that can be afforded.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.sensitivity.dependence.forms import Form
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds.advantages import Unsuited
from mdpsolve.analysis.sensitivity.thresholds.exact import ExactPolynomials
from mdpsolve.analysis.sensitivity.thresholds.fits import HELD_TRANSITIONS, SPARE, Fit, fitted
from mdpsolve.analysis.sensitivity.thresholds.intervals import loses_over_long_runs
from mdpsolve.analysis.sensitivity.thresholds.lines import Lines, past_every_change
from mdpsolve.analysis.sensitivity.thresholds.policies import (
    AveragePolicies,
    Policies,
    SeveralClasses,
    policies_for,
)
from mdpsolve.analysis.sensitivity.thresholds.series import follow
from mdpsolve.analysis.sensitivity.thresholds.walk import Walk
from mdpsolve.errors import InputError

# Up to this many transitions, lines are worked in fractions even without --exact.
FEW_TRANSITIONS = 600
# Estimated microseconds that exact polynomials may take: at first, and if floats leave a doubt.
QUICK_BUDGET = 400_000
PATIENT_BUDGET = 20_000_000
# A walk in floats is set beside the sound solver at these shares of the range.
CHECKED_PLACES = [Fraction(k, 37) for k in (3, 13, 24, 34)]
# Where every pole is a stretch's own width away, each Chebyshev coefficient is under a fifth of the
# one before, so that this many reach rounding. A polynomial of a higher degree is cut up until they
# do. Stretches close in on a pole until they are the share `NARROWEST` of the range.
MOST_SAMPLES = 26
NARROWEST = Fraction(1, 2**34)
MOST_STRETCHES = 300


def along_lines(parameter: Parameter, low: Fraction | None, high: Fraction | None) -> Walk:
    """An end that is None is put where there are no more changes."""

    def walked(exact: bool) -> Walk:
        lines = Lines(parameter, exact)
        if parameter.average:
            policies: Policies = AveragePolicies(lines.base)
        else:
            policies = policies_for(lines.base, lines.samples, average=False)
        known = next((end for end in (low, high) if end is not None), Fraction(0))
        stages = policies.first(parameter.model_at(known, exact=False))
        start = past_every_change(policies, lines, stages, known, -1) if low is None else low
        stop = past_every_change(policies, lines, stages, known, 1) if high is None else high
        walk = Walk(parameter, start, stop)
        walk.over(policies, lines, stages, stop)
        return walk

    model = parameter.model
    if model.exact:
        return walked(exact=True)
    if model.size <= FEW_TRANSITIONS:
        with suppress(InputError):  # the model has no fractions, or they grew too long
            return walked(exact=True)
    return walked(exact=False)


def along_curves(parameter: Parameter, form: Form, low: Fraction, high: Fraction) -> Walk:
    """Raises Unsuited if neither arithmetic can do it."""

    def exactly(budget: float) -> Walk | None:
        try:
            polynomials = ExactPolynomials(parameter, form, low, high, budget)
            policies = policies_for(polynomials.shape, polynomials.models, parameter.average)
            stages = policies.first(parameter.comparable_at(low + (high - low) / 1000))
            (walk := Walk(parameter, low, high)).over(policies, polynomials, stages, high)
        except SeveralClasses:
            raise
        except Unsuited:
            return None
        return walk

    if walk := exactly(QUICK_BUDGET):
        return walk
    try:
        walk = _in_floats(parameter, form, low, high)
    except Unsuited:
        if walk := exactly(PATIENT_BUDGET):
            return walk
        raise
    return (exactly(PATIENT_BUDGET) if walk.near_misses or walk.skipped else None) or walk


def _in_floats(parameter: Parameter, form: Form, low: Fraction, high: Fraction) -> Walk:
    walk, model = Walk(parameter, low, high, may_skip_ends=True), parameter.model
    for start, stop, fit in _stretches(parameter, form, low, high):
        walk.done = start
        follow(walk, fit, stop)
    if not parameter.average and not model.horizon:
        for share in CHECKED_PLACES:
            place = low + share * (high - low)
            choice = next(each.choice for each in walk.intervals if place <= each.high)
            if choice is not None and loses_over_long_runs(parameter.model_at(place), choice):
                raise Unsuited
    return walk


def _stretches(
    parameter: Parameter, form: Form, low: Fraction, high: Fraction
) -> Iterator[tuple[Fraction, Fraction, Fit]]:
    """Parts of the range, in order, each with a fit that is right to rounding."""
    poles = np.array(
        [root for factor in form.factors for root in np.roots(np.array(factor[::-1], dtype=float))]
    )
    # A polynomial needs more samples only if the reader rescaled a row that nearly sums to 1.
    needed = MOST_SAMPLES if form.factors else int(min(form.degree + 1 + SPARE, MOST_SAMPLES))
    counts = [n for n in (needed, MOST_SAMPLES) if n * parameter.model.size <= HELD_TRANSITIONS]
    if parameter.is_gamma:  # its samples share their transitions
        counts = [needed]
    pending, tried = [(low, high)], 0
    while pending:
        start, stop = pending.pop()
        middle, width = (start + stop) / 2, stop - start
        if not (np.abs(poles - float(middle)) < 1.5 * float(width)).any():
            tried += 1
            if tried > MOST_STRETCHES or not counts:
                raise Unsuited
            # The problem need not be valid at the very ends.
            inside = start + width / 10**9, stop - width / 10**8
            if (fit := fitted(parameter.comparable_at, *inside, counts)).is_faithful:
                yield start, stop, fit
                continue
        if width > NARROWEST * (high - low):
            pending += [(middle, stop), (start, middle)]
