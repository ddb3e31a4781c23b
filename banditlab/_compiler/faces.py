"""What Python sees of a started agent or oracle: its own methods, behind checks of their input."""

import functools
import operator
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from banditlab._compiler.calls import invoke
from banditlab._compiler.derived import derived, from_pickled_form, pickled_form
from banditlab._compiler.instances import (
    Live,
    class_of,
    helper_class,
    is_compiled,
    live_class,
    slots_of,
    thaw,
)
from banditlab._compiler.routines import is_ours
from banditlab._compiler.shapes import InPython
from banditlab._core.validate import (
    all_available,
    available_arms,
    finite_array,
    number,
    rows,
    scalar,
    vector,
)

_FLOAT = np.dtype(np.float64)
_Method = TypeVar("_Method", bound=Callable[..., Any])


def never_compiled(method: _Method) -> _Method:
    """Mark a method that runs as Python when Python calls it."""
    method.is_python = True  # type: ignore[attr-defined]
    return method


class _Face(Live):
    _dim: int
    _guarded: ClassVar[dict[str, Any]] = {}  # a class gets those that it has

    def _points(self, name: str, value: Any, axes: tuple[int, ...] = (1, 2)) -> Any:
        """A vector (d,) or rows (K, d). Compiled code is quicker to test that they are finite."""
        if type(value) is np.ndarray and self._slots and value.dtype == _FLOAT:
            shape = value.shape
            if len(shape) in axes and shape[-1] == self._dim and shape[0] and value.flags.carray:
                return value
        array = finite_array(name, value, copy=False)
        is_vector = 1 in axes and (array.ndim == 1 or 2 not in axes)
        return (vector if is_vector else rows)(name, array, self._dim)

    def _ask(self, name: str, *arguments: Any, **named: Any) -> Any:
        return invoke(self, name, arguments, named, lends=True)


def _predict(self: _Face, x: Any, *more: Any, **named: Any) -> Any:
    """The forecast for one vector (d,), or for each of (K, d)."""
    return self._ask("predict", self._points("x", x), *more, **named)


def _width(self: _Face, arms: Any, *more: Any, **named: Any) -> Any:
    """The uncertainty of each forecast, in units of the noise."""
    return self._ask("width", self._points("arms", arms), *more, **named)


def _solve(self: _Face, v: Any) -> Any:
    """G⁻¹v, for one vector (d,) or for each row of (K, d)."""
    return self._ask("solve", self._points("v", v))


def _fit(self: _Face, x: Any, y: Any, weight: Any = None, **named: Any) -> None:
    """Learn that the features x came with the target y: one example, or (n, d) and (n,)."""
    _give_examples(self, "learn", x, y, weight, named)


def _forget(self: _Face, x: Any, y: Any, weight: Any = None) -> None:
    """Take back a `learn` with the same arguments."""
    _give_examples(self, "forget", x, y, weight, {})


def _merge(self: _Face, other: Any) -> None:
    """Learn all that another model has learnt. Its regulariser is left out."""
    if not (isinstance(other, Model) and hasattr(other, "_evidence")):
        raise ValueError(
            "merge needs a started Ridge or Forward, with reg above 0 and no discount, "
            f"not {other!r:.60}"
        )
    self._written_as.merge(self, other)  # type: ignore[attr-defined]


def _give_examples(
    self: _Face, name: str, x: Any, y: Any, weight: Any, named: dict[str, Any]
) -> None:
    if (x.ndim if type(x) is np.ndarray else finite_array("x", x).ndim) != 2:
        weighted = () if weight is None else (number("weight", weight, at_least=0),)
        self._ask(name, self._points("x", x, (1,)), scalar("y", y), *weighted, **named)
    elif (features := finite_array("x", x, copy=False)).shape != (0, self._dim) or np.size(y):
        batch = [rows("x", features, self._dim), vector("y", y, len(features))]
        if weight is not None:
            every = np.full(len(features), weight) if np.ndim(weight) == 0 else weight
            batch.append(vector("weight", every, len(features)))
            number("each weight", batch[-1].min(), at_least=0)
        if getattr(self, "_learns_batches", False):
            self._ask(name, *batch, **named)
        else:
            for example in zip(*batch, strict=True):
                self._ask(name, *example, **named)


def _sample(self: _Face, rng: np.random.Generator) -> Any:
    """A θ from the posterior."""
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng must be a numpy.random.Generator, not {rng!r:.40}")
    return self._ask("sample", rng)


def _upper(
    self: _Face, arms: Any, radius: Any, mask: Any = None, *more: Any, name: str = "upper"
) -> Any:
    """`predict(arms) + radius * width(arms)`, exact for each available arm that may be highest."""
    arms = rows("arms", arms, self._dim)
    radius = vector("radius", radius, len(arms)) if np.ndim(radius) else scalar("radius", radius)
    return self._ask(name, arms, radius, available_arms(mask, len(arms)), *more)


def _of_arms(name: str) -> Callable[..., Any]:
    def method(self: _Face, arms: Any, *more: Any, **named: Any) -> Any:
        return self._ask(name, self._points("arms", arms, (2,)), *more, **named)

    return method


def _choose(self: _Face, arms: Any, mask: Any = None, **named: Any) -> Any:
    """The index of the arm to play, among the (K, d) arms whose mask is not 0.

    With `problem.picks`, it is an array of so many. Signals, such as `user=`, are given by name.
    """
    arms = self._points("arms", arms, (2,))
    mask = all_available(len(arms)) if mask is None else available_arms(mask, len(arms))
    chosen = self._ask("choose", arms, mask=mask, **_not_heard(self, "choose", named))
    return np.array(chosen) if getattr(self, "_picks", 0) else operator.index(chosen)


def _not_heard(self: Any, method: str, named: dict[str, Any]) -> dict[str, Any]:
    """Signals that the policy's other methods name are left where those find them."""
    return self._hear(method, named) if named and hasattr(self, "_hear") else named


def _probabilities(self: _Face, arms: Any, mask: Any = None, **named: Any) -> Any:
    """The chance that the next `choose` plays each arm. Asking changes nothing."""
    arms, named = rows("arms", arms, self._dim), _not_heard(self, "probabilities", named)
    return self._ask("probabilities", arms, available_arms(mask, len(arms)), **named)


def _learn(self: _Face, x: Any, reward: float, arm: int | None = None, **named: Any) -> None:
    """Learn that the arm with features x paid this reward, whenever the reward arrives."""
    if arm is not None or not slots_of(self):
        named = {"arm": arm} | named
    self._ask("learn", self._points("x", x, (1,)), scalar("reward", reward), **named)


def _learn_together(self: _Face, xs: Any, rewards: Any, **named: Any) -> None:
    """Learn a round of several picks: their (picks, d) features, and a reward or NaN for each."""
    xs, paid = rows("xs", xs, self._dim), np.array(rewards, dtype=np.float64)
    if paid.shape != (len(xs),):
        raise ValueError(f"rewards must have shape ({len(xs)},), not {paid.shape}")
    self._ask("learn_together", xs, paid, **named)


class Model(_Face):
    """A started oracle. It has only the methods that it can serve, so `hasattr` tells the truth."""

    _guarded: ClassVar = {
        "predict": _predict,
        "learn": _fit,
        "width": _width,
        "upper": _upper,
        "_upper": functools.partialmethod(_upper, name="_upper"),
        "_pick_upper": functools.partialmethod(_upper, name="_pick_upper"),
        "solve": _solve,
        "sample": _sample,
        "norms": _of_arms("norms"),
        # For a built-in agent that runs as Python.
        "_are_orthogonal": _of_arms("_are_orthogonal"),
        "_covariances": _of_arms("_covariances"),
        "_moments_against": _of_arms("_moments_against"),
        "_upper_against": _of_arms("_upper_against"),
    }


class Policy(_Face):
    """A started agent. It has `scores`, `interval` and `model` only if its rule does."""

    _guarded: ClassVar = {
        "choose": _choose,
        "probabilities": _probabilities,
        "learn": _learn,
        "learn_together": _learn_together,
        "scores": _of_arms("scores"),
        "interval": _of_arms("interval"),
    }


class _Absent:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        raise AttributeError(f"this {owner.__name__} has no {self._name}")


@functools.cache
def face_class(cls: type, lacks: frozenset[str]) -> type:
    face = _Face if issubclass(cls, InPython) else Policy if hasattr(cls, "choose") else Model
    # A plain class calls its own scores in every round, and no input can make it crash.
    unguarded = () if is_compiled(cls) else ("scores", "interval")
    members: dict[str, Any] = {
        name: method
        for name, method in face._guarded.items()
        if hasattr(cls, name) and name not in unguarded
    }
    # A user's method of these names may take anything.
    for name, method in {"forget": _forget, "merge": _merge}.items():
        members |= {name: method} if is_ours(getattr(cls, name, object)) else {}
    members |= {name: _Absent() for name in lacks}
    members |= {
        "_written_as": cls,
        "_lacks": lacks,
        "_remake": (_same_face, pickled_form(cls), lacks),
    }
    return live_class(cls, (face, cls), members)


def _same_face(form: Any, lacks: frozenset[str]) -> type:
    return face_class(from_pickled_form(form), lacks)


def extend(thing: Any, members_for: Callable[..., dict[str, Any]], *details: Any) -> None:
    """Give one object more methods, by way of a class that is `derived` from its own."""
    if (cls := derived(members_for, class_of(thing), *details)) is class_of(thing):
        return
    if isinstance(thing, Live):
        thaw(thing)
        cls = face_class(cls, thing._lacks) if isinstance(thing, _Face) else helper_class(cls)
    object.__setattr__(thing, "__class__", cls)
