"""Best-arm identification."""

from dataclasses import dataclass
from typing import Any, Self

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Floats, number
from banditlab._kernels.choice import every_arm, pick_best
from banditlab._kernels.dice import Dice
from banditlab.agents._fixed_arms import NeedsFixedArms
from banditlab.agents._ridge_agent import RidgeAgent


@compiled
@dataclass(frozen=True, repr=False)
class LinGapE(NeedsFixedArms, RidgeAgent):
    """Finds an arm within ε of the best, among fixed arms (Xu, Honda and Sugiyama 2018).

    It plays the arm that says most about the gap between the leader and its strongest rival,
    whatever that costs in regret. Once no rival can be more than ε ahead, `policy.done` is true.
    `policy.recommend(arms)` then names an ε-good arm with probability 1 − δ, and it plays that one.
    That needs linear means, so it refuses a problem with another link.

    Args:
        epsilon: ε. With 0 it never stops if two different arms are both best.
        reg, delta: λ and δ.
        noise_std, theta_norm: σ and S, in place of the problem's.

    Example:
        >>> policy = LinGapE().start(Problem(dim=2, noise_std=0.1, theta_norm=1))
        >>> arms = [[1, 0], [0, 1]]
        >>> while not policy.done:
        ...     arm = policy.choose(arms)
        ...     policy.learn(arms[arm], [0.2, 0.8][arm])
        >>> policy.recommend(arms)
        1
    """

    epsilon: float = 0.0

    _adjustable = ("epsilon", "done")

    def __post_init__(self) -> None:
        number("epsilon", self.epsilon, at_least=0)
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._expect_fixed_arms(problem)
        self.done, self._leader, self._rival = False, 0, 0
        return super().start(problem, seed)

    def scores(self, arms: Floats) -> Any:
        """How much a play of each arm lowers ‖leader − rival‖²_{G⁻¹}."""
        leader = self.recommend(arms)
        if self.done:  # the means rank the others, for rounds in which it is masked
            means = self.model._means(arms)
            means[leader] = 1.0 + 2.0 * abs(means.max())
            return means
        contrast = empty(arms.shape[1])
        for j in range(len(contrast)):
            contrast[j] = arms[leader, j] - arms[self._rival, j]
        falls, widths = self.model._covariances(arms, contrast), self.model.width(arms)
        for arm in range(len(arms)):
            falls[arm] = falls[arm] ** 2 / (1.0 + widths[arm] ** 2)
        return falls

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self.model.learn(x, reward)
        if len(self._arms) and not self.done:
            self._assess(as_floats(self._arms))

    def recommend(self, arms: Floats) -> int:
        """The arm with the highest prediction; once done, the one that had it then."""
        if self._meets_arms(as_floats(arms)):
            self._assess(as_floats(arms))
        return self._leader

    @property
    def tolerance(self) -> float:
        """How far below the best a recommendation may be, and count as right."""
        return self.epsilon

    def _assess(self, arms: Floats) -> None:
        every = every_arm(len(arms))
        self._leader = pick_best(self.model._means(arms), every, Dice(~self._key, self._turn))
        leads = self._leads_over(arms, self._leader, every)
        self._rival = pick_best(leads, every, Dice(self._key ^ 1, self._turn))
        self.done = bool(leads[self._rival] <= self.epsilon)
