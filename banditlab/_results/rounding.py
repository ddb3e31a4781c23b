"""Labels for people, whose long numbers are rounded. The labels in the data stay exact."""

import math
import re
from collections import Counter
from collections.abc import Iterable

_DIGITS, _ALL_DIGITS = 4, 17
_MOST_TYPED_DIGITS = 9  # a number with more was computed
_TEXT_OR_NUMBER = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![^\s=(\[,])-?(\d+\.\d+)(?:e[-+]\d+)?(?![\w.])"""
)


def rounded(labels: Iterable[str]) -> dict[str, str]:
    """Each label's short form, with more digits where it takes them to tell two apart."""
    digits = dict.fromkeys(labels, _DIGITS)
    short = {label: _to_digits(label, _DIGITS) for label in digits}
    while len(taken := Counter(short.values())) < len(short):
        for label in [label for label in short if taken[short[label]] > 1]:
            digits[label] += 1
            short[label] = _to_digits(label, digits[label])
    return short


def each_rounded(labels: Iterable[str]) -> list[str]:
    listed = list(labels)
    short = rounded(listed)
    return [short[label] for label in listed]


def _to_digits(label: str, digits: int) -> str:
    def shortened(found: re.Match[str]) -> str:
        is_long = len((found[1] or "").replace(".", "").strip("0")) > _MOST_TYPED_DIGITS
        return _number(float(found[0]), digits) if is_long else found[0]

    return label if digits >= _ALL_DIGITS else _TEXT_OR_NUMBER.sub(shortened, label)


def _number(value: float, digits: int) -> str:
    if 10**digits <= abs(value) < 1e9:
        return f"{value:.0f}"
    while f"{value:.{digits}g}" == "1" and not math.isclose(value, 1, rel_tol=1e-12):
        digits += 1  # a discount of 0.99997 is not one of 1
    return f"{value:.{digits}g}"
