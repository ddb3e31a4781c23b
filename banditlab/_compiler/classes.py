"""`compiled`, and the `start` that leaves a recipe as it is."""

import dataclasses
import functools
from typing import Any, TypeVar

import numpy as np

from banditlab._compiler.calls import our_helper_class
from banditlab._compiler.copies import faithful_copy
from banditlab._compiler.derived import underived
from banditlab._compiler.faces import face_class
from banditlab._compiler.instances import class_of, is_compiled, state_of, thaw
from banditlab._compiler.routines import is_ours
from banditlab._core.component import Component, is_recipe
from banditlab._core.problem import Problem, checked, encoding_of
from banditlab._core.validate import whole

_Class = TypeVar("_Class", bound=type)


def compiled(cls: _Class) -> _Class:
    """Run a class's methods as machine code. `start` stays Python, and works on a copy.

    The methods may use NumPy arrays, numbers, a `numpy.random.Generator`, plain functions of your
    own, and other compiled objects: the subset of Python that Numba compiles. Each attribute is
    set in `start`, and keeps its type. A rare, heavy step can stay in Python, under `@python`.

    What does not compile runs as Python, after a line that says why. A study compares the machine
    code with plain Python at a few rounds, and fails if they differ.

    Example:
        >>> import banditlab as bl
        >>> @bl.compiled
        ... class Mean:
        ...     def start(self, problem, seed=0):
        ...         self.total, self.count = 0.0, 0
        ...         return self
        ...     def predict(self, x):
        ...         return self.total / max(self.count, 1)
        ...     def learn(self, x, y):
        ...         self.total, self.count = self.total + y, self.count + 1
        >>> model = Mean().start(bl.Problem(1))
        >>> model.learn([1], 3)
        >>> model.predict([1])
        3.0
    """
    if not isinstance(cls, type):
        raise TypeError("compiled is for classes; the functions that they call need no decorator")
    if any(vars(base).get("__slots__") for base in cls.__mro__):
        raise TypeError(f"a compiled class cannot have slots; take them out of {cls.__name__}")
    cls._compiled = True  # type: ignore[attr-defined]
    is_compiled.cache_clear()
    if hasattr(cls, "learn") or hasattr(cls, "learn_together"):
        start_on_a_copy(cls)
    if is_ours(cls) and not hasattr(cls, "start"):  # its methods may have no Python form
        cls.__new__ = lambda own, *_, **__: object.__new__(our_helper_class(own))  # type: ignore[assignment]
    return cls


def is_our_start(function: Any) -> bool:
    """Whether it is what `start_on_a_copy` has put around a class's own."""
    return hasattr(function, "_works_on_a_copy")


def start_on_a_copy(cls: Any) -> None:
    own = getattr(cls, "start", None)
    if own is None or is_our_start(own):
        return

    @functools.wraps(own)
    def start(self: Any, problem: Problem, seed: int = 0) -> Any:
        return _start(own, self, problem, seed)

    start._works_on_a_copy = True  # type: ignore[attr-defined]
    cls.start = start


def _start(own: Any, recipe: Any, problem: Problem, seed: int) -> Any:
    """A subclass's `start` calls its base's on the copy, which needs no further one."""
    problem, seed = checked(problem), whole("seed", seed, at_least=0, any_size=True)
    is_outermost = "_is_starting" not in vars(recipe)
    learner = _copy(recipe, problem, seed) if is_outermost else recipe
    started = own(learner, problem, seed=seed)
    thaw(learner)
    vars(learner).pop("_is_starting", None)
    lacks = frozenset(learner._cannot_serve()) if hasattr(learner, "_cannot_serve") else frozenset()
    object.__setattr__(learner, "__class__", face_class(learner._written_as, lacks))
    if is_outermost and hasattr(learner, "_after_start"):
        learner._after_start(problem)
    if started is None:
        raise ValueError(
            f"{type(recipe).__name__}.start returned nothing; end it with: return self"
        )
    return started


def _copy(recipe: Any, problem: Problem, seed: int) -> Any:
    cls = underived(class_of(recipe))
    learner: Any = object.__new__(face_class(cls, frozenset()))
    state = vars(learner)
    state.update(state_of(recipe), _dim=problem.dim, _is_starting=True)
    if encoded := encoding_of(problem):
        state["_encoded"] = encoded
    for name in _float_fields(cls):
        if isinstance(state.get(name), int | np.number):  # so that reg=1 compiles as reg=1.0 does
            state[name] = float(state[name])
    if not (isinstance(recipe, Component) and is_ours(cls)):
        own = {name: v for name, v in state.items() if name not in Component._not_state}
        state.update(faithful_copy({name: v for name, v in own.items() if _may_change(v)}))
    if hasattr(learner, "_before_start"):
        learner._before_start(problem, seed)
    return learner


def _may_change(value: object) -> bool:
    """A plain recipe may well learn in itself."""
    is_plain_recipe = is_recipe(value) and not isinstance(value, Component)
    return is_plain_recipe or isinstance(
        value, list | dict | set | np.ndarray | np.random.Generator
    )


@functools.cache
def _float_fields(cls: type) -> list[str]:
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return [
        field.name
        for field in fields
        if field.type in (float, "float", float | None) or isinstance(field.default, float)
    ]
