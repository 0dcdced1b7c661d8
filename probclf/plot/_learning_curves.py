"""Models side by side, as their training rows grow."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from probclf._validation.arguments import check_choice
from probclf.plot._style import COLOURS, LINES, MARKERS, Axes, axes, cycled, text

if TYPE_CHECKING:
    from probclf.model_selection import LearningCurves

_TITLES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "fit_seconds": "time to fit, in seconds",
    "predict_seconds": "time to predict, in seconds",
}


def learning_curves(
    curves: "LearningCurves",
    measure: Literal["accuracy", "log_loss", "fit_seconds", "predict_seconds"] = "accuracy",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot each model's mean against the training size, with the range over the repeats.

    Parameters
    ----------
    curves : LearningCurves
        From `probclf.model_selection.learning_curves`.
    measure : {"accuracy", "log_loss", "fit_seconds", "predict_seconds"}
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from probclf import MultinomialNB
    >>> from probclf.model_selection import learning_curves as measured
    >>> X, y = [[3, 0], [0, 3]] * 10, [0, 1] * 10
    >>> learning_curves(measured([MultinomialNB()], X, y), "log_loss").get_ylabel()
    'log loss'
    """
    check_choice(measure, "measure", _TITLES)
    ax = axes(ax)
    for i, (name, raw) in enumerate(
        zip(curves.names, getattr(curves, measure), strict=True)
    ):
        values, colour = np.where(np.isfinite(raw), raw, np.nan), cycled(COLOURS, i)
        ax.plot(
            curves.sizes,
            values.mean(axis=1),
            color=colour,
            linestyle=cycled(LINES, i),
            marker=cycled(MARKERS, i),
            label=text(name) + " (gaps: not finite)" * bool(np.isnan(values).any()),
        )
        low, high = values.min(axis=1), values.max(axis=1)
        ax.fill_between(curves.sizes, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.set(xscale="log", xlabel="training rows", ylabel=_TITLES[measure])
    if measure.endswith("seconds"):
        ax.set_yscale("log")
    ax.grid(alpha=0.25)
    ax.legend()
    return ax
