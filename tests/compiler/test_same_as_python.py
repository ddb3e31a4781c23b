"""Where Numba would compute something else. Python itself gives each expected value."""

import copy
import os
import random
import traceback

import numpy as np
import pytest
from sketch import both_ways, calculator, define, played

import banditlab as bl
from banditlab._compiler.fallback import NotCompiled, strictly

START = (
    "self.k, self.t, self.real = 70, 60_000, 0.0; self.v = np.arange(4.0); "
    "self.P = np.arange(9.0).reshape(3, 3); self.n = np.arange(3)"
)


def test_a_power_that_serves_as_a_real_number_is_one():
    lines = (
        "level = 1 + self.t // 20_000",
        "accuracy, down = 4 * 2 ** -level, 3 - level",
        "self.real = 10 ** down",
        "return (accuracy, float(2 ** self.k), np.log(1 + self.t**4), 0.5 * 3 ** down,",
        "    1 / self.t ** 5, 1.0 * (0.2 > 2 ** down), self.real, self.n[2 ** (level - 3) - 1])",
    )
    (plain, _), (compiled, _) = both_ways(calculator(START, *lines), [1])
    assert compiled[0] == pytest.approx(plain[0], rel=1e-14, abs=0)
    assert plain[0][0] == 0.25


def test_operands_that_overlap_are_read_before_they_are_written():
    lines = (
        "self.P += self.P.T",
        "self.P -= self.P[0]",
        "self.P *= self.P[::-1, 1:2]",
        "self.v[1:] += self.v[:-1]",
        "self.v[:] = self.v[::-1]",
        "np.subtract(self.P, self.P.T, self.P)",
        "self.P[0, 1] += 1.0",
        "return self.P.copy(), self.v.copy()",
    )
    (plain, _), (compiled, _) = both_ways(calculator(START, *lines), [1], times=2)
    np.testing.assert_equal(compiled, plain)


def test_keyword_only_arguments_reach_their_own_parameters():
    cls = define("""
        def mix(w, *, a=1.0, b=0.0, c): return a * w + 10 * b + 100 * c
        class Sketch:
            def start(self, problem, seed=0): return self
            def learn(self, x, y): pass
            def predict(self, x): return mix(x[0], c=2.0, b=3.0)
    """)["Sketch"]
    assert both_ways(cls, [1])[1][0] == [231]


@pytest.mark.parametrize(
    ("line", "error", "cause"),
    [
        ("return 2 ** self.k", OverflowError, "64 bits"),
        ("return self.t * self.t * self.t * self.t", OverflowError, "64 bits"),
        ("return self.t << 50", OverflowError, "64 bits"),
        ("return 2 ** (1 - self.k)", ValueError, r"2\.0 \*\* k"),
        ("return self.t // (self.k - 70)", ZeroDivisionError, "zero"),
        ("return math.ceil(1 / (x[0] - 1))", OverflowError, "infinity"),
        ("self.v += x", ValueError, "different shapes"),
        ("return self.v[self.k]", IndexError, "out of bounds"),
    ],
)
def test_what_64_bits_cannot_do_stops_at_its_line(line, error, cause):
    model = bl.compiled(calculator(START, "self.real += 1.0", line))().start(bl.Problem(2))
    with pytest.raises(error, match=cause) as raised, strictly():
        model.predict([1, 1])
    frames = traceback.extract_tb(raised.value.__traceback__)
    assert (frames[-1].name, frames[-1].lineno, frames[-1].line) == ("predict", 7, line)
    assert len(frames) < 8


def test_a_variable_that_was_not_assigned_is_an_error():
    lines = "for k in range(int(x[0])): last = 2.0 * k", "return last + sum([k for k in range(2)])"
    _, (answers, model) = both_ways(calculator(START, *lines), [3])
    assert answers == [5]
    with pytest.raises(UnboundLocalError):
        model.predict([0])


def test_a_method_that_is_replaced_after_a_run_takes_effect():
    for decorate in (bl.compiled, lambda cls: cls):

        @decorate
        class Counting(bl.Agent):
            def start(self, problem, seed=0):
                self.arm = 0
                return self

            def choose(self, arms, mask):
                return self.arm

            def learn(self, x, reward):
                pass

        def learn(self, x, reward):
            self.arm += 1

        assert played(Counting(), bl.Linear(horizon=3), seeds=1) == [0, 0, 0]
        Counting.learn = learn
        assert played(Counting(), bl.Linear(horizon=3), seeds=1) == [0, 1, 2]


def test_no_write_reaches_the_arms_that_it_was_lent():
    """Either it does not compile, or it writes into a copy."""
    writes = [
        "a = np.ascontiguousarray(x); a -= 1.0",
        "a = np.asfortranarray(x.T); a[0, 0] = 9.0",
        "x.ravel()[0] = 9.0",
        "x.flat[0] = 9.0",
        "x.fill(9.0)",
        "np.fill_diagonal(x, 9.0)",
        "np.add(x, 1.0, x)",
        "np.dot(x, x.copy(), x)",
        "self.rng.shuffle(x)",
        "self.P = x; self.P[0, 0] = 9.0",
    ]
    start, reached = f"{START}; self.rng = np.random.default_rng(3)", []
    for write in writes:
        arms = np.array([[4.0, 3], [2, 1]])
        bl.compiled(calculator(start, write))().start(bl.Problem(2)).predict(arms)
        reached += [write] * (arms.tolist() != [[4, 3], [2, 1]])
    assert reached == []


def test_one_agent_cannot_change_the_rounds_of_another():
    @bl.compiled
    class Centred(bl.Agent):
        def scores(self, arms):
            own = np.ascontiguousarray(arms)
            own -= own.sum(axis=0) / len(own)
            return own[:, 0]

        def learn(self, x, reward):
            pass

    env = bl.Linear(dim=5, n_arms=2)
    beside = bl.compare(env, [Centred(), bl.OFUL()], seeds=2).runs["pseudo_regret"][2:]
    assert list(beside) == list(bl.compare(env, bl.OFUL(), seeds=2).runs["pseudo_regret"])


GLOBALS = """
    ALPHA, TABLE = 1.0, np.zeros(2)
    @numba.vectorize
    def link(z): return {slope} * z
    @bl.compiled
    class Sketch:
        shift = 0.0
        def start(self, problem, seed=0): return self
        def learn(self, x, y): pass
        def predict(self, x): return link(x[0]) + ALPHA + TABLE[0] + self.shift
"""


def test_a_started_object_follows_its_globals_and_its_class():
    for slope in (100, 200):
        names = define(GLOBALS.format(slope=slope))
        model, answers = names["Sketch"]().start(bl.Problem(1)), []
        for change in ("", "ALPHA = 2.0", "TABLE[0] = 10", "Sketch.shift = 20.0"):
            exec(change, names)
            with strictly():
                answers.append(model.predict([1]) - slope)
        assert answers == [1, 2, 12, 32]


def test_a_users_own_jitted_helper_keeps_its_arithmetic():
    cls = define("""
        @numba.njit
        def scramble(k): return k * 6364136223846793005 + 1
        class Sketch:
            def start(self, problem, seed=0): return self
            def learn(self, x, y): pass
            def predict(self, x): return scramble(12345)
    """)["Sketch"]
    (plain, _), (compiled, _) = both_ways(cls, [1])
    assert compiled == plain == [(12345 * 6364136223846793005 + 1 + 2**63) % 2**64 - 2**63]


def test_a_copy_keeps_two_names_for_one_array():
    start = "self.w, self.old = np.zeros(1), np.ones(1)"
    lines = "if x[0] == 0: self.w = self.w * 1.0; self.old = self.w", "self.w += x"
    _, (_, model) = both_ways(calculator(start, *lines, "return self.old[0]"), [0])
    assert copy.deepcopy(model).predict([5]) == 5


def _number(rng, kind, depth=2):
    if depth == 0:
        leaves = ["self.i", "self.j", "self.n[1]", str(rng.randint(-3, 9))]
        return rng.choice(leaves if kind == "whole" else ["self.u", "x[0]", "self.a[-2]", "0.3"])
    if kind == "whole":
        forms = ["{w} + {v}", "{w} - {v}", "{w} * {v}", "{w} // {v}", "{w} % {v}", "{w} ** {v}"]
        forms += ["{w} << 7", "{w} >> 1", "{w} & {v}", "-{w}", "abs({w})", "max({w}, {v})"]
        forms += ["int({r})", "round({r})", "math.floor({r})"]
    else:
        forms = ["{r} + {w}", "{r} - {s}", "{r} * {s}", "{w} / 7", "{r} // 0.3", "{r} % 0.7"]
        forms += ["2 ** -{w} * {r}", "1.0 * {w} ** {v}", "min({r}, {w})", "{r} ** 2"]
    kinds = {"w": "whole", "v": "whole", "r": "real", "s": "real"}
    parts = {name: f"({_number(rng, own, rng.randrange(depth))})" for name, own in kinds.items()}
    return rng.choice(forms).format(**parts)


VECTORS = ["self.a[:3]", "self.a[1:4]", "self.a[::2]", "self.a[5:2:-1]", "self.a[-3:]", "view"]
VECTORS += ["self.M[0]", "self.M[:, 1]", "self.M.T[2]", "self.M[::-1, 0]", "self.M.ravel()[2:5]"]
MATRICES = ["self.M[:]", "self.M.T[:]", "self.M[::-1]", "self.M[:, ::-1]"]


def _statement(rng):
    sign = rng.choice(["=", "+=", "-=", "*="])
    target, sources = rng.choice(
        [
            (rng.choice(["self.i", "self.j"]), [_number(rng, "whole")]),
            (rng.choice(["self.u", "self.a[self.i % 6]"]), [_number(rng, "real")]),
            (f"{rng.choice(VECTORS)}[:]", [*VECTORS, "x", "self.u", "self.n", "view * 0.5 - x"]),
            (rng.choice(MATRICES), [*MATRICES, *VECTORS, "self.M[1:2]", "self.M[:, :1]"]),
        ]
    )
    source = rng.choice(sources)
    if sign == "=" and source in VECTORS:  # NumPy may overwrite one vector before it has read it
        source += " * 1.0"
    return f"{target} {sign} {source}"


def test_generated_classes_compute_what_python_does_or_stop_at_a_line():
    start = (
        "self.i, self.j, self.u, self.n = 2, -3, 0.6, np.array([1, 2, -1]); "
        "self.a, self.M = np.linspace(-1, 1.5, 6), np.linspace(-0.7, 1, 9).reshape(3, 3)"
    )
    count, equal = int(os.environ.get("BANDITLAB_GENERATED_CLASSES", 12)), 0
    for seed in range(count):
        rng = random.Random(seed)
        lines = ["view = self.a[2:5]", *(_statement(rng) for _ in range(4))]
        cls, x = calculator(start, *lines), np.array([0.5, -1.25, 2.0])
        plain = cls().start(bl.Problem(3))
        model = bl.compiled(type("Sketch", (cls,), {}))().start(bl.Problem(3))
        try:
            with strictly():
                model.predict(x), model.predict(x)
        except NotCompiled as refusal:
            assert "sketch.py, line" in str(refusal), lines  # noqa: PT017
            continue
        except (ArithmeticError, ValueError) as error:
            assert traceback.extract_tb(error.__traceback__)[-1].line in lines  # noqa: PT017
            continue
        try:
            plain.predict(x), plain.predict(x)
        except (ArithmeticError, ValueError):  # NumPy's own integers take no negative power
            continue
        for name, value in vars(plain).items():
            assert getattr(model, name) == pytest.approx(value, rel=1e-9), (name, lines)
        equal += 1
    assert equal >= 0.7 * count
