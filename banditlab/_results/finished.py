"""A study's finished runs as tables, which comparisons, tuning and plots all start from."""

import dataclasses
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.records import Run
from banditlab._core.traces import absent
from banditlab._core.validate import one_of
from banditlab._results import metrics, selection, statistics
from banditlab._results.directions import LowerIsBetter, declared
from banditlab._results.outline import Outline, Runs
from banditlab._results.rounding import rounded

# What a run of an agent that identifies the best arm adds.
_VERDICTS: dict[str, Any] = {"stopped": "boolean", "recommended": "Int64", "correct": "boolean"}


@dataclasses.dataclass(frozen=True)
class Tuning:
    seeds: list[int]
    arguments: set[str]  # no longer swept, but chosen
    choices: dict[tuple[str, str], str]  # by environment and new label, the label in the study


class Finished:
    """`Results` says what each table holds."""

    def __init__(self, outline: Outline, stored: Runs, tuning: Tuning | None = None) -> None:
        self.outline, self.stored, self.tuning = outline, stored, tuning
        self.found = [
            (index, seed, stored[cell.key, seed])
            for index, cell in enumerate(outline.cells)
            for seed in outline.seeds
            if (cell.key, seed) in stored
        ]
        self.cell_of_run = np.array([index for index, _, _ in self.found], dtype=np.int64)

    def only(self, agents: Any) -> "Finished":
        if agents is None:
            return self
        cells = selection.cells_of(self.outline, selection.chosen(self.outline, agents))
        return Finished(dataclasses.replace(self.outline, cells=cells), self.stored, self.tuning)

    @cached_property
    def runs(self) -> pd.DataFrame:
        table = self.cells.iloc[self.cell_of_run].reset_index(drop=True)
        table["seed"] = np.array([seed for _, seed, _ in self.found], dtype=np.int64)
        table["rounds"] = self._per_run(lambda run: run.curves["round"][-1]).astype(np.int64)
        for metric in self.outline.metrics:
            table[metric] = self._final(metric)
        for name, kind in _VERDICTS.items():
            if any(name in run.facts for _, _, run in self.found):
                table[name] = pd.array([run.facts.get(name) for _, _, run in self.found], kind)
        if any("best_arm_reward" in run.facts for _, _, run in self.found):
            table["best_arm_reward"] = self._per_run(
                lambda run: run.facts.get("best_arm_reward", np.nan)
            )
        if self.outline.study.get("audit"):
            table["covered"] = pd.array(
                [run.facts.get("covered") for _, _, run in self.found], dtype="boolean"
            )
            table["width_used"] = self._per_run(lambda run: run.facts.get("width_used", np.nan))
        return table

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._stack(
            [run.curves for _, _, run in self.found], ("round", *self.outline.metrics)
        )

    @cached_property
    def trace(self) -> pd.DataFrame:
        if not self.outline.study.get("trace"):
            raise ValueError("no trace was kept; run the study with trace=True, or --trace")
        traces = [
            {"round": np.arange(1, run.curves["round"][-1] + 1), **run.trace}
            for _, _, run in self.found
        ]
        return self._stack(traces, ("round",))

    @cached_property
    def summary(self) -> pd.DataFrame:
        groups = self.runs.groupby(self.cell_of_run)
        table = self.cells.assign(seeds=groups.size()).dropna(subset="seeds").astype({"seeds": int})
        for metric in self.metrics:
            table = table.join(statistics.describe(groups[metric]).add_prefix(f"{metric}_"))
        seconds = pd.Series(self._per_run(lambda run: run.seconds)).groupby(self.cell_of_run).sum()
        table["microseconds_per_round"] = 1e6 * seconds / groups["rounds"].sum()
        if "best_arm_reward" in self.runs:
            table["best_arm_reward_mean"] = groups["best_arm_reward"].apply(np.average)
        if "stopped" in self.runs:
            table["stopped_share"] = groups["stopped"].mean().astype(float)
        if "correct" in self.runs:
            errors = statistics.share_interval((~self.runs["correct"]).groupby(self.cell_of_run))
            table[["error_rate", "error_rate_ci_low", "error_rate_ci_high"]] = errors
        if "covered" in self.runs:
            table = table.join(statistics.share_interval(groups["covered"]).add_prefix("covered_"))
            table["covered_promised"] = pd.Series(
                [cell.promised_coverage for cell in self.outline.cells], dtype=float
            )
            table["width_used_max"] = groups["width_used"].max()
        return table.reset_index(drop=True)

    @property
    def swept(self) -> list[str]:
        chosen = self.tuning.arguments if self.tuning else set()
        return [name for name in self.outline.swept if name not in chosen]

    @cached_property
    def is_uneven(self) -> "pd.Series[bool]":
        """For each run, whether its environment ended some runs sooner than others. An agent that
        stops by its own choice is another matter."""
        rounds = self.runs["rounds"]
        if "stopped" in self.runs:
            rounds = rounds.mask(self.runs["stopped"].fillna(False))
        return rounds.groupby(self.runs["env"]).transform("nunique") > 1

    @property
    def metrics(self) -> tuple[str, ...]:
        varies = "stopped" in self.runs or bool(self.is_uneven.any())
        return (*self.outline.metrics, *["rounds"] * varies)

    @property
    def comparable(self) -> tuple[str, ...]:
        """All that `metric=` may name."""
        return (*self.outline.metrics, "rounds", *["correct"] * ("correct" in self.runs))

    def directions(self, told: LowerIsBetter, named: Collection[str]) -> dict[str, bool]:
        """Fewer rounds are better only where it is the agent that stops."""
        return declared(self.outline, told, named, agents_stop="stopped" in self.runs)

    def metric(self, asked: str | None, runs: pd.DataFrame | None = None) -> str:
        """The metric asked for, or else the most telling one that these runs have."""
        if asked is not None:
            return one_of("metric", asked, self.comparable)
        return self.known_metrics(runs)[0]

    def known_metrics(self, runs: pd.DataFrame | None = None) -> list[str]:
        runs = self.runs if runs is None else runs
        if runs.empty:
            raise ValueError("no run has finished, so there is nothing to show")
        names = metrics.most_telling_first(self.metrics)
        if "stopped" in runs and runs["stopped"].notna().all():
            names.sort(key="rounds".__ne__)  # regrets over unequal runs do not compare
        elif self.is_uneven[runs.index].all():
            names.sort(key="reward".__ne__)
        return [name for name in names if runs[name].notna().any()] or names

    @cached_property
    def bound_names(self) -> list[tuple[str, str, str]]:
        """Each learner that a theorem covers, the column of its curves, and the theorem."""
        found = (
            (self.outline.cells[index].learner, column, run.facts[column])
            for index, _, run in self.found
            for column in ("bound", "leading_term")
            if column in run.facts
        )
        return list(dict.fromkeys(found))

    def final_bounds(self) -> np.ndarray:
        return self._final("bound")

    @cached_property
    def cells(self) -> pd.DataFrame:
        role = self.outline.role
        table = pd.DataFrame(
            {"env": cell.env, role: cell.learner, **cell.settings} for cell in self.outline.cells
        )
        # Such as 0.1 and "doubling".
        mixed = [name for name in table if table[name].dtype == object]
        return table.astype(dict.fromkeys(mixed, "str"))

    @cached_property
    def legible(self) -> dict[str, str]:
        """Each environment's and learner's label, as people read it."""
        return rounded(label for cell in self.outline.cells for label in (cell.env, cell.learner))

    def _final(self, name: str) -> np.ndarray:
        """NaN for a run that lacks it, as one does whose environment reveals no such signal."""
        return self._per_run(lambda run: run.curves.get(name, [np.nan])[-1])

    def _per_run(self, figure: Callable[[Run], Any]) -> np.ndarray:
        return np.array([figure(run) for _, _, run in self.found], dtype=float)

    def _stack(self, pieces: list[dict[str, np.ndarray]], always: tuple[str, ...]) -> pd.DataFrame:
        """The runs' arrays end to end. As plain text, the labels would outweigh the numbers."""
        lengths = [len(piece["round"]) for piece in pieces]
        text = {name: values for name, values in self.cells.items() if values.dtype == "str"}
        labels = self.cells.astype(
            {name: pd.CategoricalDtype(values.dropna().unique()) for name, values in text.items()}
        )
        table = labels.iloc[np.repeat(self.cell_of_run, lengths)].reset_index(drop=True)
        table["seed"] = np.repeat(self.runs["seed"].to_numpy(), lengths)
        for name in dict.fromkeys([*always, *(name for piece in pieces for name in piece)]):
            arrays = [
                piece[name] if name in piece else absent(name, n)
                for piece, n in zip(pieces, lengths, strict=True)
            ]
            table[name] = np.concatenate(arrays) if arrays else []
        return table
