"""Every stated limit. docs/limits.md lists the same figures, and a test keeps them in step."""

from mdpsolve.errors import TooLarge

YAML_BYTES = 64_000_000
TABLE_BYTES = 256_000_000
ANSWER_BYTES = 1_000_000
ARRAY_BYTES = 4_000_000_000
NESTING = 40
ALIASED_VALUES = 1_000_000
EXPRESSION_CHARACTERS = 1_000
OPERATIONS_IN_A_ROW = 200
DECIMAL_EXPONENT = 100
STATES = 10_000_000
TRANSITIONS = 100_000_000
OBSERVATION_ENTRIES = 20_000_000
CASSANDRA_ENTRIES = 10_000_000
RULE_STEPS = 100
DRAW_VALUES = 100_000
RULE_OUTCOMES = 1_000_000_000
SWEEPS = 1_000_000
KEPT_VALUES = 50_000_000
SWEEP_POINTS = 100_000
SWEEP_INTERVALS = 10_000
EPISODES = 10_000_000
SIMULATED_STEPS = 2_000_000_000
EXPLAINED_TRANSITIONS = 20_000
EXACT_TRANSITIONS = 50_000
EXACT_RULE_OUTCOMES = 500_000
EXACT_DIGITS = 4_000
# One unit is an operation on small fractions, about a microsecond.
EXACT_WORK = 10_000_000


def require(amount: float, limit: int, what: str, advice: str = "") -> None:
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else "far too many"
        raise TooLarge(f"{shown} {what}: the limit is {limit:,}", advice)
