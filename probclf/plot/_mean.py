"""The plot of a belief that narrows as rows arrive."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probclf._classifier.wrapping import unfitted
from probclf._types import MatrixLike
from probclf._validation.arguments import check_whole
from probclf._validation.labels import encode_labels
from probclf._validation.matrix import as_rows
from probclf._validation.subsets import take_rows
from probclf.decision._arrays import positions
from probclf.decision._rules import items
from probclf.plot._style import (
    Axes,
    axes,
    feature_name,
    feature_position,
    text,
)


def mean_posterior(
    model: Any,
    X: MatrixLike,
    y: ArrayLike,
    label: Any = None,
    feature: int | str = 0,
    *,
    covariance: ArrayLike | None = None,
    steps: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the posterior of a class's mean after more and more of its rows.

    Parameters
    ----------
    model : Gaussian classifier
        Only its arguments matter, such as its `conjugate_prior`. It is not changed.
    X : array or frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    label : optional
        The class. By default the first.
    feature : int or str, default=0
    covariance : float or array-like, optional
        The class's covariance, if it is known.
    steps : sequence of int, optional
        The numbers of the class's rows after which to draw. By default five, up to all.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> from probclf import GaussianNB
    >>> ax = mean_posterior(GaussianNB(), [[1], [2], [3], [6]], ["a"] * 4, covariance=9)
    >>> ax.get_legend_handles_labels()[1]
    ['1 row', '2 rows', '3 rows', '4 rows']
    """
    if not (hasattr(model, "mean_posterior") and hasattr(model, "partial_fit")):
        raise TypeError(f"model must be a Gaussian classifier that streams; got {model!r}")
    classes, codes = encode_labels(y, as_rows(X, "gaps").n_rows)
    label = items(classes)[0] if label is None else label
    own = np.flatnonzero(codes == positions([label], classes, "label"))
    if steps is None:
        steps = np.geomspace(min(1 + (covariance is None), len(own)), len(own), 5).round()
        steps = steps.astype(int)
    counts = sorted({check_whole(n, "each of steps", 1, len(own)) for n in items(steps)})

    stream, seen, curves = unfitted(model, "model"), 0, {}
    for n in counts:
        rows = np.arange(seen, seen := own[n - 1] + 1)
        stream.partial_fit(take_rows(X, rows), classes[codes[rows]], classes)
        belief = stream.mean_posterior(label, covariance)
        j = feature_position(stream, feature)
        if 0 < np.subtract(*belief.interval(0.5)[::-1])[j] < np.inf:
            curves[n] = belief.marginal(j)
    if not curves:
        raise ValueError(
            f"the rows of {label!r} are too few, or too alike, to give its mean a density:"
            " pass its covariance, or a model with a conjugate_prior"
        )

    from matplotlib import colormaps

    ax = axes(ax)
    ends = np.array([curve.ppf([0.15, 0.85]) for curve in curves.values()])
    limits = ends.mean() + 1.6 * (np.array([ends.min(), ends.max()]) - ends.mean())
    shades = colormaps["viridis"](np.linspace(0.85, 0, len(curves)))
    for (n, curve), shade in zip(curves.items(), shades, strict=True):
        x = np.union1d(
            np.linspace(limits[0], limits[1], 400),
            curve.ppf(np.linspace(0.001, 0.999, 200)),
        )
        ax.plot(x, curve.pdf(x), color=shade, label=f"{n:,} row{'s' * (n > 1)}")
    ax.set(xlabel=f"mean of {feature_name(stream, j)} in class {text(label)}", xlim=limits)
    ax.set(ylabel="posterior density", ylim=(0, None))
    ax.legend()
    return ax
