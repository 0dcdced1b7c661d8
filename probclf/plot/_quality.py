"""Plots of how well a classifier did, from its answers and the true labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probclf import decision
from probclf._validation.arguments import weights_or_ones
from probclf.decision._arrays import distinct_values, positions
from probclf.decision._rules import as_labels, items
from probclf.plot._style import GREY, Axes, axes, named, next_curve, text

_FEW_ROWS = 10  # in a bin, whose frequency is then mostly noise
_MOST_NAMES = 40
_MOST_NUMBERS = 12
_MOST_CELLS = 600  # along a side: no screen shows more


def roc(
    y_true: ArrayLike,
    scores: ArrayLike,
    positive: Any = None,
    *,
    loss: Any = None,
    priors: Any = None,
    sample_weight: ArrayLike | None = None,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the ROC curve, and its point of least cost.

    Parameters
    ----------
    y_true, scores, positive, sample_weight
        As in `probclf.decision.roc_curve`.
    loss, priors : optional
        As in `probclf.decision.ROC.least_cost`.
    label : optional
        The curve's name, if several share the axes.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> roc([0, 1, 0, 1], [0.1, 0.3, 0.4, 0.8]).get_ylabel()
    'hit rate (1)'
    """
    curve = decision.roc_curve(y_true, scores, positive, sample_weight=sample_weight)
    point, ax = curve.least_cost(loss, priors), axes(ax)
    style = next_curve(ax)
    ax.plot(
        curve.false_alarm, curve.hit, label=named(label, f"area {curve.area:.3f}"), **style
    )
    remark = f"least cost {point.risk:.3g}, at threshold {point.threshold:.3g}"
    ax.plot(
        point.false_alarm, point.hit, "o", color=style["color"], mec="black", label=remark
    )
    _unit_square(ax, "false-alarm rate", f"hit rate ({text(curve.positive)})")
    ax.legend(loc="lower right")
    return ax


def reliability(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    classes: ArrayLike | None = None,
    *,
    bins: int = 15,
    sample_weight: ArrayLike | None = None,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how often claims came true against their probability.

    Points under the diagonal are too sure. The area of each follows its share of the rows.
    Those of under ten rows are faint, and the line passes them by.

    Parameters
    ----------
    y_true, probabilities, classes, bins, sample_weight
        As in `probclf.decision.reliability`.
    label : optional
        The curve's name, if several share the axes.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> reliability([0, 1], [[0.9, 0.1], [0.9, 0.1]]).get_legend_handles_labels()[1]
    ['calibration error 0.400']
    """
    curve = decision.reliability(
        y_true, probabilities, classes, bins=bins, sample_weight=sample_weight
    )
    ax = axes(ax)
    style, points = next_curve(ax), (curve.probability, curve.frequency)
    solid = curve.count >= min(_FEW_ROWS, curve.count.max())
    remark = named(label, f"calibration error {curve.error:.3f}")
    ax.plot(curve.probability[solid], curve.frequency[solid], label=remark, **style)
    areas = 16 + 300 * curve.count / curve.count.sum()
    dots: Any = {"alpha": np.where(solid, 1, 0.35), "zorder": 3, "clip_on": False}
    ax.scatter(*points, areas, style["color"], edgecolors="white", **dots)
    _unit_square(ax, "probability claimed", "share that came true")
    ax.legend(loc="best")
    return ax


def reject_curve(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    classes: ArrayLike | None = None,
    *,
    cost: float = 0.0,
    sample_weight: ArrayLike | None = None,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the cost per row against the share of rows that is rejected.

    A dot marks what ``Loss.reject(cost)`` does. With true probabilities it is the lowest.

    Parameters
    ----------
    y_true, probabilities, classes, cost, sample_weight
        As in `probclf.decision.reject_curve`.
    label : optional
        The curve's name, if several share the axes.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> reject_curve([0, 1], [[0.9, 0.1], [0.6, 0.4]], cost=0.2).get_xlabel()
    'share of rows rejected'
    """
    curve = decision.reject_curve(
        y_true, probabilities, classes, cost=cost, sample_weight=sample_weight
    )
    ax = axes(ax)
    style, i = next_curve(ax), curve.thresholds.searchsorted(1 - cost * (1 + 1e-12))
    remark = f"error rate {curve.errors[0]:.3g} with none rejected"
    if cost:
        remark = f"cost {curve.risk[i]:.3g}, rejecting {curve.rejected[i]:.0%}"
        ax.plot(
            curve.rejected[i], curve.risk[i], "o", c=style["color"], mec="black", zorder=3
        )
    ax.plot(curve.rejected, curve.risk, label=named(label, remark), **style)
    measure = f"cost per row (error 1, reject {cost:g})" if cost else "errors per row"
    ax.set(xlabel="share of rows rejected", ylabel=measure, xlim=(-0.02, 1.02))
    ax.set_ylim(0, 1.25 * ax.dataLim.y1 or 1)
    ax.legend(loc="best" if len(curve.risk) < 10_000 else "upper center")
    return ax


def confusion(
    y_true: ArrayLike,
    predicted: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot what became of the rows of each class.

    The colour is the share of the true class. Small tables also show the counts.

    Parameters
    ----------
    y_true, predicted : array-like of shape (n_rows,)
        Answers that are no class, such as "reject", get the last columns.
    sample_weight : array-like of shape (n_rows,), optional
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> ax = confusion(["ham", "spam"], ["ham", "reject"])
    >>> [tick.get_text() for tick in ax.get_xticklabels()]
    ['ham', 'spam', 'reject']
    """
    classes = _in_order(y_true, "y_true")
    actions, known = _in_order(predicted, "predicted"), set(classes)
    if not known.isdisjoint(actions):
        actions = classes + [action for action in actions if action not in known]
    rows = positions(y_true, as_labels(classes), "y_true")
    columns = positions(predicted, as_labels(actions), "predicted", len(rows))
    # Neighbouring classes share a cell where there are more of them than pixels.
    pool = (max(len(classes), len(actions)) - 1) // _MOST_CELLS + 1
    table = np.zeros((-(-len(classes) // pool), -(-len(actions) // pool)))
    np.add.at(
        table, (rows // pool, columns // pool), weights_or_ones(sample_weight, len(rows))
    )
    totals = table.sum(axis=1, keepdims=True)
    shares = table / np.where(totals, totals, 1)

    side = np.clip(2.5 + len(classes) / 4, 4.8, 10)
    ax = axes(ax, figsize=(side + 1.6, side))
    extent = (-0.5, len(actions) - 0.5, len(classes) - 0.5, -0.5)
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent)
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    if max(len(classes), len(actions)) > _MOST_NAMES:
        ax.set(
            xlabel="answer, by position", ylabel="true class, by position in sorted order"
        )
        return ax
    names = [text(action) for action in actions]
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **slant if len(" ".join(names)) > 24 else {})
    ax.set_yticks(range(len(classes)), [text(label) for label in classes])
    ax.set(xlabel="answer", ylabel="true class")
    for (i, j), count in np.ndenumerate(table) if len(actions) <= _MOST_NUMBERS else ():
        colour = "white" if shares[i, j] > 0.55 else "black"
        number = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
        ax.text(j, i, number, ha="center", va="center", color=colour, size="small")
    return ax


def _in_order(values: Any, name: str) -> list[Any]:
    distinct = items(as_labels(distinct_values(values, name)[0]))
    if any(value != value for value in distinct):
        raise ValueError(f"{name} contains NaN: drop the rows that have no label")
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=repr)


def _unit_square(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, zorder=1)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
