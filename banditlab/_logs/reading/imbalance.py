"""Which columns of a log tell the arm beyond its propensities, and what to do about each."""

import numpy as np

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.reading.balance import REFUSED_ABOVE, Balance, log_mean_exp
from banditlab._logs.reading.witness import Witness
from banditlab._logs.rows import LoggedRows, taken_from
from banditlab._tables.columns import Column


def imbalance(
    rows: LoggedRows, of_all: Balance, witnesses: list[Witness], action: Column, names: list[str]
) -> list[str]:
    typical = np.flatnonzero(rows.is_typical)
    index = slice(None) if rows.weights is None else typical
    witnesses = [one for one in witnesses if one.role != "user"]
    balance = of_all if rows.weights is None else Balance(*_taken(rows, index))
    culprits = _culprits(balance, index, witnesses)
    if culprits is not None and rows.users is not None and _keep_arms(of_all, rows.users):
        index = typical[np.sort(np.unique(rows.users[typical], return_index=True)[1])]
        culprits = _culprits(Balance(*_taken(rows, index)), index, witnesses)
    if culprits is None:
        return []
    return _complaints(culprits, rows.n_arms) or [_miscount(*_taken(rows, index), action, names)]


def _keep_arms(balance: Balance, users: Ints) -> bool:
    """Whether a user's rows differ in arm clearly less often than strangers' do."""
    _, pairs, alike = balance.of_repeats(users)
    among_strangers = 1 - np.square(np.bincount(balance.actions) / len(users)).sum()
    return bool(pairs - alike <= 0.9 * pairs * among_strangers)


def _taken(rows: LoggedRows, index: Ints | slice) -> tuple[Ints, Floats, Bools]:
    return rows.actions[index], rows.propensities[index], taken_from(rows.available, index)


def _culprits(
    balance: Balance, index: Ints | slice, witnesses: list[Witness]
) -> list[Witness] | None:
    """None if those rows are in balance. The list is empty if no column is to blame."""

    def evidence(one: Witness) -> float:
        """A column that nothing uses matters only if it tells that rows belong together."""
        is_used, bets = one.role != "unused", []
        if is_used and (groups := one.groups()) is not None:
            bets.append(balance.in_groups(groups[index]))
        if one.ids is not None and (is_used or one.count > balance.n_arms):
            bets.append(balance.of_repeats(one.ids[index]).evidence)
        return log_mean_exp(np.array(bets or [0.0]))

    overall = balance.in_groups(np.zeros_like(balance.actions))
    found = {one: evidence(one) for one in witnesses}
    if log_mean_exp(np.array([overall, *found.values()])) <= REFUSED_ABOVE:
        return None
    # Wrong propensities show in every column. Users who keep their arm upset its count too.
    enough = 2 * overall if overall > REFUSED_ABOVE else REFUSED_ABOVE
    return [one for one, own_evidence in found.items() if own_evidence > enough]


def _miscount(
    actions: Ints, propensities: Floats, available: Bools, action: Column, names: list[str]
) -> str:
    offers = np.broadcast_to(available, (len(actions), len(names))).sum(axis=0)
    implied = np.bincount(actions, 1 / propensities, len(names))
    worst = int((implied - offers).argmax())
    return (
        f"{action} contradicts the propensities: {names[worst]!r} was taken "
        f"{np.count_nonzero(actions == worst):,} times in {offers[worst]:,}, which is "
        f"{implied[worst] / offers[worst]:.2g} times as often as they say; give the real ones. If "
        "they are, see available=, user= and weight="
    )


def _complaints(culprits: list[Witness], n_arms: int) -> list[str]:
    told = "which arm was taken, beyond what the propensities say"
    complaints, others = [], []
    for one in culprits:
        key = one.column.key
        if one.role == "time":
            complaints.append(
                f"the order of time, in {one.column}, tells {told}; give each row the propensity "
                f"of its own time, or pass user={key} too if an arm was drawn for each period"
            )
        elif one.ids is not None and one.count > n_arms:
            complaints.append(
                f"{one.column} tells {told}; pass user={key} if each of its values is a user who "
                f"keeps one arm, drop=[{key}] if it was filled in after the action, or see that no "
                "row is there twice"
            )
        else:
            others.append(one)
    if keys := ", ".join(dict.fromkeys(one.column.key for one in others)):
        several = len({one.column.position for one in others}) > 1
        complaints.append(
            f"{'columns' if several else 'column'} {keys} {'tell' if several else 'tells'} {told}; "
            f"pass drop=[{keys}] for what describes the arm or came after the action, and see "
            "arm_features=. If the logger chose by it, give the real propensities"
        )
    return complaints
