"""Sends work to another process, which then runs this process's code or refuses.

A script and a loaded plug-in travel by value. A worker imports the user's other modules for itself:
anew for each study, since it may have been started before an edit. It is then given the values
that they hold here, and its code is checked against ours.
"""

import functools
import importlib
import io
import pickle
import sys
from contextlib import suppress
from typing import Any

import cloudpickle

from banditlab._core.sources import FAULTS, describe_module, is_library, places_of
from banditlab._plugins.fingerprint import Binding, survey

_latest_study: list[str] = []


class OtherCode(Exception):
    pass


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """A cached function would go by name, even from a script that no worker can import."""
        if type(value) is type(_A_CACHED_FUNCTION) and not _is_imported(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # in Python 3.11 it holds a lock
            return type(value), (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


_A_CACHED_FUNCTION = functools.cache(len)


def _dumps(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _is_imported(module_name: str) -> bool:
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return module_name in sys.modules and module_name.partition(".")[0] not in by_value


def pack(work: Any, study: str) -> bytes:
    found = survey(work)
    modules = {name: describe_module(name) for name in found.modules}
    bindings = [
        one for one in found.bindings.values() if _is_imported(one.module) and _travels(one)
    ]
    own = (name for name in modules if _is_imported(name) and not is_library(name))
    paths = sorted({str(place.absolute().parent) for name in own for place in places_of(name)})
    return pickle.dumps((study, paths, modules, found.code, _dumps((work, bindings))))


def _travels(binding: Binding) -> bool:
    """A lock or a connection does not. The worker's module makes its own."""
    with suppress(*FAULTS):
        return bool(_dumps(binding))
    return False


def unpack(packed: bytes) -> Any:
    study, paths, modules, code, content = pickle.loads(packed)
    if _latest_study != [study] and not all(map(is_library, modules)):
        sys.path[:] = [*paths, *(path for path in sys.path if path not in paths)]
        _forget_users_modules()
        _latest_study[:] = [study]
    for name, expected in modules.items():
        if places_of(name) and (found := describe_module(name)) != expected:
            if is_library(name):
                raise OtherCode(f"it has {_spelt(found)}, and the study has {_spelt(expected)}")
            raise OtherCode(f"its copy of the module {name} is not the study's")
    work, bindings = pickle.loads(content)
    for module, owner, name, value in bindings:
        with suppress(ImportError, AttributeError, TypeError):  # as with an Enum's members
            setattr(owner or importlib.import_module(module), name, value)
    for name, digests in survey(work).code.items() if code else ():
        if digests != code.get(name, digests):
            raise OtherCode(f"its {name} is not the study's; save the file, and reload the module")
    return work


def _spelt(library: Any) -> str:
    return f"{library[0]} {' or '.join(library[1])}"


def _forget_users_modules() -> None:
    tops = {name.partition(".")[0] for name in sys.modules} - {"__main__", "__mp_main__"}
    own = {top for top in tops if not is_library(top)}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in own and str(getattr(module, "__file__", "")).endswith(".py"):
            del sys.modules[name]
    importlib.invalidate_caches()
