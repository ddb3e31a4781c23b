"""What a function's instructions say that it uses."""

import dis
import functools
import hashlib
import inspect
import itertools
import types
from typing import NamedTuple


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Reading(NamedTuple):
    """Of a function and those defined inside it."""

    digest: str
    loaded: frozenset[str]  # the globals
    names: frozenset[str]  # those, and the attributes
    attributes: frozenset[str]  # those that are read
    assigned: frozenset[str]  # as in `thing.name = ...`
    indexed: frozenset[str]  # as in `thing.name[k] = ...`


@functools.lru_cache(maxsize=4096)
def read(code: types.CodeType) -> Reading:
    inner = [read(constant) for constant in code.co_consts if inspect.iscode(constant)]
    constants = [
        sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
        for constant in code.co_consts
        if not inspect.iscode(constant)
    ]
    steps = list(dis.get_instructions(code))
    loaded = frozenset(step.argval for step in steps if step.opname == "LOAD_GLOBAL")
    attributes = frozenset(step.argval for step in steps if step.opname == "LOAD_ATTR")
    assigned = frozenset(step.argval for step in steps if step.opname == "STORE_ATTR")
    stores = (steps[:at] for at, step in enumerate(steps) if step.opname == "STORE_SUBSCR")
    indexed = frozenset(filter(None, map(_attribute_before_the_index, stores)))
    names = frozenset(code.co_names)
    if names & {"hasattr", "getattr"}:
        names |= {constant for constant in code.co_consts if isinstance(constant, str)}
    form = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_freevars
    own = code.co_code, code.co_exceptiontable, code.co_names, form, constants
    return Reading(
        digest_of(own, [found.digest for found in inner]),
        loaded.union(*(found.loaded for found in inner)),
        names.union(*(found.names for found in inner)),
        attributes.union(*(found.attributes for found in inner)),
        assigned.union(*(found.assigned for found in inner)),
        indexed.union(*(found.indexed for found in inner)),
    )


def _attribute_before_the_index(steps: list[dis.Instruction]) -> str | None:
    pushed = 0
    while steps and pushed < 1:
        step = steps.pop()
        pushed += dis.stack_effect(step.opcode, step.arg)
    return steps[-1].argval if steps and steps[-1].opname == "LOAD_ATTR" else None


def line_that_names(code: types.CodeType, name: str) -> int:
    places = (step.positions for step in dis.get_instructions(code) if step.argval == name)
    return next((at.lineno for at in places if at and at.lineno), code.co_firstlineno)


def returns_a_value(code: types.CodeType) -> bool:
    steps = list(dis.get_instructions(code))
    for before, step in itertools.pairwise(steps):
        given = step if step.opname == "RETURN_CONST" else before
        if step.opname in ("RETURN_VALUE", "RETURN_CONST") and given.argrepr != "None":
            return True
    return False
