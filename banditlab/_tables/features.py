"""Columns as a matrix of features."""

from typing import NamedTuple, Self

import numpy as np

from banditlab._core.validate import Bools, Floats, Ints, fits_in_memory
from banditlab._tables.columns import Column
from banditlab._tables.findings import Findings, count
from banditlab._tables.variables import Variable, read_variables

Block = tuple[Floats | Ints, int]  # numbers; or one-hot levels, −1 for none, and their count
_ROWS_AT_A_TIME = 4096  # so that the rows stay in cache while all their columns are written


class Scale(NamedTuple):
    """Fills gaps with the mean and, if it standardises, gives mean 0 and variance 1."""

    fill: float
    exponent: int = 0  # scaling by a power of two is exact, and keeps the squares within range
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Floats, *, standardise: bool) -> Self:
        gaps = np.isnan(values)
        known = values[~gaps] if gaps.any() else values
        fill = float((known / len(known)).sum())
        if not standardise:
            return cls(fill)
        low, high = known.min(), known.max()
        largest = max(-low, high)
        if high / 2 - low / 2 <= 4 * np.spacing(largest):  # constant but for rounding
            return cls(fill, spread=0.0)
        exponent = -int(np.frexp(largest)[1])
        scaled = cls(fill, exponent).apply(values)
        return cls(fill, exponent, scaled.mean(), scaled.std())

    def apply(self, values: Floats) -> Floats:
        if not self.spread:
            return np.zeros_like(values)
        scaled: Floats = np.ldexp(values, self.exponent)
        np.copyto(scaled, np.ldexp(self.fill, self.exponent), where=np.isnan(scaled))
        scaled -= self.mean
        scaled /= self.spread
        return scaled


Coding = Scale | list[str]  # how a variable becomes features: a scale, or the levels in order


def block_of(variable: Variable, coding: Coding) -> Block:
    if isinstance(coding, Scale):
        return coding.apply(np.asarray(variable.values, np.float64)), 1
    places = {level: at for at, level in enumerate(coding)}
    codes = np.array([places.get(level, -1) for level in variable.levels or ()])
    return codes[np.asarray(variable.values, np.int64)], len(coding)


def encode(
    columns: list[Column], kept: Bools, findings: Findings, *, standardise: bool
) -> tuple[Floats, str]:
    """The kept rows as a matrix, and a phrase for the summary."""
    variables = [*read_variables([column.keep(kept) for column in columns], findings).values()]
    blocks = [
        block_of(one, one.levels or Scale.of(np.asarray(one.values), standardise=standardise))
        for one in variables
    ]
    if standardise:
        # Sums round differently in another order, so the file's order must not reach the agents.
        blocks.sort(key=lambda block: block[0].astype(">f8").tobytes())
    matrix = as_matrix(blocks, int(kept.sum()), intercept=standardise)
    return matrix, outline(variables, matrix, intercept=standardise)


def as_matrix(blocks: list[Block], rows: int, *, intercept: bool) -> Floats:
    width = sum(size for _, size in blocks) + intercept
    fits_in_memory(f"{rows:,} rows of {width:,} features", rows * width, fix="use features=")
    matrix = np.zeros((rows, width))
    for first in range(0, rows, _ROWS_AT_A_TIME):
        some, start = matrix[first : first + _ROWS_AT_A_TIME], 0
        for block, size in blocks:
            values = block[first : first + _ROWS_AT_A_TIME]
            if block.dtype == np.float64:
                some[:, start] = values
            else:
                some[np.arange(len(some)), start + np.maximum(values, 0)] = values >= 0
            start += size
        some[:, start:] = 1
    return matrix


def outline(variables: list[Variable], matrix: Floats, *, intercept: bool) -> str:
    used = len({variable.column.position for variable in variables})
    how = "with the intercept" if intercept else "unscaled, no intercept"
    return f"{count(used, 'column')} -> {count(matrix.shape[1], 'feature')} ({how})"


def standardised(values: Floats) -> Floats:
    """Mean 0 and variance 1, or all 0 for a constant."""
    return Scale.of(values, standardise=True).apply(values)
