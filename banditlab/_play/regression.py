"""One oracle's run in the online regression game: predict each target, then learn it."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import as_number, lent
from banditlab._compiler.classes import compiled
from banditlab._core.records import TOTALS, Rules, Run
from banditlab._core.validate import Floats
from banditlab._play.logbook import Logbook
from banditlab._play.meter import Meter
from banditlab._play.moment import Moment
from banditlab._play.pace import Pace
from banditlab._play.rehearsal import rehearse_model
from banditlab._play.source import Arena
from banditlab._play.witness import Witness
from banditlab.envs._block import Block, block_lengths, row_of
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

    def __init__(self, arena: Arena, seed: int) -> None:
        self.arena, self.seed, self.stream = arena, seed, arena.env._stream(seed)
        dim = arena.problem.dim
        self._least = LeastLoss(Unregularised(dim, min(dim, arena.problem.horizon or dim)))
        self._first_rows, self._pace = np.empty((0, dim)), Pace()

    def pieces(self, until: int) -> Iterator[tuple[Examples, float]]:
        for count in block_lengths(self.stream.floats_per_round, until):
            yield self._examples(self.stream.draw(count)), count / until

    def _examples(self, block: Block) -> Examples:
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
    is_over = False

    def __init__(self, source: Hindsight, oracle: Any, rules: Rules) -> None:
        self._source, self._rules = source, rules
        self._arena = arena = source.arena
        self._loop = Forecasting(start_model(oracle, arena.problem, source.seed))
        self._logbook = Logbook((*TOTALS["regression"], "trace", *_EXTREMES), arena.problem.horizon)
        self._sums, self._extremes = np.zeros(3), np.zeros(len(_EXTREMES))
        self._pace, self.witness = Pace(), Witness(1)
        self._meter = Meter(rules.metrics, oracle, arena.problem.horizon) if rules.metrics else None
        # No rounds, so that no run's time includes compiling.
        self._loop.play(np.empty((0, arena.problem.dim)), np.empty(0), np.empty(0), 0, 0)

    @property
    def learner(self) -> Any:
        return self._loop.model

    @property
    def players(self) -> tuple[Any, ...]:
        return (self.learner,)

    @property
    def round(self) -> int:
        return self._loop.played + 1

    def play(self, examples: Examples) -> None:
        self._block, self._row, played = examples.block, 0, self._logbook.played
        while (first := self._row) < len(examples.targets):
            x, y = examples.features[first], examples.targets[first]
            self.witness.look(played + first + 1, partial(rehearse_model, self.learner, x=x, y=y))
            stops = [played + len(examples.targets), max(self.witness.next_round - 1, self.round)]
            stops += [self._meter.next_reading] if self._meter else []
            self._row = min(stops) - played
            self._play(*(column[first : self._row] for column in examples[1:]))
            if self._meter:
                self._meter.follow(examples.targets[first : self._row])
                self._meter.read_if_due(self.learner, self._moment)

    def _moment(self) -> Moment:
        env, block, row = self._arena.env, self._block, self._row - 1
        return Moment(
            lambda: env._halted_at(block, row) if hasattr(env, "_halted_at") else copy.copy(env),
            None if block.thetas is None else row_of(block.thetas, row),
            row_of(block.arms, row).copy,
            row_of(block.values, row) if block.knows_means else None,
            row_of(block.available, row),
        )

    def _play(
        self, features: Floats, targets: Floats, true_losses: Floats, least_losses: Floats
    ) -> None:
        forecasts = np.empty(len(targets))
        self._pace.play(partial(self._loop.play, features, targets, forecasts), len(targets))
        losses, squared_norms = (targets - forecasts) ** 2, np.square(features).sum(axis=1)
        sums = _running(np.add, self._sums, losses, losses - true_losses, squared_norms)
        sizes = np.abs(targets), np.abs(forecasts), np.sqrt(squared_norms)
        extremes = _running(np.maximum, self._extremes, *sizes)
        loss, regret, trace = sums.T
        self._logbook.log(np.column_stack([loss, regret, loss - least_losses, trace, extremes]))
        if self._rules.trace:
            self._logbook.trace(prediction=forecasts, target=targets)

    def finish(self) -> Run:
        theta, hindsight = self._source.stream.constant_theta, self._source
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
