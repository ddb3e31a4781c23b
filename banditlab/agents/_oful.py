"""Optimism in the face of uncertainty."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, get_args

from banditlab import bounds
from banditlab._compiler.classes import compiled
from banditlab._compiler.instances import class_of
from banditlab._core.component import spell
from banditlab._core.problem import Problem, stated, unrotated
from banditlab._core.validate import Bools, Floats, number, one_of
from banditlab.agents._confidence.conversion import LikelihoodRatio, RegretConversion
from banditlab.agents._confidence.ellipsoid import Ellipsoid, ellipsoid_around, facts_for_bound
from banditlab.agents._confidence.frozen import Frozen
from banditlab.agents._confidence.logistic import OFUGLB, LogisticLikelihoodRatio
from banditlab.agents._confidence.mixture import Mixture
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.oracles._forward import Forward
from banditlab.oracles._linear import LinearOracle
from banditlab.oracles._logistic import Logistic
from banditlab.oracles._oracle import Model

Radius = Literal["paper", "tight", "mixture", "likelihood_ratio", "regret_bound", "ofuglb"]
_CONVERSIONS = {"likelihood_ratio": LikelihoodRatio, "regret_bound": RegretConversion}
_ON_LOGISTIC = {"likelihood_ratio": LogisticLikelihoodRatio, "ofuglb": OFUGLB}


@compiled
@dataclass(frozen=True, repr=False)
class OFUL(OracleAgent):
    """Plays the arm with the highest upper confidence bound (Abbasi-Yadkori et al. 2011).

    On Ridge the index is xᵀG⁻¹b + ‖x‖_{G⁻¹}·(√λ·S + σ·√(d·ln(1 + tX²/(λd)) + 2·ln(1/δ))).

    With probability 1 − δ, every interval of the whole run holds its arm's mean. That needs linear
    means, a constant θ with ‖θ‖ ≤ S, and σ-sub-Gaussian noise. With a discount there is no promise.
    On Logistic it needs logistic means instead, and the intervals are of probabilities.

    Args:
        oracle: Any oracle.
        delta: δ.
        radius: "paper" or the narrower "tight", on Ridge and Forward; "likelihood_ratio", on any
            oracle; or "regret_bound", on one that states such a bound. By default the first of
            these that applies. Also "mixture" on Ridge, which is never wider than "tight", and
            "ofuglb" on Logistic.
        switch_after: C. Update the index only when det G has grown by a factor of 1 + C. On Ridge,
            with the paper's or the tight radius. The regret bound grows by √(1 + C).
        noise_std, theta_norm: σ and S, in place of the problem's.

    Example:
        >>> policy = OFUL().start(Problem(dim=2, noise_std=0.1, theta_norm=1))
        >>> policy.learn([1, 0], -1.0)
        >>> policy.choose([[1, 0], [0, 1]])
        1
    """

    _: KW_ONLY
    delta: float = 0.05
    radius: Radius | None = None
    switch_after: float | None = None

    def __post_init__(self) -> None:
        number("delta", self.delta, above=0, below=1)
        radius = one_of("radius", self._radius(), get_args(Radius))
        if radius != "paper" and self._is_discounted():
            raise ValueError("a discounted oracle has one radius of its own; leave radius out")
        super().__post_init__()
        if radius in ("paper", "tight") and not self._has_ellipsoid():
            raise ValueError(
                f"radius={radius!r} needs Ridge or Forward with reg above 0, not "
                f"{spell(self.oracle)}; use radius='likelihood_ratio'"
            )
        if radius == "regret_bound" and self.delta > 0.25:
            raise ValueError(f"radius='regret_bound' needs delta at most 0.25, not {self.delta}")
        if radius == "ofuglb" and not isinstance(self.oracle, Logistic):
            raise ValueError(f"radius='ofuglb' needs Logistic, not {spell(self.oracle)}")
        if radius == "mixture" and not self._is_on_plain_ridge():
            raise ValueError(f"radius='mixture' needs a plain Ridge, not {spell(self.oracle)}")
        if self.switch_after is not None:
            number("switch_after", self.switch_after, above=0)
            if not self._is_on_plain_ridge() or radius not in ("paper", "tight"):
                raise ValueError("switch_after needs a plain Ridge, and radius='paper' or 'tight'")

    def start(self, problem: Problem, seed: int = 0) -> Self:
        is_logistic = isinstance(self.oracle, Logistic)
        for fact in ("theta_norm",) if is_logistic else ("noise_std", "theta_norm"):
            stated(self._believed(problem), fact)
        return super().start(problem, seed)

    def _check_assignment(self, name: str, value: Any) -> None:
        is_ellipsoid = self._radius() in ("paper", "tight") and self.switch_after is None
        is_alike = isinstance(value, Model) and isinstance(value, LinearOracle) and value.reg != 0
        if name == "model" and not (is_ellipsoid and is_alike):
            raise ValueError(
                "OFUL's confidence set is built from its model's past, so only the paper's or the "
                "tight radius takes a new model, of Ridge or Forward; start a new policy instead"
            )

    def _build_on_model(self) -> None:
        is_logistic, radius = isinstance(self.oracle, Logistic), self._radius()
        sets: Any = _ON_LOGISTIC if is_logistic else _CONVERSIONS | {"mixture": Mixture}
        if radius in sets:
            self._confidence: Any = sets[radius](self.model, self._problem, self.delta)
        else:
            self._confidence = ellipsoid_around(self.model, self.delta, is_tight=radius == "tight")
        if self.switch_after is not None:
            self._confidence = Frozen(self._confidence, unrotated(self._problem), self.switch_after)

    def interval(self, arms: Floats) -> Any:
        """The centre and half-width of each arm's confidence interval."""
        return self._confidence.interval(arms)

    def scores(self, arms: Floats) -> Any:
        centres, half_widths = self.interval(arms)
        return centres + half_widths

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._confidence.upper(arms, mask)

    def choose_in_ball(self) -> Floats:
        centre, gram, radius = self._confidence.ellipsoid()
        return self.pick_in_ball(centre, gram, radius)

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self._confidence.learn(x, reward)

    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        """With probability 1 − δ, if neither σ nor S is believed smaller than it is."""
        oracle, radius = self.oracle, self._radius()
        if (
            not self._uses_own_ellipsoid()
            or self._is_discounted()
            or (oracle._looks_ahead and radius != "paper")
        ):
            return None
        if not (facts := facts_for_bound(self.model, problem, self.delta)):
            return None
        if oracle._looks_ahead:
            return "OFUL^f bound", bounds.oful_forward(rounds, **facts)
        # Neither the tight radius nor the mixture is ever wider than the paper's.
        name, formula = "OFUL bound", bounds.oful
        largest_mean = facts["arm_norm"] * problem.theta_norm
        if largest_mean <= 1 <= facts["reg"] ** 0.5 * facts["theta_norm"]:
            name, formula = "OFUL bound, bounded rewards", bounds.oful_bounded_rewards
        if self.switch_after is None:
            return name, formula(rounds, **facts)
        return f"{name}, rare switching", (1 + self.switch_after) ** 0.5 * formula(rounds, **facts)

    @property
    def promised_coverage(self) -> float | None:
        """The least probability that a run's intervals all hold, or None if there is no promise."""
        return None if self._is_discounted() else 1 - self.delta

    def _keeps_promise_on(self, problem: Problem) -> bool:
        """The ellipsoid of `Ridge(max_norm)` is centred in a ball that must hold θ."""
        ball = self.oracle._ball() if self._uses_own_ellipsoid() else None
        return ball is None or ball >= (self._believed(problem).theta_norm or 0)

    def _identity(self) -> dict[str, Any]:
        return super()._identity() | {"radius": self._radius()}

    def _uses_own_ellipsoid(self) -> bool:
        return self._radius() in ("paper", "tight", "mixture")

    def _is_on_plain_ridge(self) -> bool:
        return self._is_on_ridge() and self.oracle._is_plain()

    def _plays_ball(self) -> bool:
        kind = class_of(getattr(self, "_confidence", None))
        return self._is_on_ridge() and kind in (Ellipsoid, *_CONVERSIONS.values())

    def _has_ellipsoid(self) -> bool:
        oracle = self.oracle
        return isinstance(oracle, LinearOracle) and oracle._is_as_built() and oracle.reg != 0

    def _is_discounted(self) -> bool:
        return isinstance(self.oracle, LinearOracle) and self.oracle.discount < 1

    def _radius(self) -> str:
        if self.radius is not None:
            return self.radius
        return "paper" if self._has_ellipsoid() else "likelihood_ratio"

    def _needs(self) -> tuple[str, ...]:
        return ("regret_bound",) if self.radius == "regret_bound" else ()


class OFULf(OFUL):
    """OFUL on the forward algorithm (Ouhamma, Maillard and Perchet 2021): `OFUL(Forward(reg))`.

    Its regret bound does not need bounded rewards, and does not blow up as λ shrinks.
    """

    def __init__(
        self,
        reg: float | str = 1.0,
        *,
        delta: float = 0.05,
        radius: Radius | None = None,
        noise_std: float | None = None,
        theta_norm: float | None = None,
    ) -> None:
        super().__init__(
            Forward(reg), delta=delta, radius=radius, noise_std=noise_std, theta_norm=theta_norm
        )

    @property
    def reg(self) -> Any:
        return self.oracle.reg
