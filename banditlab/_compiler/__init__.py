"""Everything that knows how Numba works. docs/architecture.md says how the pieces fit."""

import numba

from banditlab._compiler.layouts import check_layouts

if numba.config.DISABLE_JIT:
    raise ValueError(
        "banditlab cannot run with NUMBA_DISABLE_JIT set, because its oracles have no Python "
        "form; unset it. To debug a class of your own, remove its @compiled."
    )
check_layouts()
