"""Expand what the user asked for into a checked list of runs."""

import dataclasses
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any

from banditlab._compiler.family import users_classes
from banditlab._compiler.glance import is_all_ours
from banditlab._core.component import Sweep, Variant, build, is_recipe, spell, variants
from banditlab._core.problem import Problem, checked
from banditlab._core.records import RESERVED_COLUMNS, Rules
from banditlab._core.seeding import FLOATS_PER_RUN, STREAM_VERSION, listed_seeds
from banditlab._core.sources import FAULTS
from banditlab._core.ties import combine
from banditlab._core.validate import brief, fits_in_memory, flag, whole
from banditlab._play.arena import fitted, new_arena, switch_rounds
from banditlab._play.guarantees import promised_coverage
from banditlab._play.source import Arena
from banditlab._play.task import Match, new_run, new_source
from banditlab._plugins.entries import Entry, as_asked, as_written, expand
from banditlab._plugins.expression import parse
from banditlab._plugins.files import plugin_files
from banditlab._plugins.fingerprint import fingerprint
from banditlab._results.outline import Cell, Outline
from banditlab._study.metrics import as_metrics, spell_metric
from banditlab.agents._agent import Agent
from banditlab.envs._setting import Setting

_FLOATS_PER_TRACED_ROUND = 2
_MOST_TRACED_ROUNDS = 10**10
# Learners play in groups, each on its own draw of the same rounds, so that memory has a ceiling.
_LARGEST_GROUP = 64
_FLOATS_PER_GROUP = 2**25


@dataclasses.dataclass(frozen=True)
class Plan:
    matches: list[Match]
    outline: Outline
    compiled: dict[
        str, frozenset[Hashable]
    ]  # by run key: the user's classes that run as machine code


def new_rules(
    game: str,
    *,
    delay: Any = 0,
    batch: Any = 1,
    audit: bool = False,
    trace: bool = False,
    metrics: Any = None,
) -> Rules | Sweep:
    """`delay` and `batch` may be sweeps, or the text of one."""
    measured = as_metrics(metrics, game)

    def rules(delay: int, batch: int) -> Rules:
        delay, batch = whole("delay", delay, at_least=0), whole("batch", batch)
        return Rules(game, delay, batch, flag("audit", audit), flag("trace", trace), measured)

    timing = {
        name: parse(value) if isinstance(value, str) and "sweep" in value else value
        for name, value in {"delay": delay, "batch": batch}.items()
    }
    built: Rules | Sweep = build(rules, timing)
    return built


def new_plan(
    envs: Any,
    learners: Any,
    rules: Rules | Sweep,
    *,
    seeds: Any,
    horizon: int | None,
    problem: Problem | None,
    stored: bool,
) -> Plan:
    """Everything that can be refused is refused here, before any run."""
    timings = variants(rules)
    common: Rules = timings[0].value
    game, role = common.game, common.role
    seed_list = listed_seeds(seeds)
    horizon = None if horizon is None else whole("horizon", horizon)
    if horizon is None and problem is not None:
        horizon = checked(problem).horizon
    asked_envs, asked_learners = as_asked(envs, "environment", horizon), as_asked(learners, role)
    places = expand(asked_envs, "environment", partial(fitted, game=game, horizon=horizon))
    players = expand(asked_learners, role, partial(_checked_learner, role=role))
    grid: list[Any] = [chosen for chosen, _ in combine(places, timings, players)]
    fits_in_memory("the study", FLOATS_PER_RUN * len(seed_list) * len(grid), fix="use fewer seeds")
    arenas = {place.label: new_arena(place.value, horizon, problem, seed_list) for place in places}
    if common.trace:
        rounds = sum(arenas[place.label].problem.horizon or 0 for place, _, _ in grid)
        _check_trace(len(seed_list) * rounds, stored=stored)

    identify: Callable[[Any], object] = fingerprint if stored else id
    env_keys = {label: identify(arena.env) for label, arena in arenas.items()}
    player_keys = {player.label: identify(player.value) for player in players}
    timing_columns = timings[0].settings.keys()
    revealed = list(dict.fromkeys(name for arena in arenas.values() for name in arena.revealed))
    if twice := set(revealed).intersection(dict(common.metrics)):
        raise ValueError(f"a setting reveals {min(twice)!r} already; call the metric otherwise")
    traced = (name for arena in arenas.values() for name in arena.traced if common.trace)
    taken = {*timing_columns, *revealed, *traced, *dict(common.metrics)}
    env_columns = {*taken, *(name for place in places for name in place.settings)}
    matches: list[Match] = []
    cells, switches, compiled = [], {}, {}
    for label, meetings in itertools.groupby(grid, lambda chosen: _label(*chosen[:2])):
        (place, *_), (timing, *_), present = zip(*meetings, strict=True)
        arena = arenas[place.label]
        context = STREAM_VERSION, env_keys[place.label], vars(arena.problem), vars(timing.value)
        shared = _columns(place, "env", taken) | timing.settings
        started = _try_starting(arena, timing.value, place, present, seed_list[0])
        recipes = {}
        for player, classes in zip(present, started, strict=True):
            player_key = player_keys[player.label]
            key = fingerprint(context, player_key) if stored else f"{len(matches)}/{player_key}"
            recipes[key], compiled[key] = player.value, classes
            settings = shared | _columns(player, role, env_columns)
            names = label, player.label, place.family, player.family
            cells.append(Cell(key, *names, settings, promised_coverage(arena, player.value)))
        groups = _groups(recipes, arena.problem.dim)
        matches += [Match(arena, group, timing.value) for group in groups]
        switches[label] = switch_rounds(arena.env)

    study: dict[str, Any] = {}
    if stored:  # an array that is spelt in full may take longer than the runs
        study = {"envs": as_written(asked_envs), f"{role}s": as_written(asked_learners)}
    if common.metrics:
        study["metrics"] = {name: spell_metric(how) for name, how in common.metrics}
    plugins = plugin_files(str(study))
    study["seeds"] = len(seed_list) if seed_list == list(range(len(seed_list))) else seed_list
    study |= {"horizon": horizon} if horizon else {}
    study |= {
        name: value for name, value in _given(common).items() if name not in ("game", "metrics")
    }
    if isinstance(rules, Sweep) and rules.call:
        study |= {name: spell(rules.call[1][name]) for name in timing_columns}
    study |= {"problem": _given(problem)} if problem else {}
    return Plan(
        matches, Outline(game, cells, seed_list, switches, study, *plugins, revealed), compiled
    )


def _label(env: Entry, timing: Variant) -> str:
    """Each swept delay or batch makes an environment of its own."""
    return env.label + "".join(f", {name} {value}" for name, value in timing.settings.items())


def _check_trace(rounds: int, *, stored: bool) -> None:
    if rounds > _MOST_TRACED_ROUNDS:
        raise ValueError(
            f"the trace would have {rounds:,} rounds, and the most is {_MOST_TRACED_ROUNDS:,}; "
            "lower the horizon or the seeds, or leave out the trace"
        )
    if not stored:
        fits_in_memory(
            "the trace", _FLOATS_PER_TRACED_ROUND * rounds, fix="give out=, and it goes to disk"
        )


def _groups(learners: dict[str, Any], dim: int) -> Iterator[dict[str, Any]]:
    """Each learner is taken to hold a d × d factor."""
    size = max(1, min(_LARGEST_GROUP, _FLOATS_PER_GROUP // dim**2))
    items = list(learners.items())
    return (dict(items[first : first + size]) for first in range(0, len(items), size))


def _given(settings: Rules | Problem) -> dict[str, Any]:
    """As a study file has them: without the defaults."""
    defaults = {field.name: field.default for field in dataclasses.fields(settings)}
    return {name: value for name, value in vars(settings).items() if value != defaults[name]}


def _checked_learner(recipe: Any, role: str) -> Any:
    if not is_recipe(recipe) or (role == "oracle" and isinstance(recipe, Agent)):
        example = "OFUL()" if role == "agent" else "Ridge()"
        raise ValueError(f"{brief(spell(recipe))} is not an {role}; give one such as {example}")
    return recipe


def _try_starting(
    arena: Arena, rules: Rules, env: Entry, learners: Iterable[Entry], seed: int
) -> Iterator[frozenset[Hashable]]:
    """Yields each one's compiled classes of the user's. This also compiles, once, what workers
    would otherwise each compile."""
    source = None
    for learner in learners:
        try:
            source = source or new_source(arena, rules, seed)
            run = new_run(source, learner.value, rules)
            own = frozenset() if _are_ours(learner.value, arena.env) else users_classes(run.players)
            if arena.problem.picks:  # only a round shows whether its own `choose` gives a slate
                run.until = 1
                run.play(next(source.pieces(1))[0])
                source = None
        except ValueError as error:
            raise ValueError(
                f"{brief(learner.label)} cannot play {brief(env.label)}: {error}"
            ) from error
        except FAULTS:
            own = frozenset()  # a plug-in's own fault: it will cost that learner's runs alone
        yield own


def _are_ours(learner: Any, env: Any) -> bool:
    return is_all_ours(learner) and not isinstance(env, Setting)


def _columns(entry: Entry, owner: str, taken: Iterable[str]) -> dict[str, Any]:
    clashing = {*taken, *RESERVED_COLUMNS, owner}
    return {
        f"{owner}_{name}" if name in clashing else name: value
        for name, value in entry.settings.items()
    }
