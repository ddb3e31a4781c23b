"""The file that says which study a folder holds. docs/studies.md describes the format."""

import dataclasses
import hashlib
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

from banditlab._core.versions import packages
from banditlab._results.outline import Cell, Outline
from banditlab._results.parts import write_whole

FORMAT = 3
NAME, SPARE = "manifest.json", ".manifest.spare"
OWN_PARTS, PARTS_OF_THE_FOLDER_ABOVE = "parts", "../../parts"
_FAMILIES = ("env_family", "learner_family")


class Damaged(ValueError):
    pass


class Manifest(NamedTuple):
    outline: Outline
    parts: str  # the path of the runs, from the manifest's folder
    packages: dict[str, str]  # of the process that planned the study


def exists(directory: Path) -> bool:
    return any((directory / name).exists() for name in (NAME, SPARE))


def new(outline: Outline) -> Manifest:
    return Manifest(outline, OWN_PARTS, packages())


def write(directory: Path, manifest: Manifest) -> None:
    """A family's label is as long as its sweep, so it is written once, and cells give its place."""
    outline, places = manifest.outline, dict[str, int]()
    cells = [
        vars(cell)
        | {name: places.setdefault(getattr(cell, name), len(places)) for name in _FAMILIES}
        for cell in outline.cells
    ]
    head = {"format": FORMAT, "packages": manifest.packages, "parts": manifest.parts}
    fields = head | vars(outline) | {"cells": cells, "families": list(places)}
    content = json.dumps(fields | {"digest": _digest(fields)}, indent=1).encode()
    for name in (SPARE, NAME):
        write_whole(directory / name, content)


def read(directory: Path) -> Manifest:
    if not exists(directory):
        raise ValueError(f"{directory} holds no results ({NAME} is missing); check the path")
    for name in (NAME, SPARE):
        if manifest := _read(directory / name):
            if name == SPARE:
                logging.getLogger("banditlab").warning(
                    f"{directory / NAME} is damaged or missing, so its spare copy is used."
                )
            return manifest
    raise Damaged(
        f"{directory / NAME} is damaged or not banditlab's. If the folder holds runs, run their "
        "study again with it as --out, and they are found; if not, give another folder"
    )


def _read(file: Path) -> Manifest | None:
    try:
        fields: dict[str, Any] = json.loads(file.read_bytes())
        if fields["format"] <= FORMAT:
            digest = fields.pop("digest", None)  # formats 1 and 2 have none
            is_whole = digest == _digest(fields) or (digest is None and fields["format"] in (1, 2))
            if not is_whole or fields["parts"] not in (OWN_PARTS, PARTS_OF_THE_FOLDER_ABOVE):
                return None
            return Manifest(_outline(fields), fields["parts"], dict(fields["packages"]))
    except (FileNotFoundError, ValueError, LookupError, TypeError, RecursionError):
        return None
    raise ValueError(
        f"{file.parent} has format {fields['format']}; upgrade banditlab to open it. "
        f"If this version wrote it, {file.name} is damaged: delete that file"
    )


def _digest(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def _outline(fields: dict[str, Any]) -> Outline:
    cells = fields["cells"]
    if fields["format"] > 1:  # in format 1, each cell spells out its families
        families = fields["families"]
        cells = [cell | {name: families[cell[name]] for name in _FAMILIES} for cell in cells]
    fields = {"revealed": []} | fields  # formats 1 and 2 have none
    own = {field.name: fields[field.name] for field in dataclasses.fields(Outline)}
    own["cells"] = [Cell(**cell) for cell in cells]
    return Outline(**own)
