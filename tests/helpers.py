"""The plain ways of doing things, against which the fast ones are tested."""

import time

import numpy as np

import banditlab as bl


def step_through(env, agent, seed, *, delay=0, batch=1):
    """Play one episode with `choose` and `learn`. Returns the arms, rewards and pseudo-regrets."""
    policy = agent.start(env.unwrapped.problem, seed=seed)
    arms, info = env.reset(seed=seed)
    history, log, learnt, over = [], [], 0, False
    while not over:
        mask = info["action_mask"]
        arm = policy.choose(arms, mask=mask)
        x = arms[arm]
        arms, reward, _, over, info = env.step(arm)
        gap = info["means"][mask == 1].max() - info["means"][arm]
        history.append((x, reward))
        log.append((arm, reward, gap))
        while len(history) % batch == 0 and learnt < len(history) - delay:
            policy.learn(*history[learnt])
            learnt += 1
    chosen, rewards, gaps = zip(*log, strict=True)
    return list(chosen), np.array(rewards), np.array(gaps)


def observe(env, seed, rounds):
    """The arms and the step infos of the first rounds, always playing an available arm."""
    arms, info = env.reset(seed=seed)
    seen, infos = [], []
    for _ in range(rounds):
        seen.append(arms)
        arms, reward, _, _, info = env.step(int(info["action_mask"].argmax()))
        infos.append(info | {"reward": reward})
    return np.array(seen), infos


def taught(recipe, problem, features, targets, seed=0):
    learner = recipe.start(problem, seed=seed)
    for x, y in zip(features, targets, strict=True):
        learner.learn(x, y)
    return learner


class FirstArm:
    """A plain agent that always plays arm 0, for a subclass that adds a field to sweep."""

    def start(self, problem, seed=0):
        return self

    def choose(self, arms, mask=None):
        return 0

    def learn(self, x, reward):
        pass


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class EveryScore:
    """Ranks all arms by `scores`, which skips nothing, and borrows the agent's tie-break."""

    def __init__(self, agent):
        self.agent = agent

    def start(self, problem, seed):
        self.policy, self.dice = self.agent.start(problem, seed), bl.Uniform().start(problem, seed)
        self.learn = self.policy.learn
        return self

    def choose(self, arms, mask):
        scores = np.where(mask, self.policy.scores(arms), -np.inf)
        return self.dice.choose(arms, scores >= scores.max() - 1e-9 * abs(scores.max()))


def compiled_arms(env, agent, seed, **options):
    return list(bl.compare(env, agent, seeds=[seed], trace=True, **options).trace["arm"])
