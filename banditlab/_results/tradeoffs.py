"""The final figures of two metrics, in lines along the swept arguments."""

import functools

import pandas as pd

from banditlab._core.validate import one_of
from banditlab._results import names
from banditlab._results.finished import Finished


def between(finished: Finished, x: str, y: str, along: str | None) -> pd.DataFrame:
    """A row for each run, with its `x` and `y`, and the `value` of its line's `argument`.

    The runs of a line share their `env` and `learner`, and those of a point their `cell`.
    """
    cells, runs = finished.outline.cells, finished.runs
    if along is None:
        arguments = _arguments(finished)
    else:
        arguments = [one_of("swept argument", along, finished.swept)] * len(cells)

    @functools.cache
    def short(side: names.Side, argument: str) -> dict[str, str]:
        return names.short_names(cells, side, [argument] if argument else [])

    points = pd.DataFrame(
        {
            "cell": index,
            "env": short("env", argument)[cell.env],
            "learner": short("learner", argument)[cell.learner],
            "family": cell.learner_family,
            "argument": argument,
        }
        for index, (cell, argument) in enumerate(zip(cells, arguments, strict=True))
    )
    values = [cell.settings.get(name) for cell, name in zip(cells, arguments, strict=True)]
    points["value"] = pd.Series(values, dtype=object)
    figures = {"x": runs[finished.metric(x)], "y": runs[finished.metric(y)]}
    table = points.iloc[finished.cell_of_run].reset_index(drop=True)
    table = table.join(pd.DataFrame(figures).astype(float)).dropna(subset=["x", "y"])
    if table.empty:
        raise ValueError(f"no run has a figure for both {x} and {y}")
    return table


def _arguments(finished: Finished) -> list[str]:
    """For each cell, its learner's swept argument; or, if none has one, its environment's."""
    cells, rivals = finished.outline.cells, dict[tuple[str, str], names.Members]()
    for cell in cells:
        rivals.setdefault((cell.env, cell.learner_family), {})[cell.learner] = cell.settings
    own = {key: _longest(members, finished.swept) for key, members in rivals.items()}
    if any(own.values()):
        return [own[cell.env, cell.learner_family] for cell in cells]
    families = names.families(cells, "env").items()
    shared = {family: _longest(members, finished.swept) for family, members in families}
    return [shared[cell.env_family] for cell in cells]


def _longest(members: names.Members, swept: list[str]) -> str:
    """The argument with the most values, or "" if none varies."""
    counts = {name: len({settings.get(name) for settings in members.values()}) for name in swept}
    return max((name for name in swept if counts[name] > 1), key=counts.__getitem__, default="")
