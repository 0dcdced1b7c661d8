"""From a model of counts to the probability of an ordered run, and the best cuts by it.

A model of counts gives one probability to all the orderings of a run together. Long runs
have far more of them, so a search by that probability would merge everything. Here each
ordering gets an equal share of it, and the runs of a class that are not empty sum to 1.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from probclf._classifier.summary import Summary
from probclf._kernels import viterbi as kernel
from probclf._scorers.limit import leading_term
from probclf._scorers.weights import require_dense
from probclf._support.memory import require_memory
from probclf._types import Codes, Floats, Indices
from probclf._validation.matrix import as_rows
from probclf.families import Bernoulli, Multinomial, Poisson, ShiftedGeometric
from probclf.families._geometric import log_chance

_LEAST_ALPHA = 1e-300  # in place of 0, so that every stream has a best segmentation
_PIECE = 1 << 27  # steps of the inner loop, at worst


class Search:
    """The tables of a Viterbi search. `viterbi.pyx` says what each means.

    Neither a multinomial nor a set of symbols says how long a run is. For those, the
    number of events beyond the first, or beyond the first of each symbol, is geometric,
    and `surplus` is its sum over the training runs of each class.
    """

    def __init__(self, model: Summary, surplus: Floats) -> None:
        family: Any = model.family
        statistics: Any = model.statistics
        require_dense(statistics.table, copies=10)
        family = self._family = replace(
            family, alpha=np.maximum(family.alpha, _LEAST_ALPHA)
        )

        slope = family.log_probabilities(statistics)
        least, jump = np.ones_like(slope), slope.copy()
        empty = np.empty((1, statistics.n_classes))
        family.compile(statistics).score(as_rows(np.zeros_like(slope[:1]), "counts"), empty)
        opening = empty[0] - np.log(np.maximum(-np.expm1(empty[0]), _LEAST_ALPHA))

        alpha = np.mean(family.alpha)
        more, stop = surplus + alpha, statistics.class_count + alpha
        log_more, log_stop = (
            log_chance(*p, leading_term) for p in [(more, stop), (stop, more)]
        )
        if isinstance(family, Multinomial):
            jump = slope = slope + log_more[:, None]
            opening = log_stop - log_more
        elif isinstance(family, Bernoulli):
            present = statistics.table.toarray()
            absent = (statistics.class_count[:, None] - present).clip(0)
            jump = np.log(present + family.alpha) - np.log(absent + family.alpha)
            slope[:], opening = log_more[:, None], opening + log_stop
        elif isinstance(family, ShiftedGeometric):
            steps = family.steps(statistics.minima, leading_term)
            least[steps.classes, steps.columns] = steps.least
            jump[steps.classes, steps.columns] = steps.jump

        # What a symbol can lose by a cut: a jump that neither side reaches, or one twice.
        slack = np.maximum(np.where(least > 1, jump, 0), least * slope - jump).clip(0)
        self._classes = np.flatnonzero(model.log_prior > -np.inf)
        log_prior = model.log_prior - np.logaddexp.reduce(model.log_prior)
        self._opening = (log_prior + opening)[self._classes]
        gains = np.stack([least, jump, slope, slack])[:, self._classes]
        self._gains = np.ascontiguousarray(gains.transpose(2, 0, 1))

    @property
    def is_memoryless(self) -> bool:
        """Whether the search needs no bound on the length of a segment."""
        return isinstance(self._family, Multinomial)

    def run(self, symbols: Codes, max_length: int) -> tuple[Indices, Indices, float]:
        """Return the ends and classes of the best segments, and their log probability."""
        n, k = len(symbols), len(self._opening)
        longest = min(max_length, n)
        if self.is_memoryless and longest == n:
            slope, step = np.ascontiguousarray(self._gains[:, 2]), _PIECE // k + 1
            tables = slope, np.full(k, -np.inf), np.zeros(k, np.int64)
            advance = partial(kernel.search_memoryless, symbols, self._opening, *tables)
        else:
            step, orderings = _PIECE // (k * longest) + 1, self._orderings(longest)
            advance = partial(
                kernel.search, symbols, self._opening, self._gains, *orderings
            )

        best, start, label = np.zeros(n + 1), np.zeros(n + 1, "i8"), np.zeros(n + 1, "i4")
        for first in range(0, n, step):
            advance(best, start, label, first, min(first + step, n))
        ends = kernel.trace(start)
        return ends, self._classes[label[ends]], float(best[n])

    def _orderings(self, longest: int) -> tuple[Floats, Floats]:
        """Return -log of the number of orderings, as `by_repeat` and `by_shape`."""
        shape = (longest + 1, min(longest, len(self._gains)) + 1)
        zeros, logs = np.zeros(longest + 1), np.log(np.arange(longest + 1).clip(1))
        if isinstance(self._family, Bernoulli):
            return zeros, -_log_surjections(shape)
        if isinstance(self._family, Multinomial):  # it is of ordered runs already
            return zeros, np.broadcast_to(0.0, shape)
        # There are n! / prod x_j! orderings. The Poisson mass cancels the product.
        by_repeat = zeros if isinstance(self._family, Poisson) else logs
        return by_repeat, np.broadcast_to(-logs.cumsum()[:, None], shape)


def _log_surjections(shape: tuple[int, int]) -> Floats:
    """Return at [n, m] the log of the number of runs of n events that use all m symbols."""
    require_memory(16.0 * shape[0] * shape[1], "the search's table", "lower max_length")
    table, logs = np.full(shape, -np.inf), np.log(np.arange(1, shape[1]))
    table[0, 0] = 0
    for n in range(1, shape[0]):
        table[n, 1:] = logs + np.logaddexp(table[n - 1, 1:], table[n - 1, :-1])
    return table
