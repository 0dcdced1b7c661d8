"""Scoring rows as if they had never been learned, without fitting again.

A family that has a formula for it registers that with `left_out_formula`. Those of counts
write it over a `Remainder`: it is the family's own formula, with the counts that are left.
"""

from probclf._statistics.left_out import LeftOut
from probclf.families._left_out import (  # noqa: F401
    bernoulli,
    complement,
    events,
    gaussian,
    multinomial,
    tables,
)
from probclf.families._left_out.base import left_out_formula, left_out_scores
from probclf.families._left_out.counts import left_out_lengths

__all__ = [
    "LeftOut",
    "left_out_formula",
    "left_out_lengths",
    "left_out_scores",
]
