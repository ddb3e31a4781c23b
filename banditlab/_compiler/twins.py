"""Runs a learner's machine code beside plain Python, on two copies, and says where they part.

Rounding alone can part them, by breaking a tie or by way of an ill-conditioned matrix. So before a
difference counts, Python plays again with its numbers shaken in their last digits. Whatever that
moves as far was rounding.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler import bytecode
from banditlab._compiler.copies import faithful_copy, sparing_global_generators
from banditlab._compiler.fallback import strictly
from banditlab._compiler.family import Path, spell_path, users_compiled, walk
from banditlab._compiler.instances import Live, write
from banditlab._core.sources import describe_error, raised_by_us

_TOLERANCE = 1e-6  # of an array's largest entry; single precision stays within it
_SHAKES = np.geomspace(1e-14, 1e-11, 32)  # all of them miss a tie of two with a chance of 2⁻³²
_MARGIN = 100.0
_ANSWER = ("its answer",)


class Difference(ValueError):
    """Machine code and Python disagree."""


class Uncopyable(Exception):
    pass


class Inconclusive(Exception):
    """The copies cannot be compared from here on."""


class _Step(NamedTuple):
    call: Callable[..., Any]  # of the learner and the arguments
    arguments: tuple[Any, ...]


class Twins:
    """The learner itself is left as it is."""

    def __init__(self, learner: Any) -> None:
        self._learner, self._steps = learner, list[_Step]()
        self.written = users_compiled(learner)
        try:
            self.compiled, self._plain = self._new_twin(plain=False), self._new_twin(plain=True)
        except Exception as error:
            raise Uncopyable(
                f"{type(learner).__name__} cannot be compared with plain Python, since it cannot "
                f"be copied ({describe_error(error)}); give its class a __deepcopy__."
            ) from error
        self._may_hold_junk = any(map(_leaves_arrays_empty, self.written.values()))
        self._known = _values(self._plain, None)

    def _new_twin(self, *, plain: bool) -> Any:
        memo: dict[int, Any] = {}
        twin = faithful_copy(self._learner, memo)
        for one in (one for one in self.written.values() if id(one) in memo):
            state = vars(memo[id(one)])
            for name, value in one._slots.shape.blueprint.constants.items():
                if isinstance(value, np.ndarray):  # the class's own, which a method may change
                    state.setdefault(name, value.copy())
                elif name in one._slots.of_the_class:
                    state.setdefault(name, value)
            if plain:
                state["_slots"] = False
        return twin

    def play(self, what: str, call: Callable[..., Any], *arguments: Any) -> Any:
        """Take one step with both. Returns the compiled one's answer."""
        self._steps.append(step := _Step(call, arguments))
        try:
            with _quietly(), strictly():
                answer = call(self.compiled, *_copies(arguments))
        except Exception as error:  # the run itself will meet it, if it is real
            raise Inconclusive from error
        try:
            plain = _values(self._plain, _take(step, self._plain))
        except Exception as error:
            if _is_arithmetic(error) or raised_by_us(error):
                raise Inconclusive from error
            fault = f"as Python it fails with {describe_error(error)}, and compiled it does not"
            raise Difference(f"in {what}, {fault}") from None
        compiled = _values(self.compiled, answer)
        if gaps := self._gaps(compiled, plain):
            if (path := self._beyond_rounding(gaps, plain)) is None:
                raise Inconclusive
            raise Difference(f"in {what}, {self._describe(path, compiled, plain)}")
        return answer

    def _gaps(self, compiled: dict[Path, Any], plain: dict[Path, Any]) -> dict[Path, float]:
        gaps = {}
        for path in dict.fromkeys([*plain, *compiled]):
            is_new = path[:1] != _ANSWER and plain.get(path) is not self._known.get(path)
            if self._may_hold_junk and is_new and isinstance(plain.get(path), np.ndarray):
                continue
            gap = _gap(compiled.get(path), plain.get(path))
            if gap > _TOLERANCE * _size(plain.get(path)):
                gaps[path] = gap
        return gaps

    def _beyond_rounding(self, gaps: dict[Path, float], plain: dict[Path, Any]) -> Path | None:
        rng = np.random.default_rng(0)
        for attempt, shake in enumerate(_SHAKES):
            twin = self._new_twin(plain=True)
            _shake_attributes(twin, shake, rng)
            try:
                for call, arguments in self._steps:  # some agents refuse arms that have moved
                    given = [_shaken(one, shake * (attempt % 2), rng) for one in arguments]
                    answer = _take(_Step(call, tuple(given)), twin)
            except Exception:
                continue
            moved = _values(twin, answer)
            gaps = {
                path: gap
                for path, gap in gaps.items()
                if gap > _MARGIN * (spread := _gap(moved.get(path), plain.get(path))) or not spread
            }
            if not gaps:
                return None
        return min(gaps, key=lambda path: path[:1] == _ANSWER)  # an attribute says more

    def _describe(self, path: Path, compiled: dict[Path, Any], plain: dict[Path, Any]) -> str:
        ours = (own for own, one in walk(self._plain) if isinstance(one, Live) and one._slots)
        if built_in := next((own for own in ours if own and path[: len(own)] == own), None):
            return f"its attribute {spell_path(built_in)} is taught something else"
        one, other, place = np.asarray(compiled.get(path)), np.asarray(plain.get(path)), ""
        if one.shape != other.shape:
            one, other = f"of shape {one.shape}", f"of shape {other.shape}"  # type: ignore[assignment]
        elif one.ndim:
            at = np.unravel_index(np.argmax(_distances(one, other)), one.shape)
            one, other, place = one[at], other[at], str([int(index) for index in at])
        name = spell_path(path) if path[:1] == _ANSWER else f"its attribute {spell_path(path)}"
        if isinstance(plain.get(path), _Drawn):
            return f"{name} has drawn other random numbers"
        return f"{name}{place} is {one} compiled, and {other} as Python"


@contextmanager
def _quietly() -> Iterator[None]:
    with sparing_global_generators(), warnings.catch_warnings(action="ignore"):
        yield


def _take(step: _Step, twin: Any) -> Any:
    with _quietly():
        return step.call(twin, *_copies(step.arguments))


def _copies(arguments: tuple[Any, ...]) -> list[Any]:
    return [one.copy() if isinstance(one, np.ndarray) else one for one in arguments]


def _is_arithmetic(error: Exception) -> bool:
    """Python raises where NumPy and compiled code give infinity or NaN."""
    is_domain = isinstance(error, ValueError) and str(error).startswith(("math ", "expected a "))
    return is_domain or isinstance(error, ArithmeticError | np.linalg.LinAlgError)


def _leaves_arrays_empty(thing: Any) -> bool:
    """Then a new array may hold whatever lay in its memory."""
    blueprint = thing._slots.shape.blueprint
    in_python = (bytecode.read(method.__code__).names for method in blueprint.in_python.values())
    return not blueprint.names.union(*in_python).isdisjoint({"empty", "empty_like"})


class _Drawn(str):
    """A generator's state."""


def _values(learner: Any, answer: Any) -> dict[Path, Any]:
    """Every number, array, text and generator that it holds, and those of its answer."""
    values: dict[Path, Any] = {}
    answer = np.array(answer) if isinstance(answer, list) else answer
    for path, value in (*walk(learner), *walk(answer, _ANSWER)):
        if isinstance(value, np.random.Generator):
            values[path] = _Drawn(value.bit_generator.state)
        elif isinstance(value, int) and 2**63 <= abs(value) < 2**1023:
            values[path] = float(value)
        elif isinstance(value, str | int | float | complex) or (
            isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufc"
        ):
            values[path] = value
    return values


def _distances(one: np.ndarray, other: np.ndarray) -> Any:
    with np.errstate(all="ignore"):
        distances = np.nan_to_num(np.abs(1.0 * one - 1.0 * other), nan=np.inf, posinf=np.inf)
    return np.where((one == other) | ((one != one) & (other != other)), 0.0, distances)


def _gap(one: Any, other: Any) -> float:
    """Whole numbers and text are equal, or infinitely far apart."""
    if np.array_equal(one, other):
        return 0.0
    one, other = np.asarray(one), np.asarray(other)
    kinds = {one.dtype.kind, other.dtype.kind}
    if one.shape != other.shape or not kinds <= set("biufc") or kinds.isdisjoint("fc"):
        return np.inf
    return float(_distances(one, other).max())


def _size(value: Any) -> float:
    array = np.asarray(value)
    if array.dtype.kind not in "fc":
        return 0.0
    return float(np.abs(array[np.isfinite(array)]).max(initial=0.0))


def _shaken(value: Any, shake: float, rng: np.random.Generator) -> Any:
    if not (
        isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f" and shake
    ):
        return value
    shake *= np.finfo(np.asarray(value).dtype).eps / np.finfo(float).eps
    shaken = value * (1 + shake * rng.uniform(-1, 1, np.shape(value)))
    return float(shaken) if isinstance(value, float) else shaken.astype(value.dtype)


def _shake_attributes(learner: Any, shake: float, rng: np.random.Generator) -> None:
    held = dict(walk(learner))
    for path, value in held.items():
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.flags.writeable:
            value[...] = _shaken(value, shake, rng)
        elif isinstance(value, float) and isinstance(held[path[:-1]], Live):
            write(held[path[:-1]], path[-1], _shaken(value, shake, rng))
