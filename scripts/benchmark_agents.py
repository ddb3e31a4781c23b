"""What a round of each agent costs, as a multiple of LinUCB's, on one core, in one run.

It is the agent's own time, without drawing the rounds. Every figure is the median over several
passes, in each of which all agents take turns on the same rounds.
"""

import platform
from typing import Any

import click
import pandas as pd

import banditlab as bl

UNIT = "LinUCB()"
LINEAR = [
    *(UNIT, "Uniform()", "FixedArm()", "Greedy()", "EpsilonGreedy()", "SquareCB()", "Thompson()"),
    *("OFUL()", "OFULf()", "OFUL(radius='tight')", "OFUL(radius='mixture')"),
    *("OFUL(switch_after=1)", "Guarded()", "RandUCB()", "LinIMED()", "IDS()"),
    *("IDS(gap='difference')", "LinMED()", "PhasedElimination()", "LinGapE()"),
]
LOGISTIC = [
    *(UNIT, "Greedy(Logistic())", "LinUCB(Logistic())", "Thompson(Logistic())"),
    *("Thompson(Logistic(exact=True))", "OFUL(Logistic())", "OFUL(Logistic(), radius='ofuglb')"),
]
# With fresh arms these go over the whole history in every round, so they get a short run.
GROWING = LOGISTIC[-3:]


def costs(env: Any, names: list[str], passes: int) -> pd.DataFrame:
    """µs a round: a row for each pass, a column for each agent."""
    agents = {name: bl.parse(name) for name in names}
    summaries = (bl.compare(env, agents, seeds=[seed]).summary() for seed in range(passes))
    return pd.DataFrame(
        [one.set_index("agent")["microseconds_per_round"] for one in summaries]
    ).reset_index(drop=True)


def column(
    fixed_arms: bool, rounds: int, passes: int, **shape: Any
) -> tuple["pd.Series[float]", float]:
    """The ratios, and LinUCB's µs a round."""

    def env(horizon: int, **settings: Any) -> Any:
        return bl.Linear(horizon=horizon, fixed_arms=fixed_arms, noise_std=0.5, **shape, **settings)

    names = [n for n in LINEAR if fixed_arms or not getattr(bl.parse(n), "needs_fixed_arms", False)]
    clicks = {"link": "logistic", "theta_norm": 3}
    tables = [
        costs(env(rounds), names, passes),
        costs(env(rounds, **clicks), [n for n in LOGISTIC if n not in GROWING], passes),
    ]
    unit = tables[0][UNIT].median()
    ratios = [table.div(table[UNIT], axis=0).median() for table in tables]
    ratios.append(costs(env(max(rounds // 50, 1), **clicks), GROWING, passes).median() / unit)
    return pd.concat(ratios).groupby(level=0, sort=False).first(), unit


@click.command(help=__doc__)
@click.option("--dim", default=10, show_default=True, type=click.IntRange(1))
@click.option("--n-arms", default=10, show_default=True, type=click.IntRange(1))
@click.option("--rounds", default=20_000, show_default=True, type=click.IntRange(1))
@click.option("--passes", default=5, show_default=True, type=click.IntRange(1))
def main(dim: int, n_arms: int, rounds: int, passes: int) -> None:
    fresh, fixed = (column(kind, rounds, passes, dim=dim, n_arms=n_arms) for kind in (False, True))
    click.echo(f"d = {dim}, K = {n_arms}, {rounds:,} rounds, {platform.machine()}")
    click.echo(f"{UNIT}: {fresh[1]:.2f} µs a round with fresh arms, {fixed[1]:.2f} with fixed")
    click.echo(f"The last {len(GROWING)} rows are over {max(rounds // 50, 1):,} rounds.\n")
    click.echo("| Agent | Fresh arms | Fixed arms |\n|---|--:|--:|")
    for name in fixed[0].index:
        ratios = (ratio.get(name) for ratio, _ in (fresh, fixed))
        cells = ("" if r is None else f"{r:,.{0 if r >= 20 else 1}f}" for r in ratios)
        click.echo(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
