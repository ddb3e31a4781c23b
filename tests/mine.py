"""Algorithms as a user writes them. `plain` gives any of them without its decorator."""

from dataclasses import dataclass

import numpy as np

import banditlab as bl


def plain(cls):
    members = {name: item for name, item in vars(cls).items() if name != "_compiled"}
    members["start"] = cls.start.__wrapped__
    members = {
        name: item for name, item in members.items() if name not in ("__dict__", "__weakref__")
    }
    return type(f"Plain{cls.__name__}", cls.__bases__, members)


@bl.compiled
@dataclass
class MyOFUL(bl.Agent):
    oracle: object = bl.Ridge()
    delta: float = 0.05

    def start(self, problem, seed=0):
        self.model = self.oracle.start(problem, seed)
        self.variance = problem.noise_std**2
        self.bias = self.model.reg * problem.theta_norm**2
        return self

    def scores(self, arms):
        beta = np.sqrt(self.bias + self.variance * (self.model.log_det - 2 * np.log(self.delta)))
        return self.model.predict(arms) + beta * self.model.width(arms)

    def learn(self, x, reward, arm=None):
        self.model.learn(x, reward)


def softmax(values, mask):
    odds = np.exp(values - values.max()) * mask
    return odds / odds.sum()


@bl.compiled
@dataclass
class Boltzmann(bl.Agent):
    oracle: object = bl.Ridge()
    heat: float = 0.1

    def start(self, problem, seed=0):
        self.model = self.oracle.start(problem, seed)
        return self

    def probabilities(self, arms, mask):
        return softmax(self.model.predict(arms) / self.heat, mask)

    def learn(self, x, reward):
        self.model.learn(x, reward)


@bl.compiled
@dataclass
class SGD:
    rate: float = 0.1

    def start(self, problem, seed=0):
        self.coef, self.steps = np.zeros(problem.dim), 0
        return self

    def predict(self, x):
        return x @ self.coef

    def width(self, arms):
        return np.full(len(arms), 1 / (1 + self.steps))

    def sample(self, rng):
        return self.coef + 0.1 * rng.standard_normal(len(self.coef))

    def learn(self, x, y):
        self.coef = self.coef + self.rate * (y - x @ self.coef) * x
        self.steps += 1
