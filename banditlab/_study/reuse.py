"""No key covers everything, such as a file that a plug-in opens. So reuse is checked by playing.

If a cell's stored runs no longer match, it takes the key `KEY-2`, then `KEY-3`, and so on. The old
runs stay where they are, and serve again if the change is undone.
"""

import dataclasses
import itertools
import logging
from collections import defaultdict

import numpy as np

from banditlab._core.records import Crash, Run, Task
from banditlab._core.validate import brief
from banditlab._play.task import Match, play_seed
from banditlab._results.outline import Runs
from banditlab._study.plan import Plan

_FEWEST_ROUNDS, _MOST_ROUNDS = 20, 1000
_SECONDS_A_CELL = 0.1
_ROUNDING = 1e-9

_log = logging.getLogger("banditlab")


def original_key(key: str) -> str:
    return key.partition("-")[0]


def reconciled(plan: Plan, stored: Runs) -> Plan:
    """The plan, with the keys of the stored runs that still hold, or else with new ones."""
    samples: dict[str, dict[str, tuple[int, Run]]] = defaultdict(dict)  # by original key, then key
    for (key, seed), run in sorted(stored.items(), key=lambda item: (len(item[0][0]), item[0])):
        samples[original_key(key)].setdefault(key, (seed, run))
    labels = {
        cell.key: f"{brief(cell.learner)} on {brief(cell.env)}" for cell in plan.outline.cells
    }
    new_keys = {
        key: _key_for(key, match, samples[key], labels[key])
        for match in plan.matches
        for key in match.learners
    }
    matches = [
        match._replace(learners={new_keys[key]: one for key, one in match.learners.items()})
        for match in plan.matches
    ]
    cells = [dataclasses.replace(cell, key=new_keys[cell.key]) for cell in plan.outline.cells]
    return dataclasses.replace(
        plan,
        matches=matches,
        outline=dataclasses.replace(plan.outline, cells=cells),
        compiled={new_keys[key]: classes for key, classes in plan.compiled.items()},
    )


def _key_for(key: str, match: Match, samples: dict[str, tuple[int, Run]], label: str) -> str:
    changes = []
    for candidate, (seed, run) in reversed(samples.items()):
        again = _first_rounds(key, match, seed, run)
        if not (change := _change(run, again)):
            return candidate
        if isinstance(again, Run) and _change(again, _first_rounds(key, match, seed, run)):
            _log.warning(
                f"{label} gives other figures each time on one seed, so its stored runs are reused "
                "unchecked. Take its random numbers from bl.make_rng(seed, ...)."
            )
            return candidate
        changes.append(f"on seed {seed}, {change}")
    if changes:
        _log.warning(
            f"The stored runs of {label} are out of date, and are computed anew: {changes[0]}. "
            "Something that it reads has changed, such as a data file or a library."
        )
    numbered = (f"{key}-{number}" for number in itertools.count(2))
    return next(new for new in itertools.chain([key], numbered) if new not in samples)


def _first_rounds(key: str, match: Match, seed: int, like: Run) -> Run | Crash:
    rounds = like.curves["round"]
    affordable = _SECONDS_A_CELL * rounds[-1] / (like.seconds + 1e-9)
    most = max(_FEWEST_ROUNDS, min(_MOST_ROUNDS, affordable), rounds[0])
    untraced = match._replace(rules=dataclasses.replace(match.rules, trace=False))
    task = Task(0, seed, (key,), until=int(rounds[rounds <= most][-1]))
    return play_seed(untraced, task)[key]


def _change(then: Run, now: Run | Crash) -> str | None:
    if isinstance(now, Crash):
        return f"it now fails with {now.message}"
    rounds = now.curves["round"]
    if not np.array_equal(then.curves["round"][: len(rounds)], rounds):
        return f"it now ends after round {rounds[-1]:,}"
    for name in (name for name in now.curves if name in then.curves):
        old, new = then.curves[name][: len(rounds)], now.curves[name]
        scale = np.abs(old[np.isfinite(old)]).max(initial=0.0)
        if len(
            wrong := np.flatnonzero(~np.isclose(old, new, 0, _ROUNDING * scale, equal_nan=True))
        ):
            at = wrong[0]
            return (
                f"its {name} after round {rounds[at]:,} was {old[at]:.10g}, and is {new[at]:.10g}"
            )
    return None
