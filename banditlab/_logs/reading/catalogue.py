"""A second table, with a row for each arm."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from banditlab._core.validate import Floats
from banditlab._logs.reading.actions import arm_labels, places_among
from banditlab._logs.reading.encoding import Encoding, variables_in
from banditlab._tables.cells import fold
from banditlab._tables.features import outline
from banditlab._tables.sources import Keys, Source, listed, load


class Catalogue(NamedTuple):
    names: list[str]
    traits: Floats
    encoding: Encoding
    outline: str
    remarks: list[str]

    def of(self, arms: Any) -> "Catalogue":
        """Those arms alone, in that order."""
        names = arm_labels(self.names if arms is None else arms)
        places = places_among(names, self.names)
        if (places < 0).any():
            raise ValueError(f"arm_features has no row for the arm {names[places.argmin()]!r}")
        return self._replace(names=names, traits=self.traits[places])


def read_catalogue(
    source: Source,
    key: str,
    picks: dict[str, Keys],
    standardise: bool,
    like: Encoding | None,
    **reading: Any,
) -> tuple[Catalogue, dict[str, Keys]]:
    """`picks` holds features=, drop=, text= and numbers=. Returns those left for the log itself."""
    with load(source, key, **reading) as table:
        findings = table.findings
        findings.hint += "in arm_features, "
        label = table.find("the arms' labels need the name of the action's column", key)
        headings = {fold(c.name) for c in table.columns if c.name} - {fold(label.name)}
        own, rest = {}, {}
        for name, keys in picks.items():
            own[name] = [k for k in listed(keys) if isinstance(k, str) and fold(k) in headings]
            rest[name] = None if keys is None else [k for k in listed(keys) if k not in own[name]]
        for kind in ("text", "numbers"):
            for at, column in table.find_all(kind, own[kind]).items():
                table.columns[at] = replace(column, declared=kind)
        levels, names = replace(label, declared="text").labels()
        label.refuse(np.array([not name for name in names])[levels], "names no arm")
        label.refuse(levels != np.arange(len(levels)), "is there twice; give each arm one row")
        inputs = table.inputs([label], own["features"] or None, own["drop"])
        if not inputs:
            raise ValueError("no column describes the arms; add one, or list the arms in arms=")
        variables = variables_in(inputs, findings, like)
    encoding = like or Encoding.of(variables, standardise=standardise)
    traits = encoding.matrix(variables, len(names))
    made = outline([*variables.values()], traits, intercept=standardise)
    return Catalogue(names, traits, encoding, made, findings.remarks), dict(rest)
