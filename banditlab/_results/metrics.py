"""What a metric is called, and how to read it. Any name will do; a few are known."""

import re
from collections.abc import Iterable

# The most telling first.
_TITLES = {
    "pseudo_regret": "Pseudo-regret",
    "regret": "Regret",
    "hindsight_regret": "Regret in hindsight",
    "reward": "Reward",
    "loss": "Square loss",
    "best_arm_share": "Share of best-arm plays",
}
_SIGNED = {"regret", "hindsight_regret", "reward"}


def title(metric: str) -> str:
    if metric in _TITLES:
        return _TITLES[metric]
    return metric.replace("_", " ").capitalize() if re.fullmatch(r"[a-z0-9_ ]+", metric) else metric


def in_a_sentence(metric: str) -> str:
    return metric if title(metric) == metric else title(metric).lower()


def final(metric: str) -> str:
    """The title of its value at the end of a run."""
    return title(metric) if metric in ("rounds", "correct") else f"Final {in_a_sentence(metric)}"


def most_telling_first(metrics: Iterable[str]) -> list[str]:
    places = {name: place for place, name in enumerate(_TITLES)}
    return sorted(metrics, key=lambda name: places.get(name, len(places)))


def is_signed(metric: str) -> bool:
    """Whether its mean could be negative, though no run's figure is."""
    return metric in _SIGNED
