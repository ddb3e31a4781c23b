"""An environment on which optimism does badly, after Lattimore and Szepesvári (2017).

banditlab run --load envs/end_of_optimism.py --load agents/explore_then_commit.py \
    --env EndOfOptimism --agent oful --agent ExploreThenCommit --seeds 10
"""

from typing import Any

import gymnasium
import numpy as np

import banditlab as bl


class EndOfOptimism(gymnasium.Env[Any, Any]):
    """Three arms in the plane: the best, a clearly bad one, and a near twin of the best.

    A few more plays of the bad arm would tell the twins apart. An optimist stops playing it once
    it is known to be bad, and pays the twin's small gap for a very long time instead.
    """

    well_specified = True  # linear means and Gaussian noise, so an audit applies

    def __init__(self, gap: float = 0.05, noise_std: float = 0.5, horizon: int = 10_000) -> None:
        self.gap, self.noise_std, self.horizon = gap, noise_std, horizon
        self.arms = np.array([[1, 0], [0, 1], [1 - gap, 2 * gap]])
        self.means = self.arms @ [1.0, 0.0]
        self.problem = bl.Problem(2, noise_std=noise_std, theta_norm=1, n_arms=3, horizon=horizon)
        self.observation_space = gymnasium.spaces.Box(-2, 2, self.arms.shape, np.float64)
        self.action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.played = 0
        return self.arms.copy(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.played += 1
        reward = float(self.np_random.normal(self.means[action], self.noise_std))
        info = {"means": self.means.copy()}  # without these, regret is left empty
        return self.arms.copy(), reward, False, self.played >= self.horizon, info
