"""What the built-in oracles share."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import as_floats, has_items, item
from banditlab._compiler.classes import start_on_a_copy
from banditlab._compiler.faces import Model as Model
from banditlab._compiler.instances import class_of
from banditlab._compiler.routines import is_ours
from banditlab._core.component import Component
from banditlab._core.validate import Bools, Floats, Ints, number, one_of

_RULE = ("start", "learn", "predict", "width", "sample")
Curves = dict[str, tuple[str, Floats]]  # by column: a theorem's name, and its value at checkpoints


class Stream(NamedTuple):
    """A finished regression run, as the theorems see it. The arrays run over its checkpoints."""

    theta: Floats
    noise_std: float | None  # only if the model is well specified
    spanning_rows: Callable[[], Floats | None]  # the first rows, if no later one left their span
    round: Ints
    trace: Floats
    max_target: Floats
    max_forecast: Floats
    max_norm: Floats


class Oracle(Component):
    """An immutable recipe, whose `start` returns a copy that learns."""

    def __init_subclass__(cls) -> None:
        start_on_a_copy(cls)

    def _cannot_serve(self) -> set[str]:
        """The class's methods that a model with these arguments does without."""
        # These go round `predict`, `width` and `sample`, so a subclass's own would be ignored.
        return (
            set() if self._is_as_built() else {"upper", "_upper", "_pick_upper", "_sampled_scores"}
        )

    def _regret_curves(self, stream: Stream) -> Curves:
        """The theorems that cover the regret against θ."""
        return {}

    def _is_as_built(self) -> bool:
        """Whether no subclass has changed how it starts, learns or predicts."""
        return _is_as_built(class_of(self))


@functools.cache
def _is_as_built(cls: Any) -> bool:
    own = (base for base in cls.__mro__ if not is_ours(base))
    return all(vars(base).keys().isdisjoint(_RULE) for base in own)


def check_reg(reg: object, name: str = "reg", **limits: float) -> None:
    if isinstance(reg, str):
        one_of(f"{name}, if not a number,", reg, ["auto"])
    else:
        number(name, reg, **limits)


def learn_each(model: Any, x: Any, y: Any, weight: Any) -> None:
    """Hand one example, or each row of a batch, to the model's `_learn_one`."""
    features = checked(x, model.dim)
    if x.ndim == 1:
        model._learn_one(features, float(y), float(weight))
    else:
        if len(y) != len(x) or not has_items(weight, len(x)):
            raise ValueError("learn needs a target and a weight for each row")
        for row in range(len(x)):
            model._learn_one(features[row], float(y[row]), item(weight, row))


def raised(values: Any, offset: float) -> Any:
    """An array of its own, with the offset added."""
    if offset != 0.0:
        for at in range(len(values)):
            values[at] += offset
    return values


def scaled_widths(model: Any, arms: Floats, radius: Any) -> Any:
    half_widths = radius * model.width(arms)
    if np.shape(half_widths) != (len(arms),):
        raise ValueError("interval needs (K, d) arms, and one radius or one for each")
    return half_widths


def check_upper(arms: Floats, radius: Any, mask: Bools) -> None:
    if len(mask) != len(arms) or not has_items(radius, len(arms)):
        raise ValueError("upper needs a flag for each arm, and one radius or one for each")


def checked(x: Any, dim: int) -> Floats:
    """Compiled callers come here unchecked, and the code beyond checks no bounds."""
    if x.shape[-1] != dim:
        raise ValueError("the oracle was given features whose length is not the problem's dim")
    return as_floats(x)  # type: ignore[no-any-return]
