"""Expand what the user asked for into a checked list of runs."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from banditlab._component import is_recipe, spell, variants
from banditlab._evaluation.arena import new_arena
from banditlab._evaluation.fingerprint import fingerprint
from banditlab._evaluation.guarantees import promised_coverage
from banditlab._evaluation.records import Rules
from banditlab._evaluation.task import RUN_TYPES, Match
from banditlab._expression import parse
from banditlab._plugin_files import plugin_files
from banditlab._problem import Problem
from banditlab._results.outline import RESERVED_COLUMNS, Cell, Outline
from banditlab._seeding import STREAM_VERSION
from banditlab._validate import fits_in_memory, flag, whole
from banditlab.agents._policy import Agent


class Entry(NamedTuple):
    """One environment or learner, with its sweeps resolved."""

    value: Any
    label: str
    family: str  # the label that all of a sweep share
    settings: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Plan:
    matches: list[Match]
    outline: Outline


def new_rules(
    game: str, *, delay: int = 0, batch: int = 1, audit: bool = False, trace: bool = False
) -> Rules:
    delay, batch = whole("delay", delay, at_least=0), whole("batch", batch)
    return Rules(game, delay, batch, flag("audit", audit), flag("trace", trace))


def new_plan(
    envs: Any,
    learners: Any,
    rules: Rules,
    *,
    seeds: Any,
    horizon: int | None,
    problem: Problem | None,
    stored: bool,
) -> Plan:
    """Everything that can be refused is refused here, before any run."""
    role = "agent" if rules.game == "bandit" else "oracle"
    horizon = None if horizon is None else whole("horizon", horizon)
    seed_list = _seed_list(seeds)
    asked_envs, asked_learners = (
        _labelled(envs, "environment", horizon),
        _labelled(learners, role, None),
    )
    env_entries = _entries(
        asked_envs,
        "environment",
        lambda env: new_arena(env, rules.game, horizon, problem),
        lambda arena: arena.env,
    )
    learner_entries = _entries(
        asked_learners, role, lambda recipe: _checked(recipe, role), lambda recipe: recipe
    )
    fits_in_memory(
        "the study",
        1000 * len(seed_list) * len(env_entries) * len(learner_entries),
        fix="use fewer seeds",
    )
    env_names = {name for entry in env_entries for name in entry.settings}
    identify = (
        fingerprint if stored else lambda *things: "-".join(str(id(thing)) for thing in things)
    )
    learner_keys = [identify(entry.value) for entry in learner_entries]
    matches, cells = [], []
    for env in env_entries:
        arena, players = env.value, {}
        env_key = identify(arena.env, arena.problem)
        for learner, learner_key in zip(learner_entries, learner_keys, strict=True):
            key = fingerprint(STREAM_VERSION, env_key, learner_key, dataclasses.asdict(rules))
            players[key] = learner.value
            _try_starting(env, learner, seed_list[0], rules)
            settings = _columns(env.settings, "env", ()) | _columns(
                learner.settings, role, env_names
            )
            promised = promised_coverage(arena, learner.value)
            cells.append(
                Cell(key, env.label, learner.label, env.family, learner.family, settings, promised)
            )
        matches.append(Match(arena, players, rules))
    study = {
        "envs": _spelt(asked_envs),
        f"{role}s": _spelt(asked_learners),
        "seeds": len(seed_list) if seed_list == list(range(len(seed_list))) else seed_list,
        **({"horizon": horizon} if horizon else {}),
        **{
            name: value
            for name, value in vars(rules).items()
            if name != "game" and value != getattr(Rules, name)
        },
        **(
            {"problem": {k: v for k, v in vars(problem).items() if v is not None}}
            if problem
            else {}
        ),
    }
    switches = {env.label: env.value.switch_rounds for env in env_entries}
    return Plan(
        matches, Outline(rules.game, cells, seed_list, switches, study, *plugin_files(str(study)))
    )


def _seed_list(seeds: Any) -> list[int]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        count = whole("seeds", seeds)
        fits_in_memory("the study", 1000 * count, fix="use fewer seeds")
        return list(range(count))
    listed = [whole("each seed", seed, at_least=0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError("seeds must be a count, or a list with at least one seed and none twice")
    return listed


def _labelled(asked: Any, role: str, horizon: int | None) -> list[tuple[str | None, Any]]:
    """One thing, a {label: thing} table, or a list of either. Text is an expression."""
    pairs: list[tuple[str | None, Any]] = []
    for item in asked if isinstance(asked, list | tuple) else [asked]:
        pairs += item.items() if isinstance(item, Mapping) else [(None, item)]
    if not pairs:
        raise ValueError(f"there is no {role}; give at least one")
    return [
        (
            None if label is None else str(label),
            parse(thing, horizon=horizon) if isinstance(thing, str) else thing,
        )
        for label, thing in pairs
    ]


def _entries(
    asked: list[tuple[str | None, Any]],
    role: str,
    prepare: Callable[[Any], Any],
    named_by: Callable[[Any], Any],
) -> list[Entry]:
    entries = []
    for label, thing in asked:
        for place, (value, settings) in enumerate(variants(thing), start=1):
            prepared = prepare(value)
            own = spell(named_by(prepared))
            if label is not None and value is not thing:
                details = ", ".join(f"{name}={setting}" for name, setting in settings.items())
                own = f"{label} ({details or place})"
            elif label is not None:
                own = label
            family = (label or spell(thing)) if settings else own
            entries.append(Entry(prepared, own, family, settings))
    for label, count in Counter(entry.label for entry in entries).items():
        if count > 1:
            raise ValueError(f"two {role}s have the label {label}; drop one, or give them labels")
    return entries


def _checked(recipe: Any, role: str) -> Any:
    if not is_recipe(recipe) or (role == "oracle" and isinstance(recipe, Agent)):
        example = "OFUL()" if role == "agent" else "Ridge()"
        raise ValueError(f"{spell(recipe)} is not an {role}; give one such as {example}")
    return recipe


def _try_starting(env: Entry, learner: Entry, seed: int, rules: Rules) -> None:
    """This also compiles, once, what workers would otherwise each compile."""
    try:
        RUN_TYPES[rules.game](env.value, learner.value, seed, rules)
    except ValueError as error:
        raise ValueError(f"{learner.label} cannot play {env.label}: {error}") from error
    except Exception:
        return  # a plug-in's own fault: it will cost that learner's runs alone


def _columns(settings: dict[str, Any], owner: str, taken: Iterable[str]) -> dict[str, Any]:
    clashing = {*taken, *RESERVED_COLUMNS, owner}
    return {
        f"{owner}_{name}" if name in clashing else name: value for name, value in settings.items()
    }


def _spelt(asked: list[tuple[str | None, Any]]) -> list[Any]:
    """As a study file writes them. A path made absolute must not change a label."""
    spelt: list[Any] = []
    for label, thing in asked:
        short, full = spell(thing), spell(thing, in_full=True)
        spelt.append(full if label is None and short == full else {label or short: full})
    return spelt
