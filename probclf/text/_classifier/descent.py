"""Solving a blend's regressions, by dual coordinate descent.

The folds are solved beside the whole, as regressions that leave some rows out. That takes
a few passes in all, where `LogisticRegression` would need a precise fit for each fold.
"""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf import _threads
from probclf._kernels import text as kernels
from probclf._types import Floats, Indices
from probclf.text._classifier.sample import Presence, Sample

_C = 100.0
_FOLDS = 5
_PASSES = 15
_TOLERANCE = 0.1  # of the first pass's steps: closer changes no score that matters
_PIECE = 1 << 24  # entries visited in one call: about 0.1 s


def document_length(squares: Floats) -> Floats:
    """Return what its sums are divided by. An idf is at least 1; an empty sum is 0."""
    return np.sqrt(np.maximum(squares, 1))


def solve(
    X: Presence, gains: Floats, sample: Sample, n_classes: int, held_out: Indices
) -> tuple[NDArray[np.float32], NDArray[np.float32], Floats]:
    """Return the weights, the intercepts, and the out-of-fold scores of some rows.

    `gains` has the square of each column's value, before rows are scaled to unit length.
    """
    n, width = len(sample), kernels.PANEL_WIDTH
    rows = (
        X.indptr.astype(np.int64),
        X.indices.astype(np.int32, copy=False),
        gains.astype(np.float32),
        1 / document_length(X @ gains),
        _C * sample.weights.clip(max=1e12),
    )
    folds = np.arange(n) % _FOLDS  # the rows go by class, and then at random
    by_fold = [np.flatnonzero(folds[held_out] == fold) for fold in range(_FOLDS)]
    weights = np.empty((len(gains), n_classes), np.float32)
    intercepts = np.empty(n_classes, np.float32)
    scores = np.empty((len(held_out), n_classes))

    def begin(first: int) -> tuple[kernels.Panel, Any, Any]:
        # Each class has a regression without each fold, and then one on all the rows.
        classes, left_out = np.divmod(np.arange(first, first + width), _FOLDS + 1)
        signs = np.where(sample.labels[:, None] == classes, np.int8(1), np.int8(-1))
        signs *= (folds[:, None] != left_out) & (classes < n_classes)
        return kernels.Panel(*rows, signs), classes[classes < n_classes], left_out

    firsts, at_once = range(0, n_classes * (_FOLDS + 1), width), _threads.num_threads()
    for wave in range(0, len(firsts), at_once):
        panels = [begin(first) for first in firsts[wave : wave + at_once]]
        _converge([panel for panel, _, _ in panels], n, X.nnz)
        for panel, classes, left_out in panels:
            for lane, (c, fold) in enumerate(zip(classes, left_out, strict=False)):
                if fold == _FOLDS:
                    weights[:, c] = panel.weights[:, lane]
                    intercepts[c] = panel.intercepts[lane]
                else:
                    unseen = by_fold[fold]
                    scores[unseen, c] = panel.scores[held_out[unseen], lane]
    return weights, intercepts, scores


def _converge(panels: list[kernels.Panel], n_rows: int, size: int) -> None:
    """Pass over the rows until each panel's steps are a small part of its first."""
    rng, enough = np.random.default_rng(0), dict[kernels.Panel, float]()
    for _ in range(_PASSES):
        progress = np.zeros(len(panels))
        for piece in np.array_split(rng.permutation(n_rows), size // _PIECE + 1):
            descend = operator.methodcaller("descend", piece)
            progress += _threads.run(descend, panels, parallel=size > 100_000)
        steps = dict(zip(panels, progress, strict=True))
        enough = enough or {panel: _TOLERANCE**2 * step for panel, step in steps.items()}
        if not (panels := [panel for panel in panels if steps[panel] > enough[panel]]):
            break
