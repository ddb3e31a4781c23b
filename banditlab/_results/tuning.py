"""Choose each learner's best swept setting on some seeds, to be reported on the others."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from banditlab._core.validate import whole
from banditlab._results import comparisons, names
from banditlab._results.directions import LowerIsBetter
from banditlab._results.finished import Finished, Tuning
from banditlab._results.outline import Outline


def tune(
    finished: Finished, on: Any, metric: str | None, lower_is_better: LowerIsBetter
) -> tuple[Outline, Tuning]:
    outline = finished.outline
    families = names.families(outline.cells, "learner")
    sweeps = {family: members for family, members in families.items() if len(members) > 1}
    if not sweeps:
        raise ValueError(
            f"no {outline.role} was swept, so there is nothing to tune; "
            "give an argument as sweep(a, b, ...)"
        )
    seeds = _tuning_seeds(on, outline.seeds)
    runs = comparisons.finals(finished, metric, lower_is_better)
    if len(undirected := runs.loc[runs["sign"].isna(), "metric"]):
        raise ValueError(
            f"to tune by {undirected.iloc[0]}, say which way is better: give lower_is_better=True "
            "or False, or --lower-is-better NAME or --higher-is-better NAME"
        )
    runs = runs[runs["seed"].isin(seeds)]
    costs = (runs["sign"] * runs["value"]).groupby(runs["cell"])
    # A setting must not win by having failed on the hard seeds.
    means = costs.mean()[costs.count() == len(seeds)].to_dict()
    rivals: dict[tuple[str, str], list[int]] = {}
    for index, cell in enumerate(outline.cells):
        rivals.setdefault((cell.env, cell.learner_family), []).append(index)

    labels = _labels(list(families))
    cells, choices, arguments = [], {}, set[str]()
    for (env, family), indices in rivals.items():
        best = min(indices, key=lambda index: means.get(index, np.inf))
        cell = outline.cells[best]
        if family in sweeps:
            if best not in means:
                raise ValueError(
                    f"no setting of {names.fill(family, {})} has a figure for every tuning seed "
                    f"on {env}; finish the study, or tune on other seeds or another metric"
                )
            tried = {outline.cells[n].learner: outline.cells[n].settings for n in indices}
            arguments |= {name for name in cell.settings if names.varies(tried, name)}
            choices[env, labels[family]] = cell.learner
            cell = dataclasses.replace(cell, learner=labels[family], learner_family=labels[family])
        cells.append(cell)
    others = [seed for seed in outline.seeds if seed not in seeds]
    return dataclasses.replace(outline, cells=cells, seeds=others), Tuning(
        seeds, arguments, choices
    )


def _labels(families: list[str]) -> dict[str, str]:
    """Two sweeps that differ in their values alone keep those."""
    labels = {family: names.fill(family, {}, otherwise="tuned") for family in families}
    taken = Counter(labels.values())
    return {family: family if taken[label] > 1 else label for family, label in labels.items()}


def _tuning_seeds(on: Any, seeds: list[int]) -> list[int]:
    if isinstance(on, Iterable) and not isinstance(on, str):
        asked = list(dict.fromkeys(whole("each tuning seed", seed, at_least=0) for seed in on))
        if unknown := set(asked) - set(seeds):
            raise ValueError(f"the study has no seed {min(unknown)}; tune on seeds that it ran")
    else:
        asked = seeds[: len(seeds) // 2 if on is None else whole("the count of tuning seeds", on)]
    if not 0 < len(asked) < len(seeds):
        raise ValueError(
            "tuning needs at least one seed to choose on and one to report on, "
            f"and this would choose on {len(asked)} of the study's {len(seeds)}"
        )
    return asked
