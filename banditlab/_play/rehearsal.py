"""A few rounds on copies of a learner, to see that it plays alike compiled and as Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.calls import invoke
from banditlab._compiler.fallback import say_once
from banditlab._compiler.family import Path, at_path, calls_of, spell_path, users_compiled
from banditlab._compiler.instances import Live, class_of, slots_of
from banditlab._compiler.twins import Difference, Inconclusive, Twins, Uncopyable
from banditlab._core.component import takes
from banditlab._core.validate import Bools, Floats
from banditlab.agents._plain_policy import playable

ROUNDS = 3
_QUESTIONS = ("scores", "probabilities", "interval", "predict", "width")


def rehearse_policy(
    policy: Any, first: int, arms: Floats, mask: Bools, rewards: Any, noise_std: float
) -> None:
    """From round `first` on. `rewards` is one for each arm, or one for all."""
    paid = np.broadcast_to(rewards, len(arms))

    def one_round(twins: Twins) -> None:
        chosen = twins.play("choose", partial(_act, "choose", "choose", ("mask",)), arms, mask)
        slate = np.atleast_1d(chosen)
        if slate.dtype.kind not in "iu" or not ((slate >= 0) & (slate < len(arms))).all():
            raise Inconclusive
        if np.ndim(chosen) and hasattr(policy, "learn_together"):
            learn = partial(_act, "choose", "learn_together", ("arm", "noise_std"))
            levels = np.full(len(slate), noise_std)
            twins.play("learn_together", learn, arms[slate], 1.0 * paid[slate], slate, levels)
            return
        for arm in slate:
            _teach(twins, "choose", arms[arm], paid[arm], arm, noise_std)

    _rehearse(policy, first, one_round, (arms, mask))


def rehearse_in_ball(policy: Any, first: int, theta: Floats, noise_std: float) -> None:
    def one_round(twins: Twins) -> None:
        x = np.array(
            twins.play("choose_in_ball", partial(_act, "choose_in_ball", "choose_in_ball", ()))
        )
        if x.shape != theta.shape:
            raise Inconclusive
        _teach(twins, "choose_in_ball", 1.0 * x, x @ theta + noise_std, -1, noise_std)

    _rehearse(policy, first, one_round)


def rehearse_dealer(dealer: Any, first: int, action: Callable[[Floats, Bools, int], Any]) -> None:
    """Of a user's settings, on the dealer's first rows. `action` gives one for each round."""
    rows = iter(range(len(dealer.noise)))

    def one_round(twins: Twins) -> None:
        if (row := next(rows, None)) is None:
            raise Inconclusive
        arms, mask = twins.play("its offer", partial(_call, (), "offer"), row)
        played = action(arms, mask, first + row)
        if twins.play("its reward", partial(_call, (), "answer"), played).is_last:
            raise Inconclusive

    _rehearse(dealer, first, one_round)


def rehearse_model(model: Any, first: int, x: Floats, y: float) -> None:
    def one_round(twins: Twins) -> None:
        twins.play("learn", partial(_call, (), "learn"), x, float(y))

    _rehearse(model, first, one_round, (x[None], np.ones(1, np.bool_)))


def _rehearse(
    learner: Any,
    first: int,
    one_round: Callable[[Twins], None],
    offer: tuple[Floats, Bools] | None = None,
) -> None:
    """Each round begins with questions about the arms on `offer`, if they can be answered."""
    if not (written := users_compiled(learner)):
        return
    try:
        twins = Twins(learner)
    except Uncopyable as error:
        say_once(str(error))
        return
    with suppress(Inconclusive):
        for number in range(first, first + ROUNDS):
            if getattr(twins.compiled, "done", False) is True:
                return
            try:
                with _naming(written, number):
                    if offer:
                        _ask_questions(twins, *offer)
            except Inconclusive:  # a method of that name may be meant for something else
                _rehearse(learner, first, one_round)
                return
            with _naming(written, number):
                one_round(twins)


@contextmanager
def _naming(written: dict[Path, Any], number: int) -> Iterator[None]:
    try:
        yield
    except Difference as difference:
        names = " or ".join(dict.fromkeys(type(one).__name__ for one in written.values()))
        raise Difference(
            f"{names} does not compute the same compiled and as Python: in round {number:,}, "
            f"{difference}. Write that step another way, or move it into a method marked @bl.python"
        ) from None


def _ask_questions(twins: Twins, arms: Floats, mask: Bools) -> None:
    """Those that the run asks of a user's objects. An answer shows more than the arm chosen."""
    for path, one in twins.written.items():
        if getattr(one, "_dim", arms.shape[1]) != arms.shape[1]:
            continue
        for name in _QUESTIONS:
            if (calls := calls_of(one, name)) is None:
                continue
            is_of_one = calls and all(getattr(kinds[0], "ndim", 2) == 1 for kinds in calls)
            given = (arms, mask) if name == "probabilities" else (arms[0] if is_of_one else arms,)
            if takes(getattr(class_of(one), name), 1 + len(given)):
                twins.play(spell_path((*path, name)), partial(_call, path, name), *given)


def _teach(twins: Twins, chooser: str, x: Floats, reward: Any, arm: Any, noise_std: float) -> None:
    learn = partial(_act, chooser, "learn", ("arm", "noise_std"))
    twins.play("learn", learn, x, float(reward), int(arm), float(noise_std))


def _act(chooser: str, name: str, keywords: tuple[str, ...], policy: Any, *given: Any) -> Any:
    count = len(given) - len(keywords)
    named = dict(zip(keywords, given[count:], strict=True))
    is_whole = name != "learn" and hasattr(policy, "learn_together")
    ready = playable(policy, chooser, "learn_together" if is_whole else "learn")
    if ready is policy:
        return invoke(policy, name, given[:count], named, lends=True)
    return getattr(ready, name)(*given[:count], **named)


def _call(path: Path, name: str, learner: Any, *given: Any) -> Any:
    slots_of(learner)  # a copy of an object that has no `start` is live from then on
    if isinstance(one := at_path(learner, path), Live):
        return invoke(one, name, given, {}, lends=True)
    return getattr(one, name)(*given)
