"""For agents that explore only as far as a ridge's prior reaches, which is σ·√(d/λ) in ‖θ‖."""

import math
from typing import Any

from banditlab._core.problem import Problem, layout_of, with_facts
from banditlab._core.remarks import warn
from banditlab._core.scales import matched_reg
from banditlab.oracles._linear import LinearOracle

_FLAT = 1e3  # times the reach that the ridge would take by itself
_NARROW = 0.5  # below this share of S, runs on fixed arms were seen to stick


def with_wide_prior(oracle: Any, problem: Problem) -> Problem:
    """Given σ but no S, the default λ could leave a prior no wider than the noise."""
    is_auto = isinstance(oracle, LinearOracle) and oracle.reg == "auto"
    if not (is_auto and problem.noise_std and problem.theta_norm is None):
        return problem
    reach = problem.noise_std * math.sqrt(problem.dim / matched_reg(problem, None, 1.0))
    return with_facts(problem, theta_norm=_FLAT * reach)


def check_given_prior(oracle: Any, problem: Problem, scale: float, cure: str) -> None:
    """Of a `reg` that the user gave. Fresh arms explore by themselves."""
    layout = layout_of(problem)
    are_fresh = layout and layout.is_known and layout.arms is None
    if are_fresh or not isinstance(oracle, LinearOracle) or oracle.reg in ("auto", 0):
        return
    reach = scale * (problem.noise_std or 0.0) * math.sqrt(problem.dim / oracle.reg)
    if 0 < reach < _NARROW * (norm := problem.theta_norm or 0.0):
        warn(
            f"with reg={oracle.reg:g} the prior reaches ‖θ‖ ≈ {reach:.2g}, but θ may have norm "
            f"{norm:.2g}, so among fixed arms it may keep to a poor one; leave out reg, or {cure}"
        )
