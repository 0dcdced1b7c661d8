"""What asv tracks: the time and memory of every case, on one thread."""

import probclf

from .cases import CASES
from .memory import extra_megabytes


class Cases:
    """Each of the calls that the comparison times."""

    params = (list(CASES),)
    param_names = ("case",)

    def setup(self, name: str) -> None:
        """Build the data and, where the case predicts, the model."""
        probclf.set_num_threads(1)
        self.call = CASES[name].prepare("probclf")

    def time_call(self, name: str) -> None:
        """Seconds."""
        self.call()

    def peakmem_call(self, name: str) -> None:
        """Peak memory of the whole process, with the making of its data."""
        self.call()

    def track_extra_memory(self, name: str) -> float:
        """Peak memory of the call alone."""
        return extra_megabytes(self.call)

    track_extra_memory.unit = "MB"
