"""What the commands print."""

import inspect
import textwrap

import click
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from banditlab._component import parameters, spell
from banditlab._expression import BUILT_IN, PLUGINS
from banditlab._results import text
from banditlab._results.results import Results


def show_results(results: Results, baseline: str) -> None:
    if results.runs.empty:
        return
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a row a line, for grep
    can_compare = (
        baseline in set(results.runs[results._outline.role]) and len(results._outline.seeds) > 1
    )
    versus = text.versus_table(results, baseline) if can_compare else None
    for env, rows in text.summary_table(results).groupby("Environment", sort=False):
        console.print(f"\n{env}", style="bold")
        console.print(_table(rows))
        if versus is not None and len(own := versus[versus["Environment"] == env]):
            console.print(f"\n{own['Measure'].iloc[0]} against {baseline}, paired by seed")
            console.print(_table(own.drop(columns="Measure")))
    if len(results._outline.seeds) > 1:
        console.print("\n± is the half-width of a 95% interval over seeds.")


def _table(rows: pd.DataFrame) -> Table:
    label, *figures = rows.columns[1:]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(label, overflow="fold", min_width=12)
    for name in figures:
        table.add_column(
            name, justify="right", overflow="fold", min_width=rows[name].str.len().max()
        )
    for row in rows.to_numpy():
        table.add_row(*row[1:])
    return table


def show_components() -> None:
    groups = {
        title: [getattr(package, name) for name in names]
        for title, (package, names) in BUILT_IN.items()
    }
    for title, classes in (groups | {"plug-ins": list(PLUGINS.values())}).items():
        if classes:
            click.secho(f"{title.capitalize()}\n", bold=True)
        for cls in classes:
            words = [
                name
                if parameter.default is parameter.empty
                else f"{name}={spell(parameter.default)}"
                for name, parameter in parameters(cls).items()
                if name != "render_mode"
            ]
            call = f"{cls.__name__}({', '.join(words)})"
            click.echo(textwrap.fill(call, 96, initial_indent="  ", subsequent_indent="    "))
            click.secho(f"      {(inspect.getdoc(cls) or '').partition(chr(10))[0]}\n", dim=True)
    click.echo(
        "Any argument may be sweep(a, b, ...). For the details: help(banditlab.NAME) in Python."
    )
