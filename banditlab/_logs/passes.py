"""A learner's walk through a log's rows, in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, laid_out
from banditlab._core.validate import Bools, Floats, Ints, fits_in_memory
from banditlab._logs.rows import LoggedRows, Rows, as_index
from banditlab._logs.splits import split_at
from banditlab._play.pace import Pace
from banditlab._play.rehearsal import rehearse_model, rehearse_policy
from banditlab.envs._block import offered, row_of, stage_of
from banditlab.oracles._starting import start_apart


def walk(step: Callable[..., None], log: LoggedRows, rows: Rows, width: int) -> Floats:
    """Call `step(*piece, answers, first, last)` on all the rows, for so many answers to each."""
    fits_in_memory("a figure for each row and arm", len(rows) * width, fix="use fewer rows")
    answers, pace, done = np.zeros((len(rows), width)), Pace(), 0
    for _, piece in log.pieces(rows):
        own = answers[done : (done := done + len(piece.actions))]
        pace.play(partial(step, *piece, own), len(own))
    return answers


def rehearse_on(log: LoggedRows, policy: Any, learnt: int) -> None:
    """Compare a user's compiled policy with Python, once it has learnt so many rows."""
    row = learnt % len(log)
    mask = row_of(log.available, row)
    rehearse_policy(policy, learnt + 1, log.arms_at(row), mask, log.rewards[row], 1.0)


def past_only_forecasts(log: LoggedRows, oracle: Any, problem: Problem, seed: int) -> Floats:
    """q(x, b) for each row and arm, from a model that has learnt the earlier rows alone."""
    return _forecasts(log, oracle, problem, seed, range(len(log)), None)


def cross_fitted_forecasts(log: LoggedRows, oracle: Any, problem: Problem, seed: int) -> Floats:
    """q(x, b) for each half of the rows, or of the users, from a model of the other half."""
    fits_in_memory("a figure for each row and arm", len(log) * log.n_arms, fix="use fewer rows")
    forecasts, halves = np.empty((len(log), log.n_arms)), split_at(log, 0.5)
    for learnt, asked in (halves, halves[::-1]):
        forecasts[as_index(asked)] = _forecasts(log, oracle, problem, seed, learnt, asked)
    return forecasts


def _forecasts(
    log: LoggedRows, oracle: Any, problem: Problem, seed: int, learnt: Rows, asked: Rows | None
) -> Floats:
    """If none are `asked`, those of the rows that it learns, each from just before."""
    layout = log.new_layout()
    model = start_apart(oracle, laid_out(problem, layout), seed)
    x, y = log.arms_at(0)[log.actions[0]], log.rewards[0]
    rehearse_model(model, 1, x, y)
    step = _Forecaster(model, stage_of(layout)).step
    lessons = replace(log, rewards=np.where(log.is_typical, log.rewards, np.nan))
    forecasts = walk(step, lessons, learnt, log.n_arms if asked is None else 0)
    rehearse_model(model, len(learnt) + 1, x, y)
    if asked is None:
        return forecasts
    return walk(step, replace(log, rewards=np.full(len(log), np.nan)), asked, log.n_arms)


@compiled
class _Forecaster:
    """Predicts a row if there is room for the answers, and learns it if it has a reward."""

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
            if forecasts.shape[1]:
                write(as_floats(self.model.predict(lent(shown))), forecasts[row])
            if not np.isnan(rewards[row]):
                self.model.learn(lent(shown[actions[row]]), float(rewards[row]))


def write(answers: Floats, row: Floats) -> None:
    if answers.ndim != 1 or len(answers) != len(row):
        raise ValueError("it must answer with one number for each arm")
    for arm in range(len(row)):
        if not abs(answers[arm]) < np.inf:
            raise ValueError("its answer is not finite; rescale the data, or raise reg")
        row[arm] = answers[arm]
