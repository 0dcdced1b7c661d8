"""Fitting and predicting on Dask collections. It needs the ``dask`` extra.

Each partition is summarized where it lies, and the summaries merge in a tree whose shape
follows the order of the partitions alone. So the result does not depend on the workers,
nor on which of them fail. The work goes to the current Dask client or, with none, to
Dask's local threads.
"""

from probclf.distributed._tasks import fit, predict

__all__ = ["fit", "predict"]
