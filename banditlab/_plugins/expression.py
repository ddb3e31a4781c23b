"""One spelling everywhere: expressions such as `OFUL(Ridge(reg=0.1))`, parsed and never run."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from banditlab._core.component import bind, build, parameters, sweep
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.validate import brief
from banditlab._plugins.registry import look_up

_LONGEST_QUOTING_ERROR = 1000
_CONSTANTS = {"true": True, "false": False, "none": None, "inf": math.inf}
_QUOTED = re.compile(r"""(\w*)('[^']*'|"[^"]*")""")
# A file's name with a backslash that `repr` would not have written: not doubled, and no code.
_WINDOWS_PATH = re.compile(r""".*[^\\]\\(?![\\'"]|x[\da-f]{2}|u[\da-f]{4}).*\.\w+['"]""")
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
    text = re.sub(r"^[A-Za-z][\w^-]*", lambda name: re.sub("[-^]", "", name[0]), expression.strip())
    quoted = repr(brief(expression))
    try:
        tree = ast.parse(_QUOTED.sub(_keep_backslashes, text), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        if "\\" in text:
            raise ValueError(
                "cannot read the expression; if it holds a path, write / for each backslash"
            ) from None
        raise ValueError(
            f"cannot read {quoted}; write it as in Python, such as OFUL(Ridge(reg=0.1))"
        ) from None
    if isinstance(tree, ast.Tuple):
        raise ValueError(f"{quoted} holds several things; give each its own flag or entry")
    try:
        return _evaluate(tree, horizon, outermost=True)
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"in {quoted}: {error}") from error
    except ValueError as error:
        if min(len(expression), len(message := str(error))) > _LONGEST_QUOTING_ERROR:
            raise ValueError(f"{brief(message)} {message[-100:]}") from None  # the fix is last
        raise


def _keep_backslashes(quoted: re.Match[str]) -> str:
    prefix, text = quoted.groups()
    return (prefix or ("r" if _WINDOWS_PATH.fullmatch(text) else "")) + text


def _evaluate(node: ast.expr, horizon: int | None = None, *, outermost: bool = False) -> Any:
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
        case ast.Name(id=name) if name.lower() in _CONSTANTS:
            return _CONSTANTS[name.lower()]
        case ast.Name(id=name):
            if outermost or isinstance(look_up(name), type):
                return _call(name, [], {}, horizon)
            return look_up(name)  # as in Python, a function can be an argument
        case ast.Call(func=ast.Name(id="sweep"), args=values, keywords=keywords):
            listed = [_evaluate(value, horizon, outermost=outermost) for value in values]
            return sweep(*listed, **bind(sweep, [], _named("sweep", keywords)))
        case ast.Call(func=ast.Name(id=name), args=positional, keywords=keywords):
            named = _named(name, keywords)
            return _call(name, [_evaluate(value) for value in positional], named, horizon)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="Log"), attr="simulate")):
            simulate = getattr(look_up("Log"), "simulate", None)
            return simulate(*map(_evaluate, node.args), **_named("Log.simulate", node.keywords))  # type: ignore[misc]
    raise ValueError(
        f"{brief(ast.unparse(node))!r} is not allowed in an expression; use names, calls, "
        "numbers, quoted text and lists"
    )


def _named(name: str, keywords: list[ast.keyword]) -> dict[str, Any]:
    named = {keyword.arg or "**": _evaluate(keyword.value) for keyword in keywords}
    if len(named) < len(keywords):
        raise ValueError(f"{brief(name)} was given an argument twice; give each once")
    return named


def _call(name: str, positional: list[Any], named: dict[str, Any], horizon: int | None) -> Any:
    maker = look_up(name)
    takes = parameters(maker)
    if "oracle" in takes and (
        misplaced := named.keys() - takes & parameters(look_up("Ridge")).keys()
    ):
        word = min(misplaced)
        raise ValueError(f"{word} belongs to the oracle; write {maker.__name__}(Ridge({word}=...))")
    given = bind(maker, positional, named)
    if horizon is not None and "horizon" in takes:
        given["horizon"] = horizon
    try:
        return build(maker, given)
    except (ValueError, TypeError, MemoryError):
        raise
    except FAULTS as error:
        raise ValueError(f"{maker.__name__} could not be built: {describe_error(error)}") from error
