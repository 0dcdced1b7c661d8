"""What the families share that assume no shape for a real column."""

from probclf._kernels.rows import Rows
from probclf._statistics.histogram import Histogram
from probclf._types import Codes, Domain, Floats
from probclf.families._base import Family


class HistogramFamily(Family[Histogram]):
    """A family of one column, whose statistics are a fine histogram."""

    @property
    def domain(self) -> Domain:
        return "gaps"

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> Histogram:
        return Histogram.of(rows.toarray().reshape(rows.n_rows), labels, n_classes, weights)

    def check(self, statistics: Histogram) -> None:
        if not (isinstance(statistics, Histogram) and len(statistics.low)):
            raise ValueError(f"{type(self).__name__} needs a histogram of the column")
