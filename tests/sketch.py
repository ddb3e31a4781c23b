"""Small classes from text, as a user's file holds them."""

import textwrap
from pathlib import Path

import numpy as np

import banditlab as bl
from banditlab._compiler.fallback import strictly

HEAD = "import math, random, numba, numpy as np, scipy.stats, banditlab as bl\n"


def define(source, name="sketch.py"):
    """Its names. The file's second line is the source's first."""
    Path(name).write_text(text := HEAD + textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    exec(compile(text, Path(name).resolve(), "exec"), names := {"__name__": "__main__"})
    return names


def calculator(start, *lines):
    """A class whose `predict` is these lines, from the file's line 6 on."""
    body = "".join(f"        {line}\n" for line in lines)
    return define(
        f"class Sketch:\n    def start(self, problem, seed=0): {start}; return self\n"
        f"    def learn(self, x, y): pass\n    def predict(self, x):\n{body}"
    )["Sketch"]


def both_ways(cls, x, times=1):
    """The answers and the object, as Python and then compiled. It must compile."""
    found = []
    for own in (cls, bl.compiled(type(cls.__name__, (cls,), {}))):
        model = own().start(bl.Problem(np.shape(x)[-1]))
        with strictly():
            found.append(([model.predict(np.array(x, float)) for _ in range(times)], model))
    return found


def played(agent, env, seeds=2, **rules):
    return list(bl.compare(env, agent, seeds=seeds, trace=True, **rules).trace["arm"])
