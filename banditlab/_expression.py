"""One spelling everywhere: expressions such as `OFUL(Ridge(reg=0.1))`, parsed and never run."""

import ast
import hashlib
import importlib.util
import operator
import os
import re
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium

from banditlab import agents, envs, oracles
from banditlab._component import bind, build, parameters, sweep
from banditlab._validate import suggest

BUILT_IN = {
    "environments": (envs, ["Linear", "Drifting", "Table", "Dataset"]),
    "oracles": (oracles, ["Ridge", "Forward", "SeqSEW"]),
    "agents": (
        agents,
        ["OFUL", "OFULf", "LinUCB", "Thompson", "Greedy", "EpsilonGreedy", "SquareCB", "Uniform"],
    ),
}
PLUGINS: dict[str, type] = {}
_PLUGIN_FILES: dict[str, tuple[str, str]] = {}  # by class name: the file's name and text

_HOMES = {name: package for package, names in BUILT_IN.values() for name in names}
_ARITHMETIC: dict[type, Callable[[float, float], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def parse(expression: str, *, horizon: int | None = None) -> Any:
    """Build what an expression spells, from built-in and loaded names alone.

    A bare name needs no brackets or capitals: `oful-f` is `OFULf()`. A `horizon` replaces an
    environment's own.

    Example:
        >>> parse("oful(forward(reg=1/10), delta=0.05)")
        OFUL(Forward(reg=0.1))
    """
    text = re.sub(r"^[A-Za-z][\w-]*", lambda name: name[0].replace("-", ""), expression.strip())
    try:
        tree = ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(
            f"cannot read {expression!r}; write it as in Python, such as OFUL(Ridge(reg=0.1))"
        ) from None
    try:
        return _evaluate(tree, horizon)
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"in {expression!r}: {error}") from error


def _evaluate(node: ast.expr, horizon: int | None = None) -> Any:
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_evaluate(item) for item in items]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            # In floats, so that no expression can ask for a number too long to hold.
            result = _ARITHMETIC[type(op)](1.0 * _evaluate(left), 1.0 * _evaluate(right))
            return int(result) if float(result).is_integer() and abs(result) < 2**53 else result
        case ast.Name(id=name):
            return _call(name, [], {}, horizon)
        case ast.Call(func=ast.Name(id="sweep"), args=values, keywords=[]):
            return sweep(*(_evaluate(value, horizon) for value in values))
        case ast.Call(func=ast.Name(id=name), args=positional, keywords=keywords):
            named = {keyword.arg or "**": _evaluate(keyword.value) for keyword in keywords}
            if len(named) < len(keywords):
                raise ValueError(f"{name} was given an argument twice; give each once")
            return _call(name, [_evaluate(value) for value in positional], named, horizon)
    raise ValueError(
        f"{ast.unparse(node)!r} is not allowed in an expression; use names, calls, numbers, "
        "quoted text and lists"
    )


def _call(name: str, positional: list[Any], named: dict[str, Any], horizon: int | None) -> Any:
    cls = _look_up(name)
    given = bind(cls, positional, named)
    if horizon is not None and "horizon" in parameters(cls):
        given["horizon"] = horizon
    return build(cls, given)


def _fold(name: str) -> str:
    return name.replace("_", "").casefold()


def _look_up(name: str) -> type:
    for known in (*_HOMES, *PLUGINS):
        if _fold(known) == _fold(name):
            return PLUGINS.get(known) or getattr(_HOMES[known], known)
    raise ValueError(
        f"unknown name {name!r}; {suggest(name, [*_HOMES, *PLUGINS, 'sweep'])} "
        "(text needs quotes, and a plug-in needs --load)"
    )


def load_plugins(path: str | os.PathLike[str]) -> dict[str, type]:
    """Run a Python file, and make its agents, oracles and environments usable in expressions.

    Those are its public classes that have a `start` method or extend `gymnasium.Env`. They travel
    to workers by value, so a worker needs no copy of the file. Returns them by name.
    """
    file = Path(path)
    if not file.is_file():
        raise ValueError(f"there is no plug-in file {file}; check the path")
    source = file.read_bytes()
    # The name carries the source, so that stored runs of an edited file are not reused.
    module = types.ModuleType(f"plugin_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = str(file.resolve())
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        raise ValueError(f"{file} failed to load: {type(error).__name__}: {error}") from error
    cloudpickle.register_pickle_by_value(module)
    found = {
        name: cls
        for name, cls in vars(module).items()
        if isinstance(cls, type) and cls.__module__ == module.__name__ and not name.startswith("_")
        if hasattr(cls, "start") or issubclass(cls, gymnasium.Env)
    }
    if not found:
        raise ValueError(
            f"{file} defines no class with a start method and no Gymnasium environment"
        )
    for name in found:
        if _fold(name) in map(_fold, _HOMES):
            raise ValueError(f"{file} defines {name}, which is a built-in name; rename it")
    PLUGINS.update(found)
    _PLUGIN_FILES.update(dict.fromkeys(found, (file.name, importlib.util.decode_source(source))))
    return found


def plugin_files(expressions: str) -> dict[str, str]:
    """The text of each loaded file that these expressions draw on, by file name."""
    words = set(re.findall(r"\w+", expressions))
    return dict(file for name, file in _PLUGIN_FILES.items() if name in words)
