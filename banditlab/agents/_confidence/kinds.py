"""Which confidence set an oracle and a radius's name stand for."""

from typing import Any

from banditlab._core.component import spell
from banditlab._core.problem import Problem
from banditlab._core.validate import one_of
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.agents._confidence.conversion import LikelihoodRatio, RegretConversion
from banditlab.agents._confidence.ellipsoid import (
    DiscountedEllipsoid,
    ForwardEllipsoid,
    PaperEllipsoid,
    TightEllipsoid,
    TightForwardEllipsoid,
)
from banditlab.agents._confidence.estimated import Estimated
from banditlab.agents._confidence.logistic import OFUGLB, LogisticLikelihoodRatio
from banditlab.agents._confidence.mixture import Mixture
from banditlab.oracles._linear import LinearOracle

_KINDS: tuple[type[ConfidenceSet], ...] = (
    DiscountedEllipsoid,
    ForwardEllipsoid,
    PaperEllipsoid,
    TightForwardEllipsoid,
    TightEllipsoid,
    Mixture,
    LogisticLikelihoodRatio,
    LikelihoodRatio,
    RegretConversion,
    OFUGLB,
    Estimated,
)
_NAMES = tuple(dict.fromkeys(kind.name for kind in _KINDS))


def kind_of_set(oracle: Any, radius: str | None, problem: Problem | None = None) -> Any:
    """The first that suits the oracle, among those of this name or else among all."""
    if radius is not None:
        one_of("radius", radius, _NAMES)
    elif problem and None in (problem.noise_std, problem.theta_norm) and Estimated.suits(oracle):
        return Estimated
    named = [kind for kind in _KINDS if radius in (None, kind.name)]
    kind = next((kind for kind in named if kind.suits(oracle)), named[-1])
    if isinstance(oracle, LinearOracle) and oracle.discount < 1 and kind.name != "paper":
        raise ValueError("a discounted oracle has one radius of its own; leave radius out")
    if not kind.suits(oracle):
        raise ValueError(f"radius={radius!r} {kind.refusal.format(oracle=spell(oracle))}")
    return kind
