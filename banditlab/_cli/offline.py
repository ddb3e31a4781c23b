"""Work on logs, from the flags to the printed tables."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from banditlab._cli.display import printable, show_table
from banditlab._cli.folders import new_folder
from banditlab._logs.coverage import measure_coverage
from banditlab._logs.coverage_table import coverage_text, write_coverage
from banditlab._logs.estimates import estimate_tables, percent, write_estimates
from banditlab._logs.evaluate import evaluate
from banditlab._logs.log import Log
from banditlab._plugins.expression import parse
from banditlab._plugins.files import load_plugins
from banditlab._results.rounding import rounded


def run_evaluation(flags: dict[str, Any]) -> None:
    for path in flags.pop("load", ()):
        load_plugins(Path(path))
    policies = [*map(parse, flags.pop("agents", ())), *map(Path, flags.pop("policy_file", ()))]
    if not policies and "policies" not in flags:
        raise ValueError("there is nothing to score; give --agent, --policy or --policy-file")
    names = ("oracle", "train", "baseline", "level", "seed")
    options, out = (
        {name: flags.pop(name) for name in names if name in flags},
        flags.pop("out", None),
    )
    with suppress(KeyError, ValueError):
        flags["missing_rewards"] = float(flags["missing_rewards"])
    log = Log(standardise=not flags.pop("raw"), **flags)
    click.echo(log._outline, err=True)
    table = evaluate(log, policies, **options)
    for title, rows in estimate_tables(table).items():
        click.secho(f"\n{printable(title)}", bold=True)
        show_table(rows)
    wanting = "" if log.reward_range else "; for a guaranteed one, give --reward-range"
    click.echo(f"\n± is the half-width of an approximate {percent(table)} interval{wanting}.")
    write_estimates(out := out or new_folder(), table)
    click.echo(f"Wrote {out / 'estimates.csv'} and {out / 'estimates.png'}", err=True)


def run_coverage(study: dict[str, Any], out: Path | None, jobs: int) -> None:
    table = measure_coverage(study, jobs)
    legible = rounded([*table["env"], *table["policy"]])
    for (env, policy), rows in table.groupby(["env", "policy"], sort=False):
        heading = f"{legible[str(policy)]} on {legible[str(env)]}"
        click.secho(f"\n{printable(heading)}", bold=True)
        show_table(coverage_text(rows))
    click.echo(
        f"\nThe share of {table['logs'].iloc[0]:,} logs on which each 95% interval held the truth "
        "(and its median width)."
    )
    write_coverage(out := out or new_folder(), table)
    click.echo(f"Wrote {out / 'coverage.csv'} and its figure", err=True)
