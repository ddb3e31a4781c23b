"""Fills the parameters that a policy's methods name after an environment's signals.

For `def scores(self, arms, user)`, the policy gets a method `scores(self, arms, user=None)` that
reads `user` from the run's board unless it is given. So whatever calls `scores(arms)` still works.
"""

import functools
import inspect
from inspect import Parameter
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_whole
from banditlab._compiler.derived import functions_from, underived
from banditlab._compiler.faces import extend
from banditlab._compiler.instances import class_of
from banditlab._compiler.interpreter import is_python, python
from banditlab._core.signals import Board, Signal, signals_like
from banditlab._core.validate import Floats, suggest

# How many arguments each is given by position, and which it may be given by name.
_USUAL = {
    "choose": (1, {"mask"}),
    "choose_in_ball": (0, set()),
    "scores": (1, set()),
    "contenders": (2, set()),
    "probabilities": (2, set()),
    "interval": (1, set()),
    "recommend": (1, set()),
    "learn": (2, {"arm", "noise_std"}),
    "learn_together": (2, {"arm", "noise_std"}),
}


def listen(policy: Any, board: Board) -> None:
    heard = _heard(class_of(policy), board.signals)
    if heard and getattr(policy, "_signals", None) is not board.values:
        try:
            extend(policy, _readers, heard)
        except TypeError:
            raise ValueError("a class with __slots__ cannot take signals; remove them") from None
        vars(policy).update(_signals=board.values, _signal_objects=board.objects)
        board.wanted.update(heard)


def hear(policy: Any, method: str, named: dict[str, Any]) -> dict[str, Any]:
    """For a call from a user's own loop. Returns the arguments that the method takes itself."""
    cls = underived(class_of(policy))
    own = {parameter.name for parameter in _asked(cls, method)}
    told = {name: value for name, value in named.items() if name in _names_asked(cls) - own}
    if told:
        board = vars(policy).get("_board") or Board()
        if board.signals != (signals := signals_like(told, {})):
            listen(policy, board := Board(signals))
            vars(policy)["_board"] = board
        for signal in board.signals:
            board.post(signal, told[signal.name])
    return {name: value for name, value in named.items() if name not in told}


def _names_asked(cls: type) -> set[str]:
    """All that its methods name, beyond what they are always given."""
    return {parameter.name for method in _USUAL for parameter in _asked(cls, method)}


def refuse_unheard(policy: Any, methods: tuple[str, ...], signals: tuple[Signal, ...]) -> None:
    """A parameter with no default, which the run would have nothing to fill with."""
    for method in methods:
        for asked in _asked(class_of(policy), method):
            if asked.default is not Parameter.empty:
                continue
            if any(signal.name == asked.name for signal in signals):
                raise ValueError(
                    f"its {method} asks for {asked.name}, which is revealed only after the choice; "
                    "only learn may ask for it"
                )
            names = [signal.name for signal in signals]
            fix = (
                suggest(asked.name, names) if names else "give it a default, or play one that does"
            )
            raise ValueError(
                f"its {method} asks for {asked.name}, which this environment neither shows nor "
                f"reveals; {fix}"
            )


def _asked(cls: type, method: str) -> tuple[Parameter, ...]:
    function = getattr(cls, method, None)
    return _further(function, method) if inspect.isfunction(function) else ()


@functools.lru_cache(maxsize=1024)
def _further(function: Any, method: str) -> tuple[Parameter, ...]:
    count, offered = _USUAL[method]
    parameters = list(inspect.signature(function).parameters.values())[1 + count :]
    named = (one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return tuple(one for one in named if one.name not in offered)


def _heard(cls: type, signals: tuple[Signal, ...]) -> tuple[Signal, ...]:
    asked = _names_asked(underived(cls)) if signals else ()
    return tuple(signal for signal in signals if signal.name in asked)


def _readers(cls: Any, signals: tuple[Signal, ...]) -> dict[str, Any]:
    readers = {}
    for method in _USUAL:
        asked = {parameter.name for parameter in _asked(cls, method)}
        known = (one for one in signals if one.is_shown or method.startswith("learn"))
        if filled := {signal.name: signal for signal in known if signal.name in asked}:
            readers[method] = _reader(cls, method, filled)
    return readers


def _reader(cls: Any, method: str, filled: dict[str, Signal]) -> Any:
    own = getattr(cls, method)
    taken, passed, defaults = [], [], {}
    owner = next(iter(inspect.signature(own).parameters))
    for one in inspect.signature(own).parameters.values():
        name = one.name
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            taken.append(str(one.replace(annotation=one.empty)))
            passed.append(taken[-1])
            continue
        value = name
        if name in filled:
            value = f"{_reading(filled[name], owner)} if {name} is None else {name}"
        passed.append(f"{name}=({value})" if one.kind is one.KEYWORD_ONLY else value)
        if name in filled or one.default is not one.empty or "=" in "".join(taken):
            is_own = name not in filled and one.default is not one.empty
            defaults[f"default_{name}"] = one.default if is_own else None
            name = f"{name}=default_{name}"
        taken.append(name)
    source = (
        f"def {method}({', '.join(taken)}):\n    return written.{method}({', '.join(passed)})\n"
    )
    scope = {"written": cls, "as_whole": as_whole, "exactly": exactly, "np": np} | defaults
    reader = functions_from(source, own.__module__, scope)[method]
    return python(reader) if is_python(own) else reader


def _reading(signal: Signal, owner: str) -> str:
    if signal.shape:
        flat = f"{owner}._signals[{signal.start}:{signal.stop}]"
        dtype = {"bool": "np.bool_", "int": "np.int64", "float": "np.float64"}[signal.kind]
        typed = f"{flat}.astype({dtype})"
        typed = typed if signal.kind == "float" else f"exactly({typed}, {flat})"
        return f"{typed}.reshape({signal.shape})"
    value = f"{owner}._signals[{signal.start}]"
    if signal.kind == "object":
        return f"{owner}._signal_objects[int({value})]"
    return f"{'as_whole' if signal.kind == 'int' else signal.kind}({value})"


def exactly(converted: Any, values: Floats) -> Any:
    for at in range(len(values)):
        if converted[at] != values[at]:
            raise ValueError("a signal began as whole numbers or flags; start it as floats")
    return converted
