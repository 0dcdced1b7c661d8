"""The plot of why a model prefers one class to another."""

from typing import Any

from probclf._classifier.additive import Explanation
from probclf._validation.arguments import check_whole
from probclf.plot._style import COLOURS, GREY, Axes, axes, text

_LONGEST_BAR = 1.2  # times the longest finite one: where an infinite share ends


def explanation(why: Explanation, n: int = 15, *, ax: Axes | None = None) -> Axes:
    """Plot the features with the largest shares of the log odds. The bars sum to the score.

    Parameters
    ----------
    why : Explanation
        What a model's ``explain`` returns.
    n : int, default=15
        The number of features to name. The rest share one bar.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> from probclf import MultinomialNB
    >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> ax = explanation(model.explain([1, 2], feature_names=["lunch", "prize"]))
    >>> [tick.get_text() for tick in ax.get_yticklabels()]
    ['prize', 'lunch', '(prior)']
    """
    if not isinstance(why, Explanation):
        raise TypeError(f"why must be what a model's explain returns; got {why!r}")
    n = check_whole(n, "n", 1)
    bars: list[tuple[Any, float, str]] = [
        (name if isinstance(name, str) else f"feature {name}", share, COLOURS[share < 0])
        for name, share in zip(why.features[:n].tolist(), why.shares.tolist(), strict=False)
    ]
    if len(rest := why.shares[n:]):
        bars.append((f"({len(rest)} more)", float(rest.sum()), GREY))
    names, shares, colours = zip(*bars, ("(prior)", why.prior, GREY), strict=True)
    edge = _LONGEST_BAR * max((abs(s) for s in shares if abs(s) < 1e300), default=1) or 1

    ax = axes(ax, figsize=(6.4, 1.4 + 0.25 * len(names)))
    lengths = [max(-edge, min(share, edge)) for share in shares]
    drawn = ax.barh(range(len(names)), lengths, color=colours)
    ax.bar_label(drawn, [f"{share:+.2f}" for share in shares], padding=2, size="small")
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set_yticks(range(len(names)), [text(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    label, against = text(why.label), text(why.against)
    ax.set_xlabel(f"\N{LEFTWARDS ARROW} for {against}    for {label} \N{RIGHTWARDS ARROW}")
    ax.set_title(f"{label} against {against}: log odds {why.score:+.2f}", size="medium")
    return ax
