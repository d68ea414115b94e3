"""Read and check the text of a `rules` problem, before any state is enumerated."""

from mdpsolve.readers.kinds.rules.syntax.rules import KEYS as KEYS
from mdpsolve.readers.kinds.rules.syntax.steps import STEP_KEYS as STEP_KEYS
