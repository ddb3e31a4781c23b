"""A learner's walk through a log's rows, in order."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, laid_out
from banditlab._core.validate import Bools, Floats, Ints, fits_in_memory
from banditlab._logs.rows import LoggedRows
from banditlab._play.pace import Pace
from banditlab._play.rehearsal import rehearse_model, rehearse_policy
from banditlab.envs._block import offered, row_of, stage_of
from banditlab.oracles._starting import start_apart


def walk(step: Callable[..., None], log: LoggedRows, rows: range, width: int) -> Floats:
    """Call `step(*piece, answers, first, last)` on all the rows, for so many answers to each."""
    fits_in_memory("a figure for each row and arm", len(rows) * width, fix="use fewer rows")
    answers, pace = np.zeros((len(rows), width)), Pace()
    for index, piece in log.pieces(rows):
        own = answers[index.start - rows.start : index.stop - rows.start]
        pace.play(partial(step, *piece, own), len(own))
    return answers


def rehearse_on(log: LoggedRows, policy: Any, learnt: int) -> None:
    """Compare a user's compiled policy with Python, once it has learnt so many rows."""
    row = learnt % len(log)
    mask = row_of(log.available, row)
    rehearse_policy(policy, learnt + 1, _shown(log, row), mask, log.rewards[row], 1.0)


def _shown(log: LoggedRows, row: int) -> Floats:
    return np.array(offered(log.piece(slice(row, row + 1)).arms, 0, stage_of(log.new_layout())))


def past_only_forecasts(log: LoggedRows, oracle: Any, problem: Problem, seed: int) -> Floats:
    """q(x, b) for each row and arm, from a model that has learnt the earlier rows alone."""
    layout = log.new_layout()
    model = start_apart(oracle, laid_out(problem, layout), seed)
    x, y = _shown(log, 0)[log.actions[0]], log.rewards[0]
    rehearse_model(model, 1, x, y)
    forecasts = walk(_Forecaster(model, stage_of(layout)).step, log, range(len(log)), log.n_arms)
    rehearse_model(model, len(log) + 1, x, y)
    return forecasts


@compiled
class _Forecaster:
    def __init__(self, model: Any, stage: Floats) -> None:
        self.model, self.stage = model, stage

    def step(
        self,
        arms: Floats,
        available: Bools,
        actions: Ints,
        rewards: Floats,
        forecasts: Floats,
        first: int,
        last: int,
    ) -> None:
        for row in range(first, last):
            shown = offered(arms, row, self.stage)
            write(as_floats(self.model.predict(lent(shown))), forecasts[row])
            self.model.learn(lent(shown[actions[row]]), float(rewards[row]))


def write(answers: Floats, row: Floats) -> None:
    if answers.ndim != 1 or len(answers) != len(row):
        raise ValueError("it must answer with one number for each arm")
    for arm in range(len(row)):
        if not abs(answers[arm]) < np.inf:
            raise ValueError("its answer is not finite; rescale the data, or raise reg")
        row[arm] = answers[arm]
