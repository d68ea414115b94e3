"""What a step can draw from. To add a draw, write its class and give it a line here."""

from mdpsolve.readers.kinds.rules.distributions import endless, finite
from mdpsolve.readers.kinds.rules.distributions.base import Distribution

BY_NAME: dict[str, type[Distribution]] = {
    "bernoulli": finite.Bernoulli,
    "binomial": finite.Binomial,
    "beta_binomial": finite.BetaBinomial,
    "uniform": finite.Uniform,
    "poisson": endless.Poisson,
    "geometric": endless.Geometric,
    "negative_binomial": endless.NegativeBinomial,
}
# These are drawn inside rounded(...).
CONTINUOUS: dict[str, type[Distribution]] = {
    "normal": endless.RoundedNormal,
    "lognormal": endless.RoundedLognormal,
    "gamma": endless.RoundedGamma,
}
