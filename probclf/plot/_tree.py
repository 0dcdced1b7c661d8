"""The plot of the tree that tree-augmented naive Bayes has learned."""

from collections import Counter
from typing import Any

from probclf.networks import TreeAugmentedNB
from probclf.plot._style import COLOURS, GREY, Axes, axes, feature_name


def tree(model: TreeAugmentedNB, *, ax: Axes | None = None) -> Axes:
    """Plot each feature under its parent, with the mutual information of the two.

    The class, a parent of every feature, is not drawn.

    Parameters
    ----------
    model : fitted TreeAugmentedNB
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> from probclf import TreeAugmentedNB
    >>> model = TreeAugmentedNB().fit({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0])
    >>> [label.get_text() for label in tree(model).texts]
    ['a', 'b', '0.693']
    """
    if not isinstance(model, TreeAugmentedNB):
        raise TypeError(f"model must be a fitted TreeAugmentedNB; got {model!r}")
    fitted: Any = model._require_fitted()
    arcs, gains = fitted.family.arcs(fitted.statistics), model.mutual_information_
    # An outline: every feature has a line of its own, so that no names can collide.
    lines = Counter(j for j, _ in arcs)
    for j, parent in reversed(arcs):
        lines[parent] += lines[j]
    depth, free = {-1: -1}, {-1: 0}
    line = {}
    for j, parent in arcs:
        depth[j], line[j] = depth[parent] + 1, free[parent]
        free[j] = line[j] + 1
        free[parent] += lines[j]

    width = max(depth.values()) + 9
    ax = axes(ax, figsize=(max(5, 0.3 * width), 0.8 + 0.22 * len(arcs)))
    for j, parent in arcs:
        ax.text(depth[j] + 0.25, line[j], feature_name(model, j), va="center", size="small")
        if parent >= 0:
            ax.plot(
                [depth[parent], depth[parent], depth[j]],
                [line[parent], line[j], line[j]],
                color=COLOURS[0],
                linewidth=0.6 + 3.4 * gains[j, parent] / (gains.max() or 1),
            )
            nats = f"{gains[j, parent]:.3f}"
            ax.text(-0.5, line[j], nats, va="center", ha="right", size="small", color=GREY)
    ax.scatter([depth[j] for j in line], [*line.values()], s=16, color="black", zorder=3)
    ax.set(xlim=(-2.5, width), ylim=(len(arcs) - 0.5, -0.5))
    ax.set_axis_off()
    ax.set_title(
        "Information shared with the parent, given the class (nats)", size="medium"
    )
    return ax
