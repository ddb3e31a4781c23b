"""What the commands print."""

import inspect
import re
import shutil
import sys
import textwrap
from typing import Any

import click
import pandas as pd
from rich.cells import cell_len, set_cell_size

from banditlab._core.component import parameters, spell
from banditlab._plugins.registry import FUNCTIONS, PLUGINS, built_ins
from banditlab._results import text
from banditlab._results.answer import caveats, single_arms
from banditlab._results.finished import Finished


def printable(label: str) -> str:
    """A control character would move the cursor, and could overwrite a figure."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], label)


def show_results(finished: Finished, baseline: str, lower_is_better: dict[str, bool]) -> None:
    if finished.runs.empty:
        return
    seeds = len(finished.outline.seeds)
    can_compare = seeds > 1 and baseline in set(finished.runs[finished.outline.role])
    versus = text.versus_table(finished, baseline, None, lower_is_better) if can_compare else None
    for env, rows in text.summary_table(finished).groupby("Environment", sort=False):
        click.secho(f"\n{printable(str(env))}", bold=True)
        audit = [name for name in text.AUDIT_TITLES if name in rows]
        show_table(rows.drop(columns=["Environment", *audit]))
        if audit and len(audited := rows[rows[audit[0]] != ""]):
            click.echo("\nRuns whose intervals all held")
            show_table(audited[[rows.columns[1], *audit]])
        if versus is not None:
            for measure, own in versus[versus["Environment"] == env].groupby("Measure", sort=False):
                heading = f"{measure} against {finished.legible[baseline]}, paired by seed"
                click.echo("\n" + printable(heading))
                show_table(own.drop(columns=["Environment", "Measure"]))
    for sentence in [*single_arms(finished), *caveats(finished)]:
        click.echo(f"\n{printable(sentence)}")
    if seeds > 1:
        click.echo("\n± is the half-width of a 95% interval over seeds.")


def show_table(table: pd.DataFrame) -> None:
    """A label too long for the terminal gets a line of its own: cutting one could misstate it."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    rows = [list(map(printable, row)) for row in rows]
    label_width, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths)
        label_width = max(0, min(label_width, room))
    for place, (label, *cells) in enumerate(rows):
        if cell_len(label) > label_width:
            click.echo(label)
            label = ""
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        click.secho(set_cell_size(label, label_width) + figures, underline=place == 0)


def show_components() -> None:
    groups: dict[str, list[Any]] = {**built_ins()}
    groups["plug-ins"] = [*PLUGINS.values(), *FUNCTIONS.values()]
    for title, classes in groups.items():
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
            click.echo(textwrap.fill(call, 79, initial_indent="  ", subsequent_indent="    "))
            purpose = (inspect.getdoc(cls) or "").partition("\n")[0]
            click.secho(textwrap.indent(textwrap.fill(purpose, 73), " " * 6) + "\n", dim=True)
    click.echo("Any argument may be sweep(a, b, ...). In Python, see help(banditlab.NAME).")
