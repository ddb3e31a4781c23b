"""Ridge regression that learns its own noise level, regulariser and sparsity."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, layout_of, unrotated
from banditlab._core.validate import Floats, flag
from banditlab._kernels.lanes import dot
from banditlab.oracles._evidence import Verdict, judge, moments, spectrum, spectrum_on, support
from banditlab.oracles._fits import new_fit
from banditlab.oracles._fits.roots import Roots
from banditlab.oracles._fits.vectors import add_share, zeros
from banditlab.oracles._gaussian import GaussianBelief
from banditlab.oracles._oracle import Oracle, learn_each
from banditlab.oracles._queries import RidgeForecasts

_GROWTH = 1.15
_LEAST_SPARSE_DIM = 8
_SPARSE_MARGIN = 2.0  # in log-evidence, beyond the cost of naming the features


@compiled
@dataclass(frozen=True, repr=False)
class BayesianRidge(GaussianBelief, RidgeForecasts, Oracle):
    """A ridge that takes σ and λ from the data, so it needs neither σ nor S. It has no guarantee.

    Whenever the examples have grown by 15%, it finds the σ and λ with the most evidence, leaning to
    the least plausible λ. In between, it is a ridge. `model.noise_std` is its estimate of σ, which
    `LinUCB` and `Thompson` use in place of the problem's, and `model.reg` is its λ.
    docs/bayesian-ridge.md has the rule, and says where it loses.

    Args:
        sparse: Also try a few of the features alone, and shrink the others if that explains more.

    Example:
        >>> import numpy as np
        >>> import banditlab as bl
        >>> rng = np.random.default_rng(0)
        >>> x, noise = rng.standard_normal((5000, 3)), rng.standard_normal(5000)
        >>> model = BayesianRidge().start(bl.Problem(dim=3))
        >>> model.learn(x, x @ [100, 0, -200] + 30 * noise)
        >>> round(model.noise_std, -1), model.coef.round(-1) + 0
        (30.0, array([ 100.,    0., -200.]))
    """

    _: KW_ONLY
    sparse: bool = True

    _learns_batches: ClassVar[bool] = True

    def __post_init__(self) -> None:
        flag("sparse", self.sparse)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        """A model that has learnt nothing yet."""
        self.dim, self._offset = problem.dim, problem.reward_offset
        layout = layout_of(unrotated(problem))
        blocks = len(layout.arms) if layout and layout.in_blocks and layout.arms is not None else 1
        self._fit, self._seen = new_fit(self.dim, 1.0, 1.0, None, layout), Roots(self.dim, blocks)
        # While every target is 0, so is every forecast, and any σ ranks the arms alike.
        self.noise_std = self.reg = 1.0
        self.n_examples, self._due, self._trace, self._squares = 0, 0.0, 0.0, 0.0
        return self

    def learn(self, x: Any, y: Any, weight: Any = 1.0) -> None:
        """Learn one example, or each row. A weight divides the noise's variance."""
        learn_each(self, x, y, weight)

    def _learn_one(self, x: Floats, y: float, weight: float) -> None:
        square, target = weight * dot(x, x), y - self._offset
        if not math.sqrt(square) + abs(y) < math.inf:
            raise ValueError("learn needs finite numbers, and a weight of at least 0")
        if weight > 0.0:
            is_first_signal = self._squares == 0.0 and target != 0.0
            self._fit.absorb(x, target, weight)
            self._seen.add(x, target, weight)
            self.n_examples, self._trace = self.n_examples + 1, self._trace + square
            self._squares += weight * target**2
            if self._trace > 0.0 and (self.n_examples >= self._due or is_first_signal):
                self._due = _GROWTH * self.n_examples
                self._rebuild(self._learn_prior())

    def _learn_prior(self) -> Any:
        """Sets σ and λ, and returns each feature's regulariser."""
        self._seen.settle()
        count, regs = self.n_examples, zeros(self.dim)
        self.reg = unit = self._trace / count
        regs[:] = unit
        if self._squares == 0.0:
            return regs
        verdict = judge(spectrum(self._seen.roots, self._seen.unexplained), count, unit)
        # What is untried may pay as well as what was played, or it would stay untried for ever.
        explained = max(self._squares - verdict.loss, 0.0)
        self.reg = min(verdict.reg, unit * verdict.loss / explained) if explained else verdict.reg
        regs[:] = self.reg
        loss = verdict.loss
        if self.sparse and self.dim >= _LEAST_SPARSE_DIM:
            loss = self._try_a_few(verdict, unit, regs)
        # Two standard errors up, since too small a σ would explore too little.
        self.noise_std = math.sqrt(loss / count) * (1.0 + math.sqrt(2.0 / count))
        return regs

    def _try_a_few(self, dense: Verdict, unit: float, regs: Floats) -> float:
        """If some features alone explain more, shrink the others. Returns the better one's loss."""
        roots, count, dim = self._seen.roots, self.n_examples, self.dim
        kept = support(roots, self._squares, count, unit / dim)
        size = dot(kept, kept)
        if size == 0:
            return dense.loss
        few = judge(spectrum_on(kept, roots, self._seen.unexplained), count, unit * size / dim)
        if few.score - size * math.log(math.e * dim / size) <= dense.score + _SPARSE_MARGIN:
            return dense.loss
        energies = moments(roots)[0]
        for j in range(dim):  # the others keep a quarter of their weight, and so can still show it
            regs[j] = few.reg if kept[j] else regs[j] + 3.0 * energies[j]
        self.reg = few.reg
        return few.loss

    def _rebuild(self, regs: Floats) -> None:
        self._fit.restart_with(regs)
        roots = self._seen.roots
        size = roots.shape[1]
        for at in range(self.dim):
            block, i = divmod(at, size)
            if roots[block, i, i] != 0.0:
                x = zeros(self.dim)
                add_share(x[block * size :], 1.0, roots[block, i][:size])
                self._fit.absorb(as_floats(x), roots[block, i, size], 1.0)
