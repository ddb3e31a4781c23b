"""What Ridge and Forward share: they learn alike, and differ in how they predict."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from banditlab._compiler.arrays import as_floats, has_items, item
from banditlab._compiler.copies import faithful_copy
from banditlab._compiler.interpreter import python_copy
from banditlab._core.formulas import log_volume
from banditlab._core.problem import Problem, layout_of, or_nan
from banditlab._core.scales import matched_reg, working_noise
from banditlab._core.validate import Floats, number
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits import new_fit
from banditlab.oracles._oracle import Oracle, check_reg, checked, learn_each
from banditlab.oracles._queries import FitQueries

LEADING_TERM_DELTA = 0.05
# Taking something out of G may leave this share of it in a direction, and so about six digits.
_LEAST_SHARE = 1e-10


@dataclass(frozen=True, repr=False)
class LinearOracle(FitQueries, Oracle):
    reg: Any = "auto"
    _: KW_ONLY
    discount: float = 1.0

    _learns_batches: ClassVar[bool] = True
    _adjustable: ClassVar[tuple[str, ...]] = ("noise_std", "theta_norm")

    def __post_init__(self) -> None:
        check_reg(self.reg, at_least=0)
        number("discount", self.discount, above=0, at_most=1)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        """A model that has learnt nothing yet."""
        self.dim, self._offset, sigma = problem.dim, problem.reward_offset, problem.noise_std
        reg = self.reg
        if reg == "auto":
            sigma = working_noise(problem)
            reg = matched_reg(problem, sigma, problem.dim)
        object.__setattr__(self, "reg", float(reg))
        self.noise_std, self.theta_norm = or_nan(sigma), or_nan(problem.theta_norm)
        self._layout = layout_of(problem)
        self._fit = new_fit(self.dim, self.reg, self.discount, self._ball(), self._layout)
        self.n_examples = 0
        self._largest_norm, self._largest_target, self._merged_loss = 0.0, 0.0, 0.0
        return self

    def learn(self, x: Any, y: Any, weight: Any = 1.0) -> None:
        """Add weight·xxᵀ to G and weight·y·x to b, for one x or for each row."""
        learn_each(self, x, y, weight)

    def _learn_one(self, x: Floats, y: float, weight: float) -> None:
        square = weight * dot(x, x)
        if not (weight >= 0.0 and square + abs(y) < math.inf):
            raise ValueError("learn needs finite numbers, and a weight of at least 0")
        if weight > 0.0:
            y -= self._offset
            forecast = self._fit.absorb(x, y, weight)
            # Ridge's adversarial bound counts its own forecasts in Y.
            size = abs(y) if self._looks_ahead else max(abs(y), abs(forecast))
            if weight * size * size > self._largest_target**2:  # which spares most square roots
                self._largest_target = math.sqrt(weight) * size
            if square > self._largest_norm**2:
                self._largest_norm = math.sqrt(square)
            self.n_examples += 1

    def forget(self, x: Any, y: Any, weight: Any = 1.0) -> None:
        """Take back a `learn` with the same arguments, in O(d²) for each row."""
        features = checked(x, self.dim)
        if x.ndim == 1:
            self._forget_one(features, float(y), float(weight))
        else:
            if len(y) != len(x) or not has_items(weight, len(x)):
                raise ValueError("forget needs a target and a weight for each row")
            for row in range(len(x)):
                self._forget_one(features[row], float(y[row]), item(weight, row))

    def _forget_one(self, x: Floats, y: float, weight: float) -> None:
        square = weight * dot(x, x)
        if not math.sqrt(square) + abs(y) < math.inf:
            raise ValueError("forget needs finite numbers, and a weight of at least 0")
        if weight > 0.0:
            share = 1.0 - weight * self._fit.leverage(x)  # of det G, that remains
            least = 0.999 * self.reg / (self.reg + square) - _LEAST_SHARE
            if self.n_examples == 0 or share < least:
                raise ValueError("forget was given an example that the model has not learnt")
            if share < _LEAST_SHARE:
                raise ValueError("forgetting this example would leave too few digits; raise reg")
            self._fit.absorb(x, y - self._offset, -weight)
            self._fit.loosen()
            self.n_examples -= 1

    def merge(self, other: Any) -> None:
        """Learn all that another model has learnt, in O(d³). Its regulariser is left out."""
        if other.dim != self.dim or other._offset != self._offset:
            raise ValueError("merge needs a model of the same dim and reward_offset")
        if self.reg < _LEAST_SHARE * other.reg:
            raise ValueError(
                "the other model's reg is too much larger for a merge; raise this one's"
            )
        sizes = other.n_examples, other._largest_norm, other._largest_target, other._least_loss
        self._add(other._evidence(), sizes)

    def _evidence(self) -> Any:
        return self._fit.evidence()

    def _add(self, evidence: Floats, sizes: tuple[int, float, float, float]) -> None:
        for row in evidence:
            self._fit.absorb(as_floats(row[: self.dim]), row[-2], row[-1])
        self._fit.loosen()
        seen, largest_norm, largest_target, loss = sizes
        self.n_examples, self._merged_loss = self.n_examples + seen, self._merged_loss + loss
        self._largest_norm = max(self._largest_norm, largest_norm)
        self._largest_target = max(self._largest_target, largest_target)

    def reset(self) -> None:
        """Forget everything."""
        self._fit.reset()
        self.n_examples = 0
        self._largest_norm, self._largest_target, self._merged_loss = 0.0, 0.0, 0.0

    @python_copy
    def copy(self) -> Self:
        """A model that has learnt the same, and goes its own way from here."""
        arms = self._layout and self._layout.arms  # the fast paths know them by their address
        return faithful_copy(self, {id(arms): arms})

    @property
    def _least_loss(self) -> Any:
        """The least value of λ‖θ‖² + Σ(y − θ·x)²."""
        return self._fit.residual + self._merged_loss

    def _moments(self, arms: Floats) -> Any:
        """m, less the offset, and w."""
        return self._fit.moments(checked(arms, self.dim))

    def _noise_shares(self, arms: Floats) -> Any:
        """The v that a discount puts in w's place."""
        return self._fit.noise_shares(checked(arms, self.dim))

    def regret_bound(self) -> float:
        """A bound on the regret so far against any θ that the problem allows."""
        if math.isnan(self.theta_norm):
            raise ValueError("the problem states no theta_norm; give it theta_norm=")
        volume = log_volume(self.n_examples, self.dim, self.reg, self._largest_norm)
        per_unit = self._largest_target**2 * (1.0 if self._looks_ahead else 4.0)
        return float(per_unit * volume + self.reg * self.theta_norm**2)

    def _ball(self) -> float | None:
        """The radius of the ball that the estimate is kept in."""
        return None

    def _is_plain(self) -> bool:
        return self.reg != 0 and self.discount == 1 and self._ball() is None

    def _cannot_serve(self) -> set[str]:
        lacking = super()._cannot_serve() | (set() if self._is_plain() else {"regret_bound"})
        if self.reg == 0 or self.discount < 1:
            lacking |= {"forget", "merge", "_evidence"}
        return lacking | ({"log_det", "gram", "solve"} if self.reg == 0 else set())
