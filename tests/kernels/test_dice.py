import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from banditlab._kernels.dice import Dice, splitmix, uniform
from banditlab._kernels.normals import GROUP, LARGEST_NORMAL, fill_normal, place_normals

MASK = 2**64 - 1


def reference_stream(state):
    """SplitMix64 in Python's integers."""
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) & MASK
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & MASK
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & MASK
        yield bits ^ bits >> 31


def normals(count, key=7, turn=0, start=0):
    room = np.empty(count + GROUP)
    first = place_normals(room, Dice(key, turn), start, count)
    return room[first : first + count]


def are_independent(first, second):
    cells = np.histogram2d(stats.norm.cdf(first), stats.norm.cdf(second), 32, [(0, 1), (0, 1)])[0]
    return stats.chisquare(cells.ravel()).pvalue > 1e-3


def test_the_generator_gives_the_published_numbers():
    found = [splitmix(np.uint64(1234567), position) for position in range(3)]
    assert found == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_normals_are_box_muller_to_single_precision():
    words = reference_stream(next(reference_stream(7)))
    expected = []
    for _ in range(2000):
        halves = [
            word >> shift & 2**32 - 1 for word in map(next, [words] * 16) for shift in (0, 32)
        ]
        pairs = []
        for a, b in zip(halves[:16], halves[16:], strict=True):
            unit = np.float32(a >> 1 | 1) * np.float32(2**-31 - 2**-55)
            radius = math.sqrt(-2 * math.log(unit)) * (-1 if b & 1 else 1)
            angle = ((b >> 8 | 1) / 2**24 - 0.5) * math.pi / 2
            pair = [radius * math.cos(angle), radius * math.sin(angle)]
            pairs.append(pair[::-1] if b & 2 else pair)
        expected += np.transpose(pairs).ravel().tolist()
    assert normals(64_000) == pytest.approx(expected, rel=5e-7, abs=0)


def key_that_gives(word, position):
    """SplitMix64 backwards, twice: the key whose first turn has this number there."""

    def seed_for(bits, position):
        for shift, factor in ((31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9), (30, 1)):
            bits = (bits ^ bits >> shift ^ bits >> 2 * shift) * pow(factor, -1, 2**64) & MASK
        return (bits - (position + 1) * 0x9E3779B97F4A7C15) & MASK

    return int(np.uint64(seed_for(seed_for(word, position), 0)).view(np.int64))


def test_the_most_extreme_bits_give_neither_zero_nor_too_much():
    """An arm of one normal number is divided by its size."""
    longest, shortest = (normals(GROUP, key_that_gives(word, 0)) for word in (0, MASK))
    assert math.hypot(longest[0], longest[16]) == pytest.approx(math.sqrt(62 * math.log(2)))
    assert math.sqrt(62 * math.log(2)) < LARGEST_NORMAL
    assert math.hypot(shortest[0], shortest[16]) == pytest.approx(2**-11.5, rel=1e-6)
    along_an_axis = normals(GROUP, key_that_gives(2**31, 8))
    assert 0 < abs(along_an_axis[16] / along_an_axis[0]) < 1e-7


def test_normals_have_the_right_law_into_the_tails():
    sample = normals(8_000_000)
    assert stats.kstest(sample[:1_000_000], "norm").pvalue > 1e-3
    edges = np.array([-LARGEST_NORMAL, *np.arange(-4.5, 4.6, 0.25), LARGEST_NORMAL])
    expected = len(sample) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(sample, edges)[0], expected).pvalue > 1e-3


def test_the_far_tails_have_their_share():
    sizes = (np.abs(normals(4_000_000, turn=turn)) for turn in range(50))
    far = np.concatenate([size[size > 4.5] for size in sizes])
    for limit in (4.5, 5, 5.5):
        test = stats.binomtest(int((far > limit).sum()), 200_000_000, 2 * stats.norm.sf(limit))
        assert test.pvalue > 1e-3


def test_every_lane_has_the_right_moments():
    lanes, power = normals(4_000_000).reshape(-1, GROUP), 1.0
    for order in range(1, 7):
        power, mean = power * lanes, stats.norm.moment(order)
        error = math.sqrt((stats.norm.moment(2 * order) - mean**2) / len(lanes))
        assert np.abs(power.mean(axis=0) - mean).max() < 4.5 * error
        assert abs(power.mean() - mean) < 4 * error / math.sqrt(GROUP)


def test_no_two_lanes_are_correlated_in_value_or_in_size():
    lanes = normals(6_400_000).reshape(-1, 2 * GROUP)
    correlations = np.corrcoef(np.hstack([lanes, lanes**2]).T)[np.triu_indices(4 * GROUP, 1)]
    scores = correlations * math.sqrt(len(lanes))
    assert np.abs(scores).max() < 5.5
    assert stats.kstest(scores, "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    "other", [*({"start": lag} for lag in (1, 2, 12, 16, 32, 120)), {"turn": 1}, {"key": 8}]
)
def test_neighbouring_normals_are_independent(other):
    """The two of a pair lie 16 apart, and a round of the default problem has 120."""
    assert are_independent(normals(1_000_000), normals(1_000_000, **other))


@pytest.mark.parametrize(
    "dice", [lambda at: Dice(at, 0), lambda at: Dice(3, at)], ids=["key", "turn"]
)
def test_the_first_normals_of_neighbouring_streams_are_independent(dice):
    firsts = np.empty((40_001, 1))
    for at, row in enumerate(firsts):
        fill_normal(row, dice(at), 0)
    assert stats.kstest(firsts[:, 0], "norm").pvalue > 1e-3
    assert are_independent(firsts[:-1, 0], firsts[1:, 0])


def test_a_normal_is_the_same_wherever_its_batch_begins():
    pieces = [normals(7, start=start) for start in range(0, 700, 7)]
    assert np.array_equal(np.concatenate(pieces), normals(700))


def test_nothing_is_written_past_the_end():
    for count in (0, 1, 31, 32, 33, 511, 513):
        room = np.full(600, np.inf)
        fill_normal(room[:count], Dice(7, 0), 0)
        assert np.array_equal(np.isfinite(room), np.arange(600) < count)


def test_a_processor_with_no_extensions_draws_the_same_bits():
    program = """
import numpy as np
from banditlab._kernels.dice import Dice
from banditlab._kernels.normals import fill_normal
fill_normal(drawn := np.empty(100_000), Dice(7, 0), 0)
np.save("drawn", drawn)"""
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], env=plain, check=True)
    assert np.array_equal(np.load("drawn.npy"), normals(100_000))


def test_the_first_number_of_each_turn_is_uniform():
    assert (
        stats.kstest([uniform(Dice(3, turn), 0) for turn in range(50_000)], "uniform").pvalue > 1e-3
    )
