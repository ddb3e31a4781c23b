"""Optimism in the face of uncertainty."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, stated
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.dice import Dice
from banditlab.agents._confidence.frozen import Frozen
from banditlab.agents._confidence.kinds import kind_of_set
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.oracles._forward import Forward
from banditlab.oracles._linear import LinearOracle
from banditlab.oracles._oracle import Model, check_reg

Radius = Literal[
    "paper", "tight", "mixture", "likelihood_ratio", "regret_bound", "ofuglb", "estimated"
]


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
            "ofuglb" on Logistic. On BayesianRidge, "estimated" promises nothing, and is the
            default if σ or S is unstated.
        set_reg: λ of the ridge that "likelihood_ratio" and "regret_bound" keep beside the oracle.
            By default that of a Ridge or Forward, and "auto" beside any other.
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
    set_reg: float | str | None = None
    switch_after: float | None = None

    def __post_init__(self) -> None:
        number("delta", self.delta, above=0, below=1)
        super().__post_init__()
        if self.delta > (most := self._kind().largest_delta):
            raise ValueError(f"radius={self.radius!r} needs delta at most {most}, not {self.delta}")
        if self.set_reg is not None:
            check_reg(self.set_reg, "set_reg", above=0)
            if not self._kind().keeps_a_ridge:
                raise ValueError("this radius keeps no ridge for set_reg; give the oracle its reg")
        if self.switch_after is not None:
            Frozen.check(self._kind(), self.oracle, self.switch_after)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        believed = self._believed(problem)
        for fact in kind_of_set(self.oracle, self.radius, believed).needed_facts:
            stated(believed, fact)
        return super().start(problem, seed)

    def interval(self, arms: Floats) -> Any:
        """The centre and half-width of each arm's confidence interval."""
        return self._confidence.interval(arms)

    def scores(self, arms: Floats) -> Any:
        centres, half_widths = self.interval(arms)
        return centres + half_widths

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._confidence.upper(arms, mask)

    def _pick_contender(self, arms: Floats, mask: Bools, dice: Dice) -> Any:
        return self._confidence.pick(arms, mask, dice)

    def choose_in_ball(self) -> Floats:
        centre, gram, radius = self._confidence.ellipsoid()
        return self.pick_in_ball(centre, gram, radius)

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self._confidence.learn(x, reward)

    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        """With probability 1 − δ, if neither σ nor S is believed smaller than it is."""
        return self._confidence.bound(rounds, problem)  # type: ignore[no-any-return]

    @property
    def promised_coverage(self) -> float | None:
        """The least probability that a run's intervals all hold, or None if there is no promise."""
        return self._kind().promised_coverage(self.delta)  # type: ignore[no-any-return]

    def _kind(self) -> Any:
        return kind_of_set(self.oracle, self.radius, vars(self).get("_problem"))

    def _build_on_model(self) -> None:
        kind = self._kind()
        if kind.takes_a_new_model:  # which may be Forward's, in place of Ridge's
            kind = kind_of_set(self.model, kind.name)
        own_reg = self.oracle.reg if isinstance(self.oracle, LinearOracle) else None
        ridge = [self.set_reg or own_reg or "auto"] * kind.keeps_a_ridge
        self._confidence: Any = kind(self.model, self._problem, self.delta, *ridge)
        if self.switch_after is not None:
            self._confidence = Frozen(self._confidence, self._problem, self.switch_after)

    def _check_assignment(self, name: str, value: Any) -> None:
        if name != "model":
            return
        is_alike = isinstance(value, Model) and kind_of_set(value, None).takes_a_new_model
        if not (self._confidence.takes_a_new_model and is_alike):
            raise ValueError(
                "OFUL's confidence set is built from its model's past, so only the paper's or the "
                "tight radius takes a new model, of Ridge or Forward; start a new policy instead"
            )
        kind_of_set(value, self.radius)  # it refuses a discounted one for the tight radius

    def _needs(self) -> tuple[str, ...]:
        return tuple(self._kind().needed_methods)

    def _plays_ball(self) -> bool:
        return hasattr(self, "_confidence") and self._confidence.plays_ball(self.oracle)

    def _keeps_promise_on(self, problem: Problem) -> bool:
        believed = self._believed(problem)
        kind = kind_of_set(self.oracle, self.radius, believed)
        promises = kind.promised_coverage(self.delta) is not None
        return promises and bool(kind.keeps_promise(self.oracle, believed.theta_norm or 0))

    def _identity(self) -> dict[str, Any]:
        return super()._identity() | {"radius": self._kind().name}


class OFULf(OFUL):
    """OFUL on the forward algorithm (Ouhamma, Maillard and Perchet 2021): `OFUL(Forward(reg))`.

    Its regret bound does not need bounded rewards, and does not blow up as λ shrinks.
    """

    def __init__(
        self,
        reg: float | str = "auto",
        *,
        delta: float = 0.05,
        radius: Radius | None = None,
        set_reg: float | str | None = None,
        noise_std: float | None = None,
        theta_norm: float | None = None,
    ) -> None:
        super().__init__(
            Forward(reg),
            delta=delta,
            radius=radius,
            set_reg=set_reg,
            noise_std=noise_std,
            theta_norm=theta_norm,
        )

    @property
    def reg(self) -> Any:
        return self.oracle.reg
