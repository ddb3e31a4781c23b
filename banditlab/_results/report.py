"""One self-contained HTML page, with its figures and its table as files of their own."""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import tomli_w
from matplotlib.figure import Figure

from banditlab._results import comparisons, markup, metrics, names, sweeps, text, tuning
from banditlab._results.answer import answer
from banditlab._results.finished import Finished
from banditlab._results.folder import Folder
from banditlab._results.outline import find_label
from banditlab._results.parts import write_whole
from banditlab._results.plots import Canvas, as_image, draw_curves, draw_spread, draw_sweep
from banditlab._results.table import Table, pivot

_PIXELS_AN_INCH = 150  # on the page, where a paper's lettering would be small
_MOST_COLUMNS = 8


class Picture(NamedTuple):
    caption: str
    png: str
    pixels: int


def write_report(
    path: Path,
    *,
    baseline: str | None,
    formats: tuple[str, ...],
    lower_is_better: Mapping[str, bool],
    metric: str | None = None,
    tune_on: int | list[int] | None = None,
    width: float | None = None,
    math: bool = False,
) -> Path:
    folder = Folder(path)
    study = folder.results()._finished
    if study.runs.empty:
        raise ValueError(f"no run in {path} has finished; run its study first")
    finished = study
    if tune_on is not None:
        outline, tuned_by = tuning.tune(study, tune_on, metric, lower_is_better)
        finished = Finished(outline, study.stored, tuned_by)
    outline, table = finished.outline, _main_table(finished, metric, lower_is_better)
    labels = list(finished.runs[outline.role].unique())
    baseline = find_label(baseline or labels[0], labels)
    summary = text.summary_table(finished)
    labelled = summary.set_index(list(summary.columns[:2]))
    files = {
        "summary.md": markup.as_markdown(labelled, math=math).encode(),
        "summary.tex": markup.as_latex(labelled, math=math).encode(),
    }
    canvas, pictures = partial(Canvas, finished, width=width, math=math, for_file=True), {}
    for name, caption, figure in _figures(finished, canvas, metric):
        images = {kind: as_image(figure, kind) for kind in {"png", *formats}}
        files |= {f"figures/{name}.{kind}": images[kind] for kind in formats}
        pixels = round(_PIXELS_AN_INCH * figure.get_figwidth())
        pictures[name] = Picture(caption, base64.b64encode(images["png"]).decode(), pixels)
    measures = comparisons.finals(finished, metric, None)["metric"].unique()
    planned = Counter(cell.learner for cell in study.outline.cells for _ in study.outline.seeds)
    template = (resources.files(__package__) / "report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        name=path.resolve().name,
        role=outline.role,
        legible=finished.legible | study.legible,
        seeds=len(outline.seeds),
        lacking=planned - Counter(study.runs[outline.role]),
        answer=answer(finished, metric, lower_is_better),
        tuning=finished.tuning,
        untuned=any(
            len(family) > 1 for family in names.families(outline.cells, "learner").values()
        ),
        lead=pictures.pop(_lead(finished, pictures)),
        table=table,
        measures=" or ".join(map(metrics.in_a_sentence, measures)),
        summary=summary,
        baseline=baseline,
        versus=text.versus_table(finished, baseline, metric, lower_is_better),
        pictures=pictures.values(),
        sources={
            "The table as Markdown": table.written("markdown", math=math),
            "The table as LaTeX": table.written("latex", math=math),
            "The study file": tomli_w.dumps(outline.study),
        },
        packages=folder.packages,
    )
    (path / "figures").mkdir(exist_ok=True)
    for name, content in (files | {"report.html": page.encode()}).items():
        write_whole(path / name, content)
    return path / "report.html"


def _main_table(
    finished: Finished, metric: str | None, lower_is_better: Mapping[str, bool]
) -> Table:
    """Learners against environments, which a swept value heads if it can."""
    families = names.families(finished.outline.cells, "env")
    swept = names.telling_apart(next(iter(families.values()))) if len(families) == 1 else []
    envs, role = swept or ["env"], finished.outline.role
    count = finished.runs["env"].nunique()
    is_a_race = finished.metric(metric) == "rounds" and "correct" in finished.runs
    shown = ["rounds", "correct"] if is_a_race else metric
    if count > _MOST_COLUMNS and count > finished.runs[role].nunique():
        return pivot(finished, envs, role, shown, lower_is_better=lower_is_better)
    return pivot(
        finished, role, envs if count > 1 else None, shown, lower_is_better=lower_is_better
    )


def _lead(finished: Finished, drawn: Collection[str]) -> str:
    """The figure against the argument with the most values, or else the curves."""
    counts = finished.runs[finished.swept].nunique()
    if not counts.max() > 2:
        return "curves"
    stem, values = _stem(name := str(counts.idxmax()), "sweep"), finished.runs[name].dropna()
    if f"{stem}-log" in drawn and values.min() > 0:
        steps = np.diff(np.log(np.unique(values[np.isfinite(values)])))
        return f"{stem}-log" if len(steps) > 2 and np.allclose(steps, steps[0]) else stem
    return stem


def _may_follow_a_power_law(finished: Finished, name: str, metric: str | None) -> bool:
    """For an argument of the environment, such as d. An agent's has a best value instead."""
    runs = sweeps.along(finished, name, metric)[0]
    is_the_environments = (finished.runs.groupby("env")[name].nunique() <= 1).all()
    if not (is_the_environments and sweeps.is_numeric(runs["x"])):
        return False
    return bool((sweeps.slopes(runs, name)["points"] > 2).any())


def _stem(name: str, kind: str) -> str:
    """A name that is no plain word gets a digest, so that two never share a file."""
    plain = re.sub(r"\W", "_", name)[:40]
    return f"{kind}-{plain}" + f"-{zlib.crc32(name.encode()):08x}" * (plain != name)


def _figures(
    finished: Finished, canvas: Callable[[], Canvas], metric: str | None
) -> Iterator[tuple[str, str, Figure]]:
    curves: Any = partial(draw_curves, metric=metric, most_metrics=1)
    yield "curves", "Means over seeds, with 95% bands.", curves(canvas())
    caption = "Means on logarithmic axes, which leave out values of 0 or less."
    yield "curves-log", caption, curves(canvas(), log=True)
    for other in finished.known_metrics():
        if other not in (finished.metric(metric), "reward", "loss"):
            caption = f"The mean {metrics.in_a_sentence(other)}, with 95% bands."
            yield _stem(other, "curves"), caption, draw_curves(canvas(), other)
    if finished.bound_names:
        caption = "Each theorem whose assumptions the runs meet, over the measured mean."
        yield "bounds", caption, draw_curves(canvas(), log=True, bounds=True)
    for name in finished.swept:
        if finished.runs[name].isna().all():
            continue
        stem, caption = _stem(name, "sweep"), f"The final mean against {name}"
        yield stem, f"{caption}, with 95% intervals.", draw_sweep(canvas(), name, metric)
        if _may_follow_a_power_law(finished, name, metric):
            figure = draw_sweep(canvas(), name, metric, log=True)
            yield f"{stem}-log", f"{caption}, on logarithmic axes, with the slopes.", figure
        if finished.bound_names:
            figure = draw_sweep(canvas(), name, bounds=True)
            yield f"{stem}-bounds", f"{caption}, with the bounds.", figure
    if len(finished.outline.seeds) > 1:
        caption = "Every seed's final figure, over its quartiles."
        yield "spread", caption, draw_spread(canvas(), metric)
