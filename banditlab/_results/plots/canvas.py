"""What all figures share: whom they show, their size, their grid of panels and their titles."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from banditlab._core.validate import flag, number, one_of
from banditlab._results import names, selection
from banditlab._results.finished import Finished
from banditlab._results.plots import legends
from banditlab._results.plots.lettering import Lettering
from banditlab._results.plots.looks import COLOURS, Look, looks
from banditlab._results.plots.saving import embed_truetype
from banditlab._results.plots.theme import COLUMN, PAGE, POINTS, THEME
from banditlab._results.rounding import each_rounded, rounded

MOST_ENVIRONMENTS = 12


class Canvas:
    """One drawing of some results, on the user's axes or on a new figure."""

    def __init__(
        self,
        finished: Finished,
        ax: Axes | None = None,
        *,
        agents: Any = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
        for_file: bool = False,
    ) -> None:
        self.finished = finished.only(agents)
        self.runs, self.outline = self.finished.runs, self.finished.outline
        if self.runs.empty:
            raise ValueError("no run has finished, so there is nothing to draw")
        if ax is not None and width is not None:
            raise ValueError("your axes have a width already; give ax or width, not both")
        if not isinstance(title, str | None):
            raise ValueError(f'title must be text, or "" for none, not {title!r}')
        self.ax, self._title, self._study = ax, title, finished
        self._width = None if width is None else number("width", width, at_least=2, at_most=40)
        self.learners = list(self.runs[self.outline.role].unique())
        self.looks = self._looks(finished, agents)
        size = POINTS if ax is None else FontProperties(size="small").get_size_in_points()
        self.lettering = Lettering(size, flag("math", math))
        self.legend: dict[str, Any] = {}
        self.drawn: Any = ax  # or the figure, once there is one
        self.room = 0.0  # each panel's width in points, with its labels
        self._new_figure: Any = Figure if for_file else plt.figure  # a file needs no window

    def envs(self, env: str | None) -> list[str]:
        labels = list(self.runs["env"].unique())
        if env is not None:
            return [one_of("environment", env, labels)]
        if self.ax is not None and len(labels) > 1:
            raise ValueError(f"one axes holds one environment; choose it, as in env={labels[0]!r}")
        return labels

    def legible(self, labels: Collection[str]) -> list[str]:
        """Rounded, but not so far as to pass for another of the study's, drawn or not."""
        short = rounded([*labels, *self._study.legible])
        return [short[label] for label in labels]

    @contextmanager
    def panels(
        self,
        envs: Sequence[str],
        each: int = 1,
        height: float | None = None,
        narrowest: float = 2.1,
    ) -> Iterator[list[tuple[str, Sequence[Axes]]]]:
        """Each environment with its panels. The legend is made last, so drawing may add to it."""
        heading, titles = self._titles(envs)
        if self.ax is not None:
            figure: Any = self.ax.get_figure(root=True)
            embed_truetype(figure)
            self.room = 72 * self.ax.bbox.width / figure.dpi
            yield [(envs[0], [self.ax])]
            if heading and (self._title or not self.ax.get_title()):
                self._entitle(self.ax, heading, self.room)
            if self.legend:
                legends.clear_of_data(self.ax, self._entries(), self.lettering)
            return
        shown = envs[:MOST_ENVIRONMENTS]
        with mpl.rc_context(THEME):
            panels = self._grid(len(shown) * each, each, height, narrowest)
            yield [(env, panels[each * n : each * (n + 1)]) for n, env in enumerate(shown)]
            if len(panels) == 1:
                heading, titles = "", [heading]
            for place, panel in enumerate(panels):
                if title := titles[place // each]:
                    self._entitle(panel, title, self.room - _margin(panel))
            if heading:
                text = self.lettering.fitted(heading, 72 * self.drawn.get_figwidth() - 10)
                self.drawn.suptitle(text, fontsize=POINTS)
            if self.legend:
                legends.below(self.drawn, self._entries(), self.lettering)

    def _entries(self) -> dict[str, Any]:
        return dict(zip(self.legible(self.legend), self.legend.values(), strict=True))

    def _grid(self, count: int, each: int, height: float | None, narrowest: float) -> list[Axes]:
        width = self._width or (COLUMN if count == 1 else PAGE)
        wanted = 2 if each == 2 or count == 4 else count
        across = max(1, min(wanted, int(width / narrowest)))
        down = -(-count // across)
        self.room = 72 * width / across
        size = width, down * (height or min(0.5 + 0.55 * width / across, 3.4))
        self.drawn = self._new_figure(figsize=size, dpi=200, layout="constrained")
        embed_truetype(self.drawn)
        grid = self.drawn.add_gridspec(down, across)
        panels = [self.drawn.add_subplot(grid[place]) for place in range(count)]
        for panel in panels:
            panel.tick_params(which="both", labelsize=POINTS - 1, length=0, pad=3)
        return panels

    def _titles(self, envs: Sequence[str]) -> tuple[str, list[str]]:
        """The figure's heading, and each environment's title. What a sweep shares is said once."""
        heading, titles = "", [env + self.outline.timing for env in self.legible(envs)]
        if len(envs) == 1:
            heading, titles = titles[0], [""]
        for family, members in names.families(self.outline.cells, "env").items():
            if len(envs) > 1 and all(env in members for env in envs):
                swept = names.telling_apart(members)
                own = [names.listed({key: members[env].get(key) for key in swept}) for env in envs]
                if len(set(own)) == len(own):
                    (shared,) = self.legible([names.fill(family, {})])
                    heading, titles = shared + self.outline.timing, each_rounded(own)
        heading = heading if self._title is None else self._title
        if len(envs) > MOST_ENVIRONMENTS:
            heading += f" (the first {MOST_ENVIRONMENTS} of {len(envs):,}; choose with env=)"
        return heading.strip(), titles

    def _entitle(self, panel: Axes, title: str, room: float) -> None:
        panel.set_title(self.lettering.fitted(title, room), fontsize=self.lettering.size)

    def _looks(self, study: Finished, agents: Any) -> dict[str, Look]:
        """An agent keeps its look from figure to figure, while there are colours for all."""
        in_study = looks(names.families(study.outline.cells, "learner").values())
        if agents is None:
            return in_study
        if len(in_study) > len(COLOURS):
            return looks(names.families(self.outline.cells, "learner").values())
        chosen = selection.chosen(study.outline, agents)
        return {label: in_study[old] for old, (label, _) in chosen.items()}


def _margin(panel: Axes) -> float:
    """The points that the labels on its left take. A title is centred on what remains."""
    box: Any = panel.yaxis.get_tightbbox()
    return float(72 * box.width / panel.figure.dpi + 12)
