"""One self-contained HTML page, with its figures and its table as files of their own."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from importlib import resources
from pathlib import Path

import jinja2
import tomli_w
from matplotlib.figure import Figure

from banditlab._results import text
from banditlab._results.folder import Folder
from banditlab._results.outline import find_label
from banditlab._results.parts import write_whole
from banditlab._results.plots import Canvas, as_image, draw_curves, draw_spread, draw_sweep
from banditlab._results.results import Results


def write_report(path: Path, *, baseline: str | None, formats: tuple[str, ...]) -> Path:
    folder = Folder(path)
    results = folder.results()
    outline = results._outline
    if results.runs.empty:
        raise ValueError(f"no run in {path} has finished; run its study first")
    labels = list(results.runs[outline.role].unique())
    baseline = find_label(baseline or labels[0], labels)
    summary, versus = text.summary_table(results), text.versus_table(results, baseline)
    markdown, latex = text.as_markdown(summary), text.as_latex(summary)
    write_whole(path / "summary.md", markdown.encode())
    write_whole(path / "summary.tex", latex.encode())
    (path / "figures").mkdir(exist_ok=True)
    figures = []
    for name, caption, figure in _figures(results):
        images = {kind: as_image(figure, kind) for kind in {"png", *formats}}
        for kind in formats:
            write_whole(path / "figures" / f"{name}.{kind}", images[kind])
        figures.append((caption, base64.b64encode(images["png"]).decode()))
    planned = Counter(cell.learner for cell in outline.cells for _ in outline.seeds)
    template = (resources.files(__package__) / "report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        name=path.resolve().name,
        role=outline.role,
        lacking=planned - Counter(results.runs[outline.role]),
        summary=summary,
        baseline=baseline,
        versus=versus,
        figures=figures,
        sources={
            "Markdown": markdown,
            "LaTeX": latex,
            "The study file": tomli_w.dumps(outline.study),
        },
        packages=folder.recorded_packages(),
    )
    write_whole(path / "report.html", page.encode())
    return path / "report.html"


def _figures(results: Results) -> Iterator[tuple[str, str, Figure]]:
    canvas, has_bounds = partial(Canvas, results, for_file=True), bool(results._bound_names())
    yield "curves", "Means over seeds, with 95% bands.", draw_curves(canvas())
    caption = "The same on logarithmic axes, which leave out values of 0 or less."
    yield "curves-log", caption, draw_curves(canvas(), log=True)
    if has_bounds:
        caption = "Each theorem whose assumptions the runs meet, over the measured mean."
        yield "bounds", caption, draw_curves(canvas(), log=True, bounds=True)
    for name in results._outline.swept:
        stem, caption = "sweep-" + re.sub(r"\W", "_", name), f"The final mean against {name}"
        yield stem, f"{caption}, with 95% intervals.", draw_sweep(canvas(), name)
        if has_bounds:
            figure = draw_sweep(canvas(), name, bounds=True)
            yield f"{stem}-bounds", f"{caption}, with the bounds.", figure
    if len(results._outline.seeds) > 1:
        yield "spread", "Every seed's final figure, over its quartiles.", draw_spread(canvas())
