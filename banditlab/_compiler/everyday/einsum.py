"""`np.einsum`, as the loops that its subscripts spell."""

import string
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

_PARAMETERS = "subscripts, a, b=None, c=None, d=None, e=None, optimize=False"


def einsum(
    subscripts: Any,
    a: Any,
    b: Any = None,
    c: Any = None,
    d: Any = None,
    e: Any = None,
    optimize: Any = False,
) -> Any:
    given = dict(zip("abcde", (a, b, c, d, e), strict=True))
    operands = {name: kind for name, kind in given.items() if isinstance(kind, types.Type)}
    operands = {name: k for name, k in operands.items() if not isinstance(k, types.Omitted)}
    if not isinstance(subscripts, types.StringLiteral) or not all(
        isinstance(kind, types.Array) and kind.ndim for kind in operands.values()
    ):
        return None
    samples = [np.ones((1,) * kind.ndim, as_dtype(kind.dtype)) for kind in operands.values()]
    try:
        sample = np.einsum(subscripts.literal_value, *samples)
    except ValueError:
        return None
    inputs, output = _spelt_out(subscripts.literal_value, [kind.ndim for kind in operands.values()])
    is_view = len(operands) == 1 and len(output) > 0 and set(output) == set(inputs[0])
    scope = {"np": np, "dtype": sample.dtype.type, "__name__": __name__}
    exec(_loops(dict(zip(operands, inputs, strict=True)), output, is_view=is_view), scope)
    return scope["einsum"]


def _spelt_out(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """With letters in place of "...", and with the result's."""
    text, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = text.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    spare = spare[: max(hidden)]
    if not arrow:
        output = "..." + "".join(sorted(x for x in text if x.isalpha() and text.count(x) == 1))
    inputs = [t.replace("...", spare[len(spare) - n :]) for t, n in zip(terms, hidden, strict=True)]
    return inputs, output.replace("...", spare)


def _loops(inputs: dict[str, str], output: str, *, is_view: bool) -> str:
    letters = dict.fromkeys(output + "".join(inputs.values()))
    lines = [f"n{letter} = 1" for letter in letters]
    for name, term in inputs.items():
        lines += [f"n{x} = {name}.shape[{at}] if n{x} == 1 else n{x}" for at, x in enumerate(term)]
    for name, term in inputs.items():  # it stretches an axis of length 1, and refuses any other
        lines.append(f"{name}_ = np.broadcast_to({name}, ({''.join(f'n{x}, ' for x in term)}))")
    lines.append(f"out = np.zeros(({''.join(f'n{x}, ' for x in output) or '1,'}), dtype)")
    lines += [" " * depth + f"for i{x} in range(n{x}):" for depth, x in enumerate(letters)]
    place = ", ".join(f"i{x}" for x in output) or "0"
    factors = (f"{name}_[{', '.join(f'i{x}' for x in term)}]" for name, term in inputs.items())
    lines.append(" " * len(letters) + f"out[{place}] += {' * '.join(factors)}")
    # Where NumPy gives a view, ours is read-only: a write to it would reach nothing.
    result = "np.broadcast_to(out, out.shape)" if is_view else "out" if output else "out[0]"
    return "\n ".join([f"def einsum({_PARAMETERS}):", *lines, f"return {result}"])
