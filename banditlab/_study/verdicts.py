"""A user's compiled class is compared with Python in a few runs, and they speak for all of its."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from banditlab._core.component import spell
from banditlab._core.records import Allowance, Crash, Outcomes, Run, Task
from banditlab._play.witness import SECONDS_A_CLASS
from banditlab._study.plan import Plan

_MOST_CELLS_A_CLASS = 6

# For each class, the cells on which it has passed in this process. A loop of short studies would
# otherwise spend most of its time on this.
_passed: dict[Hashable, set[Hashable]] = defaultdict(set)


class Verdicts:
    """A run is held back until its classes have passed, so that none is kept and then doubted."""

    def __init__(self, plan: Plan, tasks: Sequence[Task]) -> None:
        self._plan, self._classes = plan, plan.compiled
        own_tasks: dict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            for key in filter(self._classes.get, task.keys):
                own_tasks[key].append(task)
        self._awaited: dict[tuple[str, int], Allowance] = {}
        for cls in frozenset().union(*map(self._classes.__getitem__, own_tasks)):
            keys = _evenly_spaced([key for key in own_tasks if cls in self._classes[key]])
            seconds = 0.0 if _passed[cls] else SECONDS_A_CLASS / len(keys)
            for key in keys:
                if self._cell(first := own_tasks[key][0], key) not in _passed[cls]:
                    self._awaited[key, first.seed] = Allowance(seconds, len(own_tasks[key]))
        self._failed: dict[Hashable, Crash] = {}
        self._held: list[tuple[Task, Outcomes]] = []
        self.tasks = sorted(map(self._with_witnesses, tasks), key=lambda task: not task.witnessed)

    def _cell(self, task: Task, key: str) -> Hashable:
        arena, learners, _ = self._plan.matches[task.match]
        return spell(arena.env), arena.problem, spell(learners[key])

    def _with_witnesses(self, task: Task) -> Task:
        found = ((key, self._awaited.get((key, task.seed))) for key in task.keys)
        return task._replace(witnessed=tuple((key, own) for key, own in found if own))

    def released_by(self, task: Task, outcomes: Outcomes) -> list[tuple[Task, Outcomes]]:
        """The outcomes that are final once this task has ended."""
        for key, _ in task.witnessed:
            del self._awaited[key, task.seed]
            for cls in self._classes[key]:
                if isinstance(outcome := outcomes[key], Run):
                    _passed[cls].add(self._cell(task, key))
                elif outcome.is_difference:
                    self._failed[cls] = outcome
        for cls in self._failed:
            _passed[cls].clear()
        in_doubt = frozenset().union(*(self._classes[key] for key, _ in self._awaited))
        waiting, self._held, released = [*self._held, (task, outcomes)], [], []
        for own, found in waiting:
            held = {key: found[key] for key in found if self._classes[key] & in_doubt}
            self._held += [(own, held)] if held else []
            final = {key: self._judged(key, found[key]) for key in found if key not in held}
            released.append((own, final))
        return released

    def _judged(self, key: str, outcome: Run | Crash) -> Run | Crash:
        failures = (self._failed[cls] for cls in self._classes[key] if cls in self._failed)
        return outcome if isinstance(outcome, Crash) else next(failures, outcome)


def _evenly_spaced(keys: list[str]) -> list[str]:
    count = min(len(keys), _MOST_CELLS_A_CLASS)
    return [keys[at * (len(keys) - 1) // max(count - 1, 1)] for at in range(count)]
