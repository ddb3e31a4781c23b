"""A results folder. docs/studies.md describes the format."""

import functools
import itertools
import logging
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import tomli_w

from banditlab._core.traces import UNFINISHED
from banditlab._results import manifest, parts
from banditlab._results.batches import Batches
from banditlab._results.lock import locked
from banditlab._results.outline import Outline, Runs
from banditlab._results.results import Results
from banditlab._results.text import as_csv
from banditlab._results.trace_table import write_trace

# All that is derived from the runs and describes one study.
_EXPORTS = (
    *("study.toml", "summary.csv", "runs.csv", "curves.parquet", "trace.parquet", "regret.png"),
    *("report.html", "summary.md", "summary.tex", "figures", "plugins"),
)
_log = logging.getLogger("banditlab")


def load(folder: str | os.PathLike[str]) -> Results:
    """The results in a folder that `out=` or `--out` filled. An unfinished study has fewer runs."""
    return Folder(folder).results()


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self.parts = self._path.absolute() / "parts"
        self.packages: dict[str, str] = {}  # the versions behind the results that were last read

    def results(self) -> Results:
        outline, place, planned_with = manifest.read(self._path)
        keys, seeds = {cell.key for cell in outline.cells}, set(outline.seeds)
        runs = parts.read_parts(self._path / place, lambda key, seed: key in keys and seed in seeds)
        self.packages = _versions([run.packages or planned_with for run in runs.values()])
        results = Results(outline, runs)
        if missing := len(outline.cells) * len(outline.seeds) - len(results.runs):
            _log.warning(f"{missing:,} runs in {self._path} failed or were never reached.")
        return results

    @contextmanager
    def taken(self) -> Iterator[Self]:
        """No other command writes to it until the block ends."""
        if self._path.exists() and not self._path.is_dir():
            raise ValueError(f"{self._path} is a file; give a folder for the results")
        self._path.mkdir(parents=True, exist_ok=True)
        with locked(self._path):
            self._last = self._last_study()
            try:
                yield self
            finally:
                self._clear_leftovers()  # the traces of runs that failed

    def stored_runs(self, is_wanted: Callable[[str, int], bool]) -> Runs:
        return parts.read_parts(self.parts, is_wanted)

    def begin(self, outline: Outline) -> None:
        """A study that does not extend the last one moves its files aside, not over them."""
        if manifest.exists(self._path) and not (
            self._last and outline.includes(self._last.outline)
        ):
            self._archive()
        self._outline = outline
        manifest.write(self._path, manifest.new(outline))
        self.parts.mkdir(exist_ok=True)
        self._clear_leftovers()
        self._write_recipe()
        _log.info(f"Results go to {self._path}")

    @contextmanager
    def keeping(self, *, traces_apart: bool) -> Iterator[Callable[[Runs], None]]:
        """Yields `keep(runs)`. However the block ends, all that it was given is then on disk."""
        batches = Batches(lambda runs: parts.write_parts(self.parts, runs))

        def keep(runs: Runs) -> None:
            for run in runs.values() if traces_apart else ():
                parts.file_trace(self.parts, run)
            batches.add(runs)

        try:
            yield keep
        finally:
            batches.flush()

    def export(self, results: Results) -> None:
        """A file that cannot be replaced, say while a spreadsheet has it open, stops no other."""
        if results.runs.empty:
            return
        writers: dict[str, Callable[[Any], object]] = {
            "runs.csv": lambda file: file.write(as_csv(results.runs)),
            "summary.csv": lambda file: file.write(as_csv(results.summary())),
            "curves.parquet": lambda file: file.write(parts.as_parquet(results.curves)),
            "regret.png": lambda file: file.write(_picture(results)),
        }
        if self._outline.study.get("trace"):
            writers["trace.parquet"] = functools.partial(write_trace, results._finished)
        refusals = []
        for name, write in writers.items():
            try:
                with parts.writing_whole(self._path / name) as file:
                    write(file)
            except OSError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]

    def _clear_leftovers(self) -> None:
        # Our own folders alone: one further down may be another study's, and in use.
        for name in (".", "parts", "plugins", "figures"):
            for leftover in (self._path / name).glob(f".*{UNFINISHED}"):
                with suppress(OSError):  # on Windows, a dying worker may still have it open
                    leftover.unlink()

    def _last_study(self) -> manifest.Manifest | None:
        """None if there was none, or if its manifest is damaged. Runs are found without one."""
        if not manifest.exists(self._path):
            if taken := [name for name in _EXPORTS if (self._path / name).exists()]:
                raise ValueError(
                    f"{self._path} holds a {taken[0]} that is not from a run; give another folder"
                )
            return None
        try:
            last = manifest.read(self._path)
        except manifest.Damaged:
            if not any(self.parts.glob("*.parquet")):
                raise
            _log.warning(f"{self._path / manifest.NAME} is damaged; the stored runs serve still.")
            return None
        if last.parts != manifest.OWN_PARTS:
            raise ValueError(f"{self._path} holds an earlier study's record; give another folder")
        return last

    def _archive(self) -> None:
        places = (self._path / "earlier" / str(number) for number in itertools.count(1))
        archive = next(place for place in places if not place.exists())
        archive.mkdir(parents=True)
        if self._last:
            manifest.write(archive, self._last._replace(parts=manifest.PARTS_OF_THE_FOLDER_ABOVE))
        damaged = () if self._last else (manifest.NAME, manifest.SPARE)
        for name in (*_EXPORTS, *damaged):
            if (self._path / name).exists():
                (self._path / name).rename(archive / name)
        _log.warning(f"The files of the folder's last study are now in {archive}.")

    def _write_recipe(self) -> None:
        """What it takes to repeat the study."""
        for name, source in self._outline.sources.items():
            (self._path / "plugins" / name).parent.mkdir(parents=True, exist_ok=True)
            self._write(f"plugins/{name}", source.encode())
        loads = (word for name in self._outline.loaded for word in ("--load", f"plugins/{name}"))
        command = shlex.join(["banditlab", "run", "study.toml", *loads])
        self._write("study.toml", f"# {command}\n{tomli_w.dumps(self._outline.study)}".encode())

    def _write(self, name: str, content: bytes) -> None:
        parts.write_whole(self._path / name, content)


def _picture(results: Results) -> bytes:
    from banditlab._results import plots  # slow to import, and `load` needs none of it

    canvas = plots.Canvas(results._finished, for_file=True)
    return plots.as_image(plots.draw_curves(canvas), "png")


def _versions(of_each_run: list[dict[str, str]]) -> dict[str, str]:
    names = dict.fromkeys(name for own in of_each_run for name in own)
    found = {name: {own[name] for own in of_each_run if name in own} for name in names}
    return {name: " and ".join(sorted(versions)) for name, versions in found.items()}
