"""The results of a study."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from banditlab._results import comparisons, sweeps, tuning
from banditlab._results.directions import LowerIsBetter
from banditlab._results.finished import Finished, Tuning
from banditlab._results.outline import Outline, Runs
from banditlab._results.table import Names, pivot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Band = str | tuple[float, float] | None


class Results:
    """Tables and plots of finished runs, in the order in which things were given.

    After `regress`, the `agent` column is called `oracle`. A figure that cannot be known, such as
    regret without true means, is empty.
    """

    def __init__(self, outline: Outline, runs: Runs, tuned_by: Tuning | None = None) -> None:
        self._outline, self._finished = outline, Finished(outline, runs, tuned_by)

    def __repr__(self) -> str:
        planned = len(self._outline.cells) * len(self._outline.seeds)
        finished = len(self._finished.found)
        return f"<Results of {finished:,} of {planned:,} runs; try .summary() or .plot()>"

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each environment, agent and seed, with the totals at the end."""
        return self._finished.runs

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each run and checkpoint, with the totals so far and any bound on them."""
        return self._finished.curves

    @property
    def trace(self) -> pd.DataFrame:
        """A row for each run and round. Only a study run with `trace=True` has it."""
        return self._finished.trace

    def summary(self) -> pd.DataFrame:
        """A row for each environment and agent: means, 95% intervals, quartiles and time.

        The time is the agent's own, without drawing the rounds. An audit adds the share of covered
        runs with its interval, the promised share, and the most of its width that any run used.
        Best-arm identification adds the rounds taken, the share that stopped, and the error rate.
        A table adds what always playing its best arm would have earned.
        """
        return self._finished.summary.copy()

    def versus(
        self, baseline: Any, *, metric: str | None = None, lower_is_better: LowerIsBetter = None
    ) -> pd.DataFrame:
        """Each agent less a baseline, paired seed by seed.

        `difference` has its 95% interval, `won` is the share of seeds on which the agent did
        strictly better, and `verdict` is "better", "worse" or, if the interval holds 0, "cannot
        tell". Intervals are not corrected for making several comparisons.

        Args:
            baseline: An agent of the study, or its label.
            metric: By default the first of pseudo-regret, regret and reward that is known.
            lower_is_better: True or False for `metric`, or a dict of them by name. A built-in
                metric knows its direction. Any other has none until it is given: `won` is then
                empty, and the verdict says "lower" or "higher".
        """
        return comparisons.versus(self._finished, baseline, metric, lower_is_better)

    def table(
        self,
        rows: Names = None,
        *,
        columns: Names = None,
        metric: Names = None,
        bold: Literal["best"] | None = "best",
        agents: Any = None,
        format: Literal["markdown", "latex"] | None = None,
        math: bool = False,
        lower_is_better: LowerIsBetter = None,
    ) -> Any:
        """Final means ± the half-widths of their 95% intervals, as a DataFrame of text.

        Args:
            rows: "agent", "env", "metric" or a swept argument's name, or a list of them. Any of
                the first three that it takes to tell figures apart is added.
            columns: The same.
            metric: One or several. By default as in `versus`.
            bold: "best" marks each environment's best mean, and every mean that a paired test
                cannot tell from it. A DataFrame has the mark as `**...**`.
            agents: Only these, in this order. As in `compare`, `{label: agent}` renames.
            format: "markdown" or "latex", to get text instead. LaTeX needs booktabs.
            math: Leave what stands between dollar signs in a label as mathematics.
            lower_is_better: As in `versus`. A metric with no direction has no bold. Of several
                metrics, one True or False speaks only of those that have none.
        """
        shown = self._finished.only(agents)
        table = pivot(shown, rows, columns, metric, bold=bold, lower_is_better=lower_is_better)
        return table.written(format, math=math)

    def tuned(
        self,
        on: int | Iterable[int] | None = None,
        *,
        metric: str | None = None,
        lower_is_better: LowerIsBetter = None,
    ) -> "Results":
        """Each swept agent at each environment's best setting, on seeds that did not choose it.

        The swept arguments' columns hold the choices. Other agents stay, on the same seeds.

        Args:
            on: The seeds to choose on: the first so many, or a list. By default the first half.
            metric: What to choose by. By default as in `versus`.
            lower_is_better: As in `versus`. A metric of your own needs it.
        """
        outline, tuned_by = tuning.tune(self._finished, on, metric, lower_is_better)
        return Results(outline, self._finished.stored, tuned_by)

    def slopes(self, name: str, *, metric: str | None = None) -> pd.DataFrame:
        """The exponent of a power law in a swept argument, for each line of `plot_sweep`.

        `slope` is the least-squares slope of ln(mean) on ln(value), over the `points` where both
        are positive and finite. Its 95% interval allows for the seeds, not for a curve that is no
        power law.
        """
        runs, measure = sweeps.along(self._finished, name, metric)
        table = sweeps.slopes(runs, name).rename(columns={"learner": self._outline.role})
        table.insert(2, "metric", measure)
        return table

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        metric: str | None = None,
        env: str | None = None,
        log: bool = False,
        bounds: bool = False,
        agents: Any = None,
        title: str | None = None,
        band: Band = "interval",
        width: float | None = None,
        math: bool = False,
    ) -> Any:
        """Mean curves with bands, for each environment. Returns the figure, or `ax`.

        Args:
            ax: Draw one metric of one environment here.
            metric: By default both kinds of regret, side by side.
            env: Draw only the environment with this label.
            log: Make both axes logarithmic. A curve has a gap where its mean is not positive.
            bounds: Draw each theorem that covers a run over its curve.
            agents: Only these, in this order. As in `compare`, `{label: agent}` renames.
            title: In place of the environment's label; "" for none.
            band: "interval" (95%), "se" (one standard error), "quantiles" (the quartiles of the
                seeds), two other quantiles such as (0.1, 0.9), or None.
            width: In inches. By default a paper's column for one panel, and two for more.
            math: Read what stands between dollar signs, in labels and the title, as mathematics.
        """
        from banditlab._results import plots

        canvas = plots.Canvas(
            self._finished, ax, agents=agents, title=title, width=width, math=math
        )
        return plots.draw_curves(canvas, metric, env, log=log, bounds=bounds, band=band)

    def plot_sweep(
        self,
        name: str,
        *,
        ax: "Axes | None" = None,
        metric: str | None = None,
        env: str | None = None,
        log: bool | Literal["x", "y"] | None = None,
        bounds: bool = False,
        agents: Any = None,
        title: str | None = None,
        band: Band = "interval",
        width: float | None = None,
        math: bool = False,
    ) -> Any:
        """The final regret against a swept argument. An agent without it is a level line.

        `log` is "x", "y", False, or True for both axes, which also puts the `slopes` in the
        legend. By default an axis is logarithmic if its values span a wide range. Infinity, and
        0 on a logarithmic axis, get a place of their own. The other arguments are those of `plot`.
        """
        from banditlab._results import plots

        canvas = plots.Canvas(
            self._finished, ax, agents=agents, title=title, width=width, math=math
        )
        return plots.draw_sweep(canvas, name, metric, env, log=log, bounds=bounds, band=band)

    def plot_tradeoff(
        self,
        x: str,
        y: str,
        *,
        along: str | None = None,
        ax: "Axes | None" = None,
        env: str | None = None,
        log: bool | Literal["x", "y"] | None = None,
        agents: Any = None,
        title: str | None = None,
        band: Band = "interval",
        width: float | None = None,
        math: bool = False,
    ) -> Any:
        """The final mean of the metric `y` against that of `x`, with a line for each sweep.

        A line follows its agent's swept argument, and an agent with none is one point. If no agent
        is swept, it follows the environment's, or the delay or batch. Of several it takes the one
        with the most values, unless `along` names one. The other arguments are as in `plot_sweep`.
        """
        from banditlab._results import plots

        canvas = plots.Canvas(
            self._finished, ax, agents=agents, title=title, width=width, math=math
        )
        return plots.draw_tradeoff(canvas, x, y, env, along=along, log=log, band=band)

    def plot_spread(
        self,
        ax: "Axes | None" = None,
        *,
        metric: str | None = None,
        env: str | None = None,
        agents: Any = None,
        title: str | None = None,
        width: float | None = None,
        math: bool = False,
    ) -> Any:
        """The final regret of every seed, over its quartiles. The arguments are those of `plot`."""
        from banditlab._results import plots

        canvas = plots.Canvas(
            self._finished, ax, agents=agents, title=title, width=width, math=math
        )
        return plots.draw_spread(canvas, metric, env)
