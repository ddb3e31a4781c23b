"""One oracle's run in the online regression game: predict each target, then learn it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import as_number, lent
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Layout
from banditlab._core.records import TOTALS, Rules, Run
from banditlab._core.validate import Floats
from banditlab._play.arena import Arena
from banditlab._play.logbook import Logbook
from banditlab._play.meter import Meter
from banditlab._play.moment import Moment, moment_in
from banditlab._play.pace import Pace
from banditlab._play.rehearsal import rehearse_model
from banditlab._play.witness import Witness
from banditlab.envs._block import Block
from banditlab.oracles._fits.unregularised import Unregularised
from banditlab.oracles._oracle import Oracle, Stream
from banditlab.oracles._starting import start_model

_EXTREMES = ("max_target", "max_forecast", "max_norm")
# The unregularised bound takes an SVD for each new direction, so it is kept to small problems.
_ROWS_KEPT = 256


@compiled
class Forecasting:
    def __init__(self, model: Any) -> None:
        self.model, self.played = model, 0

    def play(
        self, features: Floats, targets: Floats, forecasts: Floats, first: int, last: int
    ) -> None:
        for t in range(first, last):
            forecasts[t] = as_number(self.model.predict(lent(features[t])))
            self.model.learn(lent(features[t]), float(targets[t]))
            self.played += 1


@compiled
class LeastLoss:
    def __init__(self, fit: Unregularised) -> None:
        self.fit = fit

    def follow(
        self, features: Floats, targets: Floats, losses: Floats, first: int, last: int
    ) -> None:
        for t in range(first, last):
            self.fit.absorb(lent(features[t]), targets[t], 1.0)
            losses[t] = self.fit.residual


class Examples(NamedTuple):
    block: Block
    features: Floats
    targets: Floats
    true_losses: Floats  # of the true mean, round by round; NaN if it is unknown
    least_losses: Floats  # of the best fixed θ in hindsight, up to each round


class Hindsight:
    """What all oracles of a seed share: the examples, and the comparators' losses on them."""

    def __init__(self, arena: Arena) -> None:
        dim = arena.problem.dim
        self._least = LeastLoss(Unregularised(dim, min(dim, arena.problem.horizon or dim)))
        self._first_rows, self._pace = np.empty((0, dim)), Pace()

    def examples(self, block: Block) -> Examples:
        """Each round's first arm, with its reward as the target."""
        targets = block.rewards()[:, 0].copy()
        features = np.broadcast_to(block.arms[:, 0], (len(targets), block.arms.shape[2])).copy()
        means = block.values[:, 0] if block.knows_means else np.nan
        least_losses = np.empty(len(targets))
        self._pace.play(partial(self._least.follow, features, targets, least_losses), len(targets))
        room = _ROWS_KEPT - len(self._first_rows)
        self._first_rows = np.vstack([self._first_rows, features[:room]])
        return Examples(block, features, targets, (targets - means) ** 2, least_losses)

    def spanning_rows(self) -> Floats | None:
        """The first rows, if no later one left their span."""
        rank = self._least.fit.rank
        return self._first_rows if np.linalg.matrix_rank(self._first_rows) == rank else None


class RegressionRun:
    has_stopped = False

    def __init__(
        self, arena: Arena, oracle: Any, seed: int, rules: Rules, layout: Layout | None = None
    ) -> None:
        self._arena, self._rules = arena, rules
        self.width = arena.problem.dim
        self._loop = Forecasting(start_model(oracle, arena.problem, seed))
        self._logbook = Logbook((*TOTALS["regression"], "trace", *_EXTREMES), arena.problem.horizon)
        self._sums, self._extremes = np.zeros(3), np.zeros(len(_EXTREMES))
        self._pace, self.witness = Pace(), Witness(1)
        self._meter = Meter(rules.metrics, oracle, arena.problem.horizon) if rules.metrics else None
        # No rounds, so that no run's time includes compiling.
        self._loop.play(np.empty((0, self.width)), np.empty(0), np.empty(0), 0, 0)

    @property
    def learner(self) -> Any:
        return self._loop.model

    @property
    def round(self) -> int:
        return self._loop.played + 1

    def play(self, examples: Examples) -> None:
        if not self._meter:
            self._play(*examples[1:])
            return
        first = 0
        for piece in self._meter.pieces(examples.block):
            self._latest, rows = piece, slice(first, first + len(piece.noise))
            first = rows.stop
            self._play(*(column[rows] for column in examples[1:]))
            self._meter.follow(examples.targets[rows])
            self._meter.read_if_due(self._loop.model, self._moment)

    def _moment(self) -> Moment:
        return moment_in(self._arena.env, self._latest, len(self._latest.noise) - 1)

    def _play(
        self, features: Floats, targets: Floats, true_losses: Floats, least_losses: Floats
    ) -> None:
        forecasts = np.empty(len(targets))
        self.witness.play(
            self._pace,
            partial(self._loop.play, features, targets, forecasts),
            self._logbook.played,
            len(targets),
            lambda row, number: rehearse_model(self.learner, number, features[row], targets[row]),
        )
        losses, squared_norms = (targets - forecasts) ** 2, np.square(features).sum(axis=1)
        sums = _running(np.add, self._sums, losses, losses - true_losses, squared_norms)
        sizes = np.abs(targets), np.abs(forecasts), np.sqrt(squared_norms)
        extremes = _running(np.maximum, self._extremes, *sizes)
        loss, regret, trace = sums.T
        self._logbook.log(np.column_stack([loss, regret, loss - least_losses, trace, extremes]))
        if self._rules.trace:
            self._logbook.trace(prediction=forecasts, target=targets)

    def finish(self, theta: Floats | None, hindsight: Hindsight) -> Run:
        logged = self._logbook.curves()
        curves = {name: logged[name] for name in ("round", *TOTALS["regression"])}
        run = Run(self._pace.seconds, curves, trace=self._logbook.traced())
        model, arena = self._loop.model, self._arena
        if self._meter:
            run.curves |= self._meter.finish(model, self._moment)
        if theta is not None and isinstance(model, Oracle) and model._is_as_built():
            noise_std = arena.env.problem.noise_std if arena.well_specified else None
            seen = {name: logged[name] for name in ("round", "trace", *_EXTREMES)}
            stream = Stream(theta, noise_std, hindsight.spanning_rows, **seen)
            for column, (name, curve) in model._regret_curves(stream).items():
                run.facts[column], run.curves[column] = name, curve
        return run


def _running(operation: np.ufunc, carried: Floats, *columns: Floats) -> Floats:
    """Accumulate down the columns from `carried`, which is left at the last row."""
    levels: Floats = operation.accumulate(np.vstack([carried, np.column_stack(columns)]))[1:]
    carried[:] = levels[-1]
    return levels
