"""Numba's pages of errors as one line: the user's file, the line, the cause and the cure."""

import linecache
import re
import traceback
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import errors

from banditlab._compiler.routines import Routine

FAILURES = (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError)
IN_PYTHON = "move that step into a method marked @bl.python"
READ_ONLY = "an array that it was given, or a global one, is read-only", "change a .copy() of it"

_MARK, _THEN = "banditlab says: ", " To mend that, "
# The first pattern that is found gives the cause and the cure.
_CAUSES = {
    f"{_MARK}(.*?){_THEN}(.*)": ("{0}", "{1}"),
    "name 'super'|LOAD_SUPER_ATTR": ("super() does not compile", "write Base.method(self, ...)"),
    "readonly array.*\n.*setitem|setitem\\(readonly|Cannot modify readonly": READ_ONLY,
    "Untyped global name '(\\w+)': Cannot determine Numba type of <class 'function'>": (
        "{0} is recursive, or a library's function that Numba does not support",
        IN_PYTHON,
    ),
    "Untyped global name '(\\w+)'": ("Numba does not support the global {0}", IN_PYTHON),
    "Unknown attribute '(\\w+)' of type Module\\(<module '([\\w.]+)'": (
        "Numba has no {1}.{0}",
        IN_PYTHON,
    ),
    "Unknown attribute '(\\w+)' of type ([\\w ]+)": ("Numba's {1} has no {0}", IN_PYTHON),
    "Use of unsupported NumPy function '([\\w.]+)'": ("Numba has no {0}", IN_PYTHON),
    "(Can(?:not|'t) unify .*?)(?:, defined at|$)": ("{0}", "give each variable one type"),
    r">>> _\w*(\(.*)": ("Numba does not have that operation for {0}", IN_PYTHON),
    ">>> (?:\\w*banditlab_)?(.*)": ("Numba has no {0}", IN_PYTHON),
    "Failed in nopython.*\n(.*)": ("{0}", IN_PYTHON),
    "(.+)": ("{0}", IN_PYTHON),
}


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        linecache.checkcache(self.file)
        source = linecache.getline(*self).strip()
        return f"{Path(self.file).name}, line {self.line}" + (f" ({source})" if source else "")


class CompileError(ValueError):
    """Without a place, the fault showed in our own code, so its caller is to blame."""

    def __init__(self, cause: str, cure: str, place: Place | None = None) -> None:
        super().__init__(cause, cure, place)
        self.cause, self.cure, self.place = cause, cure, place
        self.shape: Any = None  # of the object whose method it is in

    def without_frames(self) -> "CompileError":
        """Numba's run to hundreds of lines, and say nothing more."""
        bare = CompileError(self.cause, self.cure, self.place)
        bare.shape = self.shape
        return bare

    def __str__(self) -> str:
        return f"cannot compile {self.place or 'it'}: {self.cause}; {self.cure}"


class BadAnswer(ValueError):
    """Our code was handed an answer that it cannot use. `methods` may have given it."""

    def __init__(self, fault: str, methods: str, cure_if_ours: str = "") -> None:
        super().__init__(fault, methods, cure_if_ours)
        self.fault, self.methods, self.cure_if_ours = fault, methods, cure_if_ours

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.fault, self.cure_if_ours)))


def refusal(cause: str, cure: str = IN_PYTHON, place: Any = None) -> Exception:
    """An error to raise while Numba compiles. While it infers types, it adds the place itself."""
    return errors.TypingError(f"{_MARK}{cause}{_THEN}{cure}", loc=place)  # type: ignore[no-any-return]


def explain(error: Exception, routine: Routine) -> CompileError:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if not (text and isinstance(error, FAILURES)):
        text = f"Numba itself fails on it, with {type(error).__name__}"
    found = ((re.search(pattern, text, re.MULTILINE), words) for pattern, words in _CAUSES.items())
    cause, cure = next([part.format(*at.groups()) for part in words] for at, words in found if at)
    cause = cause[:200].partition(". Raised from")[0].rstrip(".")
    return CompileError(cause, cure, _place(error, text, routine) if routine.is_users else None)


def _place(error: Exception, text: str, routine: Routine) -> Place:
    code = routine.function.__code__
    # An error that Numba did not foresee has no place, but the frames that it came through do.
    held = (
        one for frame, _ in traceback.walk_tb(error.__traceback__) for one in frame.f_locals.items()
    )
    frames = [
        getattr(one, "loc", one) for name, one in held if name in ("loc", "inst", "constraint")
    ]
    for place in (getattr(error, "loc", None), *reversed(frames)):
        if getattr(place, "filename", None) == code.co_filename and place:
            return Place(code.co_filename, place.line)
    named = re.search(re.escape(Path(code.co_filename).name) + r'(?:", line | \()(\d+)', text)
    return Place(code.co_filename, int(named[1]) if named else code.co_firstlineno)
