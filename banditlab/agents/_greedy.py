"""Play the best prediction."""

from dataclasses import dataclass
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.oracles._oracle import Oracle
from banditlab.oracles._queries import has_ridge_form
from banditlab.oracles._starting import has


@compiled
@dataclass(frozen=True, repr=False)
class Greedy(OracleAgent):
    """Plays the arm with the highest prediction.

    Hard to beat when fresh, varied arms explore for it; with fixed arms it can stick for ever.
    """

    def scores(self, arms: Floats) -> Any:
        return self.model.predict(arms)

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._above_offset(self.model.predict(arms))

    def choose_in_ball(self) -> Floats:
        return self.pick_in_ball(self.model.coef)

    def _plays_ball(self) -> bool:
        """Forward's and SeqSEW's forecasts are not x·coef. A user's are taken to be."""
        if isinstance(self.oracle, Oracle):
            return has_ridge_form(self.oracle)
        return has(getattr(self, "model", None), "coef")
