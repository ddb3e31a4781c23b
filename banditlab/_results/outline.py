"""What a study consists of, as plain data. With the runs, it is all that results need."""

import ast
import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from banditlab._core.component import arguments, is_default, origin, parameters, spell
from banditlab._core.records import ROLES, TOTALS, Run
from banditlab._core.validate import one_of
from banditlab._plugins.expression import parse

Runs = dict[tuple[str, int], Run]  # by key and seed


def find_label(baseline: object, labels: Collection[str], role: str = "baseline") -> str:
    """The label of a learner that is given as itself, by label, or as an expression."""
    label = baseline if isinstance(baseline, str) else spell(baseline)
    if label not in labels:
        with contextlib.suppress(ValueError):
            thing = parse(label) if isinstance(baseline, str) else baseline
            spelt = [own for own in labels if own == spell(thing)]
            label = next(iter(spelt or (own for own in labels if _spells(own, thing))), label)
    return one_of(role, label, labels)


def _spells(label: str, thing: object) -> bool:
    """A sweep's labels spell out the swept argument, even where it equals the default."""

    def spells(node: ast.expr, value: object) -> bool:
        if not isinstance(node, ast.Call):
            is_number = isinstance(node, ast.Constant) and isinstance(value, int | float)
            return node.value == value if is_number else ast.unparse(node) == spell(value)  # type: ignore[attr-defined]
        maker, given = origin(value) or (type(value), arguments(value))
        defaults = {name: parameter.default for name, parameter in parameters(maker).items()}
        written = dict(zip(defaults, node.args, strict=False))
        written |= {str(word.arg): word.value for word in node.keywords}
        return ast.unparse(node.func) == maker.__name__ and all(
            spells(written[name], own) if name in written else is_default(own, defaults[name])
            for name, own in (defaults | given).items()
        )

    try:
        return spells(ast.parse(label, mode="eval").body, thing)
    except (SyntaxError, KeyError):
        return False


@dataclass(frozen=True)
class Cell:
    """One learner on one environment."""

    key: str
    env: str
    learner: str
    env_family: str  # the label that all of a sweep share
    learner_family: str
    settings: dict[str, Any]  # the swept values
    promised_coverage: float | None


@dataclass(frozen=True)
class Outline:
    game: str
    cells: list[Cell]
    seeds: list[int]
    switches: dict[str, list[int]]  # by environment
    study: dict[str, Any]  # as a study file spells it
    loaded: list[str]  # the plug-in files that it draws on
    sources: dict[str, str]  # their text, and that of the files beside them that they import
    revealed: list[str]  # the numbers that settings reveal, whose totals are columns

    @property
    def role(self) -> str:
        """The name of the learners' column."""
        return ROLES[self.game]

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*TOTALS[self.game], *self.revealed, *self.study.get("metrics", ()))

    @property
    def bounded_metric(self) -> str:
        """The total that the theorems speak of."""
        return "pseudo_regret" if self.game == "bandit" else "regret"

    @property
    def swept(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell.settings))

    @property
    def timing(self) -> str:
        """To follow an environment's label: any delay and batch, since they change every figure.

        One that is swept is in the label already.
        """
        given = {name: self.study.get(name) for name in ("delay", "batch")}
        return "".join(
            f", {name} {value}" for name, value in given.items() if isinstance(value, int)
        )

    def includes(self, other: "Outline") -> bool:
        own = {(cell.key, cell.env, cell.learner) for cell in self.cells}
        has_cells = all((cell.key, cell.env, cell.learner) in own for cell in other.cells)
        return has_cells and set(other.seeds) <= set(self.seeds)
