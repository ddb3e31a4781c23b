import math

import numpy as np
import pytest
from scipy import stats

from banditlab._kernels.dice import Dice, splitmix, uniform
from banditlab._kernels.normals import LARGEST_NORMAL, fill_normal

MASK = 2**64 - 1


def reference_stream(state):
    """SplitMix64 in Python's integers."""
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) & MASK
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & MASK
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & MASK
        yield bits ^ bits >> 31


def normals(count, key=7, turn=0, start=0):
    out = np.empty(count)
    fill_normal(out, Dice(key, turn), start)
    return out


def test_the_generator_gives_the_published_numbers():
    found = [splitmix(np.uint64(1234567), position) for position in range(3)]
    assert found == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_normals_are_box_muller_to_rounding_error():
    bits = reference_stream(next(reference_stream(7)))
    expected = []
    for _ in range(20_000):
        a, b = next(bits), next(bits)
        radius = math.sqrt(-2 * math.log(1 - (a >> 12) / 2**52)) * (-1 if b & 1 else 1)
        angle = ((b >> 12) / 2**52 - 0.5) * math.pi / 2
        pair = [radius * math.cos(angle), radius * math.sin(angle)]
        expected += pair[::-1] if b & 2 else pair
    assert normals(40_000) == pytest.approx(expected, rel=2e-15, abs=0)


def test_normals_have_the_right_law_into_the_tails():
    sample = normals(8_000_000)
    assert stats.kstest(sample[:1_000_000], "norm").pvalue > 1e-3
    edges = np.array([-LARGEST_NORMAL, *np.arange(-4.5, 4.6, 0.25), LARGEST_NORMAL])
    expected = len(sample) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(sample, edges)[0], expected).pvalue > 1e-3


@pytest.mark.parametrize("other", [{"start": 2}, {"start": 12}, {"turn": 1}, {"key": 8}, None])
def test_neighbouring_normals_are_independent(other):
    first = normals(1_000_000)
    first, second = (
        (first[::2], first[1::2]) if other is None else (first, normals(len(first), **other))
    )
    cells = np.histogram2d(stats.norm.cdf(first), stats.norm.cdf(second), 32, [(0, 1), (0, 1)])[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-3


def test_a_normal_is_the_same_wherever_its_batch_begins():
    pieces = [normals(6, start=start) for start in range(0, 600, 6)]
    assert np.array_equal(np.concatenate(pieces), normals(600))


def test_the_first_number_of_each_turn_is_uniform():
    assert (
        stats.kstest([uniform(Dice(3, turn), 0) for turn in range(50_000)], "uniform").pvalue > 1e-3
    )
