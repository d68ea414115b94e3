"""Every stated limit. docs/limits.md lists the same figures, and a test keeps them in step."""

from mdpsolve.errors import TooLarge

# Files.
YAML_BYTES = 64_000_000
TABLE_BYTES = 256_000_000
ARRAY_BYTES = 4_000_000_000
WORKBOOK_BYTES = 128_000_000  # unpacked
WORKBOOK_PACKING = 200  # real workbooks unpack to about 10 times their size
ANSWER_BYTES = 1_000_000
STRAY_LINES = 2_000  # in a file of answers
EPISODE_BYTES = 32_000_000  # about a million steps
TABLE_CELLS = 2_000_000
NESTING = 40
ALIASED_VALUES = 1_000_000
CASSANDRA_ENTRIES = 10_000_000

# Numbers and expressions.
EXPRESSION_CHARACTERS = 1_000
OPERATIONS_IN_A_ROW = 200
DECIMAL_EXPONENT = 100
EXPRESSION_BITS = 10_000

# Models.
STATES = 10_000_000
TRANSITIONS = 100_000_000
OBSERVATION_ENTRIES = 20_000_000

# Rules.
RULE_STEPS = 200
VECTOR_ENTRIES = 60
LOOP_TERMS = 20_000
LETS = 1_000
MEASURES = 100
WHOLE_NUMBER = 1_000_000_000_000
VARIABLE_POINTS = 1_000_000
DRAW_VALUES = 100_000
RULE_OUTCOMES = 1_000_000_000

# Commands.
QUESTIONS = 200
BLANKS = 20_000  # in one question of a sheet
SWEEPS = 1_000_000
KEPT_VALUES = 50_000_000
SWEEP_POINTS = 100_000
SWEEP_INTERVALS = 10_000
SWEEP_COEFFICIENTS = 200_000_000
EPISODES = 10_000_000
SIMULATED_STEPS = 2_000_000_000
LEARNING_STEPS = 200_000_000  # a few minutes' work
EXTRA_OUTCOMES = 500_000  # real outcomes of some pairs, beyond twice their merged ones
EXPLAINED_TRANSITIONS = 20_000
DIAGRAM_ARROWS = 5_000
MERMAID_CHARACTERS = 50_000  # Mermaid's own limit, which no diagram can raise
LEARNT_Q = 10_000_000  # with no problem, each state that acts has every action
ANALYSIS_WORK = 100_000_000  # operations in floats: some tens of seconds

# Fractions.
EXACT_TRANSITIONS = 50_000
EXACT_RULE_OUTCOMES = 500_000
EXACT_BINOMIAL_TRIALS = 500  # the probabilities have hundreds of digits by then
EXACT_DIGITS = 4_000
EXACT_WORK = 10_000_000  # operations on small fractions, each about a microsecond

# Closed forms.
SYMBOLIC_STATES = 50  # not counting terminals
SYMBOLIC_TERMS = 5_000  # transitions, times the sweeps if there are any
SYMBOLIC_DEGREE = 100
SYMBOLIC_DIGITS = 100_000


def require(amount: float, limit: int, what: str, advice: str = "") -> None:
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else "far too many"
        raise TooLarge(f"{shown} {what}: the limit is {limit:,}", advice)
