"""The flags of `banditlab evaluate`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from banditlab._cli.flags import file_format

_PATH = click.Path(path_type=Path)


def _columns(name: str, purpose: str, metavar: str = "COLUMN", to: str = "") -> Callable[..., Any]:
    """A flag that may be repeated."""
    return click.option(name, *filter(None, [to]), multiple=True, metavar=metavar, help=purpose)


@click.command()
@click.argument("source", metavar="LOG", type=_PATH)
@click.option("--action", metavar="COLUMN", help="The arm taken.")
@click.option("--reward", metavar="COLUMN", help="Its reward.")
@click.option("--cost", metavar="COLUMN", help="Its cost, in place of --reward.")
@click.option("--propensity", metavar="COLUMN|uniform", help="The logger's chance of taking it.")
@click.option(
    "--reward-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="What a reward can be. The guaranteed interval needs it.",
)
@_columns("--agent", "An agent to train on some rows, and score on the rest.", "EXPR", "agents")
@_columns(
    "--policy",
    "A policy in the log: a column of its arms, or a pattern for its probabilities, as new_{arm}.",
    to="policies",
)
@_columns("--policy-file", "A policy's own table, with a column named after each arm.", "FILE")
@_columns("--policy-arm", "The policy that always plays this arm.", "LABEL")
@_columns("--policy-shares", "A policy's probabilities, as hat=0.3,shoe=0.7.", "SHARES")
@_columns("--policy-function", "A function of the log's columns, from a --load file.", "NAME")
@click.option("--baseline", metavar="LABEL", help="Whom to compare with.  [default: the log]")
@click.option("--oracle", metavar="EXPR", help="The reward model.  [default: Ridge]")
@click.option("--train", type=float, metavar="SHARE", help="Of the rows.  [default: 0.5]")
@click.option("--train-on", type=_PATH, metavar="LOG", help="Another log, for agents to learn.")
@click.option("--like", type=_PATH, metavar="LOG", help="Another log, whose encoding to use.")
@click.option("--level", type=float, default=0.95, show_default=True, help="Of the intervals.")
@click.option("--seed", type=int, default=0, metavar="N", help="For the agents and the oracle.")
@_columns("--arm", "An arm's label. List all, or none for those that occur.", "LABEL", "arms")
@click.option("--arm-features", type=_PATH, metavar="FILE", help="A table with a row for each arm.")
@_columns("--per-arm", "A feature with a column for each arm, as price_{arm}.", "PATTERN")
@click.option(
    "--available",
    metavar="COLUMN|PATTERN",
    help="A column of lists such as a|b, or one of 0 and 1 for each arm.",
)
@click.option("--missing-rewards", metavar="NUMBER|drop", help="What an empty reward stands for.")
@click.option("--time", metavar="COLUMN", help="What to order the rows by.")
@click.option("--time-format", metavar="FORMAT", help="Its spelling, as %d/%m/%Y.")
@click.option("--user", metavar="COLUMN", help="Whose rows belong together.")
@click.option("--weight", metavar="COLUMN", help="How many rows each stands for, in a sample.")
@_columns("--feature", "Context that was known before the action.", to="features")
@_columns("--drop", "Leave this column out.")
@_columns("--text", "Read this column as labels.")
@_columns("--numbers", "Read this column as numbers.")
@click.option("--raw", is_flag=True, help="Do not standardise the features or add an intercept.")
@file_format
@click.option("--out", type=_PATH, metavar="DIR", help="The folder.  [default: a new one in runs/]")
@_columns("--load", "A file of plug-ins to use in expressions.", "FILE.py")
def evaluate(**flags: Any) -> None:
    """Estimate what policies would earn, from a LOG of past decisions.

    It writes estimates.csv and estimates.png. Repeat a flag for more policies, arms or columns.

    \b
    banditlab evaluate clicks.csv --action item --reward click --propensity p \\
        --reward-range 0 1 --agent linucb --policy "new_{arm}"
    """
    from banditlab._cli.offline import run_evaluation

    try:
        run_evaluation({name: value for name, value in flags.items() if value not in (None, ())})
    except ValueError as error:
        if named := re.search(r"(?:pass|see|needs|give) (\w+)=", str(error)):
            flag = {"features": "feature", "arms": "arm"}.get(named[1], named[1].replace("_", "-"))
            raise ValueError(f"{error} (here, {named[1]}= is --{flag})") from error
        raise
