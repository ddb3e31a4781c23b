"""A study's environments or learners: parsed, swept and labelled."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from banditlab._core.component import spell, variants
from banditlab._core.ties import Ties
from banditlab._core.validate import brief
from banditlab._plugins.expression import parse

Asked = list[tuple[str | None, Any]]  # each thing, with its label if it was given one


class Entry(NamedTuple):
    value: Any
    label: str
    family: str  # the label that all of a sweep share
    settings: dict[str, Any]
    ties: Ties


def as_asked(given: Any, role: str, horizon: int | None = None) -> Asked:
    """One thing, a {label: thing} table, or a list of either. Text is an expression."""
    asked: Asked = []
    for item in given if isinstance(given, list | tuple) else [given]:
        for label, thing in item.items() if isinstance(item, Mapping) else [(None, item)]:
            built = parse(thing, horizon=horizon) if isinstance(thing, str) else thing
            asked.append((None if label is None else str(label), built))
    if not asked:
        raise ValueError(f"there is no {role}; give at least one")
    return asked


def expand(asked: Asked, role: str, prepare: Callable[[Any], Any]) -> list[Entry]:
    """An entry for each variant of each thing, as `prepare` checks and returns it."""
    entries = []
    for label, thing in asked:
        family = label  # spelt once, since it is as long as the sweep
        for place, (variant, settings, ties) in enumerate(variants(thing), start=1):
            value = prepare(variant)
            own = spell(value) if label is None else label
            if label is not None and variant is not thing:
                details = ", ".join(f"{name}={setting}" for name, setting in settings.items())
                own = f"{label} ({details or place})"
            if settings:
                family = family or spell(thing)
            entries.append(
                Entry(value, own, family if settings and family else own, settings, ties)
            )
    for label, count in Counter(entry.label for entry in entries).items():
        if count > 1:
            raise ValueError(
                f"two {role}s have the label {brief(label)}; drop one, or give them labels"
            )
    return entries


def as_written(asked: Asked) -> list[Any]:
    """As a study file has them. A path made absolute must not change a label."""
    written: list[Any] = []
    for label, thing in asked:
        short, full = spell(thing), spell(thing, in_full=True)
        written.append(full if label is None and short == full else {label or short: full})
    return written
