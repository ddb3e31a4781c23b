"""Whole numbers that Python and machine code share. Stored code finds each by its name."""

import ctypes
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba.core import cgutils


class Word:
    def __init__(self, name: str, value: int = 0) -> None:
        self._memory, self._symbol = ctypes.c_ssize_t(value), f"banditlab_{name}"
        llvmlite.binding.add_symbol(self._symbol, ctypes.addressof(self._memory))

    @property
    def value(self) -> int:
        return self._memory.value

    @value.setter
    def value(self, value: int) -> None:
        self._memory.value = value

    def pointer(self, builder: Any) -> Any:
        known = builder.module.globals.get(self._symbol)
        return known or ir.GlobalVariable(builder.module, cgutils.intp_t, self._symbol)
