"""Which way is better. A built-in metric knows, and any other must be told."""

from collections.abc import Collection, Mapping

from banditlab._core.records import TOTALS
from banditlab._core.validate import flag, one_of
from banditlab._results.outline import Outline

LowerIsBetter = bool | Mapping[str, bool] | None

# Whether lower is better: by a column's own name, and by how `metrics=` spells a built-in.
_COLUMNS = dict.fromkeys(("pseudo_regret", "regret", "hindsight_regret", "loss", "rounds"), True)
_COLUMNS |= {"reward": False, "correct": False}
_MEASURES = {"error": True, "switches": True, "simple_regret": True, "best_arm_share": False}


def declared(
    outline: Outline, told: LowerIsBetter, named: Collection[str] = (), *, agents_stop: bool = True
) -> dict[str, bool]:
    """Whether lower is better, for each metric that has a direction.

    One True or False speaks of the metric that was named. Of several, it speaks only of those
    that have no direction of their own.
    """
    known = _built_in(outline)
    if not agents_stop:
        del known["rounds"]
    if told is None:
        return known
    if isinstance(told, Mapping):
        names = (*outline.metrics, "rounds", "correct")
        return known | {
            one_of("metric", name, names): flag(f"lower_is_better for {name}", lower)
            for name, lower in told.items()
        }
    lower = flag("lower_is_better", told)
    meant = named if len(named) == 1 else [name for name in named if name not in known]
    if not meant:
        raise ValueError(
            "lower_is_better does not say which metric it is for; name one with metric=, "
            f"or give lower_is_better={{name: {lower}}}"
        )
    return known | dict.fromkeys(meant, lower)


def _built_in(outline: Outline) -> dict[str, bool]:
    columns = {name: _COLUMNS[name] for name in (*TOTALS[outline.game], "rounds", "correct")}
    spellings = outline.study.get("metrics", {}).items()
    return columns | {name: _MEASURES[how] for name, how in spellings if how in _MEASURES}
