"""A column of cells, read as numbers or as labels."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._tables.cells import MISSING, Cell, as_cell, detect_decimal, is_gap, spell, to_number
from banditlab._tables.findings import Findings, and_more

# Meant as a number, though not written as one: $5, (12), 7%, 1,234, 3 kg, 2.5mm.
_DRESSED_NUMBER = re.compile(r"\W{0,3}\d([\d.,' ]*\W{0,2}|[\d.,]* \D{1,6}|\d*[.,]\d+\D{1,6})")
_WITH_UNIT = re.compile(r"([+-]?)([^\d.,(+-]*)([+-]?[.,]?\d(?:[\d.,' ]*\d)?)([^\d-]*)")
_THOUSANDS_OR_NOT = r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*"
_TRUTH = {"true": 1.0, "false": 0.0}
# Only where a number is needed. As a feature, such a column has two levels.
_ANSWERS = _TRUTH | dict.fromkeys(("yes", "y", "t"), 1.0) | dict.fromkeys(("no", "n", "f"), 0.0)


@dataclass(frozen=True)
class Column:
    name: str  # empty where the table gives none
    position: int
    cells: "pd.Series[Any]"  # indexed by line or row, and its index is named "line" or "row"
    findings: Findings
    decimal: str | None = None
    decimal_in_doubt: bool = False
    declared: Literal["text", "numbers"] | None = None

    def __str__(self) -> str:
        return f"column {self.key}"

    @property
    def key(self) -> str:
        """What a user would type to pick this column."""
        return repr(self.heading)

    @property
    def heading(self) -> str | int:
        return self.name or self.position

    def keep(self, wanted: Bools) -> Self:
        return self if wanted.all() else replace(self, cells=self.cells[wanted])

    def entries(self) -> list[Self]:
        """A column for each entry, if the cells are vectors of one length; or else this one."""
        if self.cells.dtype.kind != "O" or self.cells.dtype == "str" or self.declared == "text":
            return [self]
        filled = self.cells.dropna()
        if filled.empty or not pd.api.types.is_list_like(filled.iloc[0]):
            return [self]
        with suppress(ValueError, TypeError):
            vectors = pd.DataFrame(np.array(filled.tolist(), dtype=float), filled.index)
            return [replace(self, cells=c) for _, c in vectors.reindex(self.cells.index).items()]
        self.findings.remarks.append(
            f"{self} is read as text: its lists are not numbers of one length"
        )
        return [self]

    def refuse(self, faulty: Bools, complaint: str) -> None:
        """Raise an error that quotes the first faulty cell, if there is one."""
        if faulty.any():
            raise ValueError(self._about(faulty, complaint))

    def remark(self, doubtful: Bools, comment: str) -> None:
        if doubtful.any():
            self.findings.remarks.append(self._about(doubtful, comment))

    def numbers(self) -> Floats:
        """The values, with NaN for gaps, and for words if the column is declared as numbers."""
        return self._numbers(words_are_gaps=self.declared == "numbers")

    def rewards(self) -> Floats:
        """A word such as "clicked" must not pass for a gap, which may then count as 0."""
        return self._numbers(words_are_gaps=False)

    def _numbers(self, *, words_are_gaps: bool) -> Floats:
        values, strays = self.parsed
        if strays.any():
            values = self._without_strays(values, strays, words_are_gaps)
        self.refuse(np.isinf(values), "is infinite; correct or empty it")
        if self.decimal_in_doubt and self.cells.dtype.kind in "OU":
            written = self.cells
            if written.dtype == object:  # a number that was never text is in no doubt
                written = written.map(lambda cell: cell if isinstance(cell, str) else "")
            texts = written.astype(str).str
            marked = texts.contains("[.,]").to_numpy(bool)
            if marked.any() and texts.fullmatch(_THOUSANDS_OR_NOT)[marked].all():
                self.refuse(
                    marked,
                    "has either a decimal mark or a thousands separator; pass decimal='.' or "
                    "decimal=',' to say which is the decimal mark",
                )
        return values

    def _without_strays(self, values: Floats, strays: Bools, words_are_gaps: bool) -> Floats:
        codes, cells = self._distinct
        answers = np.array([_ANSWERS.get(str(cell).lower(), np.nan) for cell in cells])[codes]
        answered, known = np.where(strays, answers, values), ~np.isnan(values)
        if np.isin(answered[strays | known], (0, 1)).all():
            return answered
        has_digit = np.array([bool(re.search(r"\d", str(cell))) for cell in cells])[codes]
        hint = "" if self.declared == "numbers" else f"numbers=[{self.key}], "
        self.refuse(
            strays & has_digit,
            f"is not a number; correct or empty it, or pass {hint}decimal= or header=",
        )
        if not (words_are_gaps and known.any()):
            self.refuse(strays, "is not a number; write one, or yes or no, or empty it")
        self.remark(strays, "is taken for a missing number")
        return values

    def numbers_unless_text(self) -> Floats | None:
        """The values, or None for a column of categories. One that is neither is an error."""
        if self.declared == "text":
            return None
        values, strays = self.parsed
        if self.declared == "numbers" or not strays.any():
            return self.numbers()
        codes, cells = self._distinct
        numbers, words = values[~np.isnan(values)], pd.Series(codes[strays]).value_counts()
        dressed = words[[bool(_DRESSED_NUMBER.fullmatch(str(cells[at]))) for at in words.index]]
        filled = len(numbers) + words.sum()
        if 2 * (len(numbers) + dressed.sum()) <= filled:
            return None
        fix = f"pass numbers=[{self.key}] or text=[{self.key}]"
        # A short scale with a word on it, such as 2, 3, 4, "5more", may well be categories.
        is_short = len(np.unique(numbers)) + len(words) <= min(15, filled / 3)
        is_usual = words.min() >= max(3, filled / 20)
        if not (is_short and is_usual and dressed.empty and (numbers % 1 == 0).all()):
            self.refuse(
                strays, f"is not a plain number; correct or empty it, set decimal=, or {fix}"
            )
        self.remark(strays, f"is not a number, so the column is read as text; {fix}")
        return None

    @cached_property
    def typed(self) -> "pd.Series[Any]":
        """Much as pandas reads it: numbers if all are, and else the cells. Nothing is refused."""
        cells = self.cells
        if cells.dtype not in ("str", object) or self.declared == "text":
            return cells
        glimpse = replace(self, cells=cells.iloc[:100])  # many ids are slow to fail as numbers
        if self.declared == "numbers" or not (glimpse.parsed[1].any() or self.parsed[1].any()):
            values = self.parsed[0]
            if str(cells.iloc[0]).lower() in _TRUTH and not np.isnan(values).any():
                return pd.Series(values == 1, cells.index)
            if not (np.abs(values) >= 2**53).any():  # long ids would round to one float
                are_whole = (values[:100] % 1 == 0).all() and (values % 1 == 0).all()
                return pd.Series(
                    values.astype(np.int64) if are_whole else values, cells.index, copy=False
                )
        return (
            cells.mask(cells.isin(MISSING - {"NA"}))
            if cells.dtype == "str"
            else cells.mask(cells == "")
        )

    def labels(self) -> tuple[Ints, list[str]]:
        """Each row's level, and the levels by first appearance. Missing cells share level ""."""
        if self.declared == "numbers":
            return replace(self, cells=pd.Series(self.numbers()), declared=None).labels()
        codes, cells = self._distinct
        labels = [spell(cell) for cell in cells]
        if self.declared != "text":
            present = set(labels)
            missing = MISSING - _codes_like_gaps(present - MISSING)
            # pandas saves 1 as 1.0 in a column with a gap, so joined files hold both.
            wholes = {n[:-2] for n in present if re.fullmatch(r"-?\d+[.,]0", n)} & present
            twins = {whole + tail: whole for whole in wholes for tail in (".0", ",0")}
            self.remark(
                np.array([label in twins for label in labels])[codes],
                f"is merged with the whole number; pass text=[{self.key}] to keep them apart",
            )
            labels = ["" if label in missing else twins.get(label, label) for label in labels]
        levels, names = pd.factorize(np.array(labels, dtype=object))
        return levels[codes].astype(np.int64), list(names)

    @cached_property
    def parsed(self) -> tuple[Floats, Bools]:
        """The values, and which cells are neither a number nor a gap."""
        with suppress(ValueError):
            return self._plain_numbers(), np.zeros(len(self.cells), dtype=bool)
        codes, cells = self._distinct
        if all(is_gap(cell) or str(cell).lower() in _TRUTH for cell in cells):
            values = [_TRUTH.get(str(cell).lower()) for cell in cells]
        else:
            bare = _without_unit(cells) if self.declared == "numbers" else cells
            decimal = self.decimal or (None if bare is cells else detect_decimal(bare, None)[0])
            values = [to_number(cell, decimal) for cell in bare]
        strays = np.array([v is None and not is_gap(c) for v, c in zip(values, cells, strict=True)])
        return np.array(values, dtype=np.float64)[codes], strays[codes]

    def _plain_numbers(self) -> Floats:
        """The usual case at Arrow's speed. It rounds as `float` does, which pandas does not."""
        if self.cells.dtype.kind in "iuf":
            return self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
        if self.cells.dtype != "str":
            raise ValueError("not all text")
        cells = self.cells
        if self.decimal == ",":  # a point then groups thousands, which Arrow must not read
            cells = cells.str.replace(".", "_").str.replace(",", ".")
        with suppress(ValueError):
            return _cast(cells)
        return _cast(cells.mask(self.cells.isin(MISSING)))

    @cached_property
    def _distinct(self) -> tuple[Ints, list[Cell]]:
        try:
            codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        except (TypeError, NotImplementedError):  # lists have no hash
            codes, values = pd.factorize(self.cells.astype(str), use_na_sentinel=False)
        return codes, [as_cell(value) for value in values.tolist()]

    def _about(self, chosen: Bools, comment: str) -> str:
        first, places = int(chosen.argmax()), self.cells.index
        cell = spell(as_cell(self.cells.iloc[first]))[:40]
        return f"{self}, {places.name} {places[first]}{and_more(chosen.sum())}: {cell!r} {comment}"


def _cast(texts: "pd.Series[Any]") -> Floats:
    pa.array(texts.iloc[:100]).cast(pa.float64())  # failing is slow, so fail early
    return np.asarray(pa.array(texts).cast(pa.float64()))


def _codes_like_gaps(labels: set[str]) -> set[str]:
    """Beside EU and APAC, NA is a region."""
    coded = all(re.fullmatch("[A-Z]{2,5}", label) for label in labels)
    return {"NA"} if labels and coded and not {"YES", "TRUE"} & labels else set()


def _without_unit(cells: list[Cell]) -> list[Cell]:
    """$5 and $7 as 5 and 7. Where units differ, as in 5 and 7k, the cells stay as they are."""
    matches = [_WITH_UNIT.fullmatch(spell(cell)) for cell in cells]
    if len({(match[2].strip(), match[4].strip()) for match in matches if match}) != 1:
        return cells
    pairs = zip(matches, cells, strict=True)
    return [m[1] + m[3] if m and isinstance(cell, str) else cell for m, cell in pairs]
