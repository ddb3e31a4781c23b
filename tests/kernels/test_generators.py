"""NumPy's generators on dice, and the check of the memory layouts that are assumed."""

import copy
import pickle

import numpy as np
import pytest
from helpers import taught
from mine import SGD, plain
from scipy import stats
from test_dice import reference_stream

import banditlab as bl
from banditlab._compiler import layouts
from banditlab._compiler.bookmark import bookmark
from banditlab._compiler.fallback import strictly
from banditlab._kernels.dice import Dice
from banditlab._kernels.generators import dice_generator, put_at

PROBLEM = bl.Problem(3, noise_std=0.5, theta_norm=1)
ARMS = np.eye(3)


def at(dice, position=0):
    rng = dice_generator()
    put_at(rng, dice, position)
    return rng


def test_it_draws_the_numbers_of_splitmix():
    stream = reference_stream(next(reference_stream(7)))
    _, a, b, c, d = (next(stream) for _ in range(5))
    rng = at(Dice(7, 0), 1)
    assert rng.bit_generator.random_raw() == a
    assert rng.integers(2**64, dtype=np.uint64) == b
    assert rng.integers(2**32, dtype=np.uint32) == c >> 32
    assert rng.random() == (d >> 12) / 2**52


def test_numpys_laws_hold_on_it():
    rng = at(Dice(-3, 9))
    assert stats.kstest(rng.standard_normal(100_000), "norm").pvalue > 1e-3
    assert stats.chisquare(np.bincount(rng.integers(7, size=100_000))).pvalue > 1e-3
    first, second = rng.spawn(2)
    assert first.random() != second.random()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_carries_on_by_itself(duplicate):
    rng = at(Dice(1, 2))
    rng.random(3)
    assert list(duplicate(rng).random(4)) == list(rng.random(4))


@pytest.mark.parametrize("scale", [1, 2])
def test_thompson_on_a_users_oracle_draws_alike_compiled_and_plain_and_looking_is_free(scale):
    def play(oracle, looks, seed=3):
        policy, chosen = bl.Thompson(oracle, scale=scale).start(PROBLEM, seed), []
        for _ in range(20):
            if looks:
                policy.probabilities(ARMS)
                best = policy.scores(ARMS).argmax()
            chosen.append(policy.choose(ARMS))
            assert not looks or chosen[-1] == best
            policy.scores(ARMS) if looks else None
            policy.learn(ARMS[chosen[-1]], 0.1)
        return chosen

    with strictly():
        expected = play(SGD(), looks=False)
        assert play(SGD(), looks=True) == expected != play(SGD(), looks=False, seed=4)
    assert play(plain(SGD)(), looks=False) == expected


def test_replay_can_take_back_its_choice_in_place():
    with strictly():
        policy = taught(bl.Thompson(SGD()), PROBLEM, ARMS, [1, 2, 3])
        assert bookmark(policy, "choose", generators=True, scratch=None)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("_ARRAY_FIELDS", layouts._ARRAY_FIELDS[::-1], "arrays of Numba"),
        ("_ARRAY_FIELDS", ("owner", *layouts._ARRAY_FIELDS[1:]), "arrays of Numba"),
        ("state_regions", lambda bits: [(bits.ctypes.state_address, 16)], "PCG64 of NumPy"),
        ("state_regions", lambda bits: [(8, 32)], "PCG64 of NumPy"),
    ],
)
def test_another_layout_is_refused_clearly(name, value, cause, monkeypatch):
    layouts.check_layouts()
    monkeypatch.setattr(layouts, name, value)
    with pytest.raises(ImportError, match=cause):
        layouts.check_layouts()
