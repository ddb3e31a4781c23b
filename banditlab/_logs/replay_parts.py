"""How many rounds a log can yield, and which of its rows each seed replays.

A row is accepted with probability c, so m rows yield Binomial(m, c) rounds.
"""

import bisect
import functools
import logging
from collections.abc import Sequence

import numpy as np

from banditlab._core.remarks import warn
from banditlab._core.validate import Ints
from banditlab._logs.rows import PROPENSITY_ROUNDING, LoggedRows

_RISK = 1e-6  # that a part ends before the horizon
_FEW_ROUNDS = 30


def sure_rounds(rows: int, acceptance: float, clump: float) -> int:
    """The rounds that so many rows are all but sure to yield, if a `clump` of them goes as one."""
    from scipy.special import bdtr

    draws = int(rows / clump)
    accepted = bisect.bisect(range(draws), _RISK, key=lambda n: float(bdtr(n, draws, acceptance)))
    return int(clump * accepted)


def longest_horizon(log: LoggedRows, parts: int) -> int:
    return sure_rounds(len(log.queue) // parts, log.acceptance, log.clump)


def part_of(log: LoggedRows, seed: int, horizon: int) -> Ints:
    """Its length depends on the horizon alone, so further seeds change no run."""
    length = _rows_needed(horizon, log.acceptance, log.clump, len(log.queue))
    part = log.queue[seed * length : (seed + 1) * length]
    return np.arange(part.start, part.stop) if isinstance(part, range) else np.sort(part)


@functools.lru_cache(maxsize=32)
def _rows_needed(horizon: int, acceptance: float, clump: float, at_most: int) -> int:
    return bisect.bisect_left(
        range(at_most), horizon, key=lambda rows: sure_rounds(rows, acceptance, clump)
    )


def obstacle(log: LoggedRows) -> str | None:
    """Why the log cannot be replayed at all, if it cannot."""
    need = "replay needs a logger that gives every available arm a chance in every row"
    if log.floor == 0:
        return f"{need}, and this one did not"
    if log.floor * (most := log.most_offered) > 1 + PROPENSITY_ROUNDING:
        return (
            f"{need}, and {most} arms cannot each have had {log.floor:.3g} or more; if the rarest "
            "are not in the log, pass min_propensity="
        )
    taken = np.bincount(log.actions, minlength=log.n_arms)
    offers = np.broadcast_to(log.available, (len(log), log.n_arms)).sum(axis=0)
    if ((taken == 0) & (offers * log.floor / log.clump > -np.log(_RISK))).any():
        return f"{need}, and one arm was never taken; leave it out, or lower min_propensity="
    return None


def replay_horizon(log: LoggedRows, seeds: Sequence[int], asked: int | None) -> int:
    """Says what the log yields, and refuses what it cannot."""
    if reason := obstacle(log):
        raise ValueError(f"{reason}. Use evaluate, which scores frozen policies")
    parts = max(seeds) + 1
    most = longest_horizon(log, parts)
    split = f"in each of {parts:,} parts, one for each seed up to {parts - 1}" * (parts > 1)
    facts = (
        f"The log's {len(log):,} rows yield about {about(len(log.queue) * log.acceptance)} "
        f"rounds of replay, since a row is accepted with probability {log.acceptance:.3g}; "
        f"{most:,} are all but sure {split or 'for one seed'}"
    )
    if most < (asked or 1):
        lower = f"lower the horizon from {asked:,}, " if asked and most else ""
        raise ValueError(
            f"{facts}. For more, use fewer seeds or a longer log; or {lower}use evaluate"
        )
    logging.getLogger("banditlab").warning(f"{facts}. Each run plays {asked or most:,}.")
    if asked is None and most < _FEW_ROUNDS:
        warn(f"{most} rounds are too few for an agent to learn; use fewer seeds, or evaluate")
    if violations := int((log.propensities < log.floor).sum()):
        warn(
            f"replay is biased: {violations:,} of the rows have a propensity below "
            f"min_propensity={log.floor:g}, so their arms are accepted too seldom"
        )
    return asked or most


def about(rounds: float) -> str:
    return f"{rounds:,.0f}" if rounds >= 100 else f"{rounds:.3g}"
