import sys

import pytest
from hypothesis import HealthCheck, settings

import probclf
from probclf._kernels import cpu

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=cpu.supported())
def simd(request):
    """Run the test once with each instruction set that this CPU has."""
    before = cpu.current()
    cpu.select(request.param)
    yield request.param
    cpu.select(before)


@pytest.fixture
def threads():
    """Give `set_num_threads`, and restore the default afterwards."""
    yield probclf.set_num_threads
    probclf.set_num_threads(None)


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    """Run in an empty folder, with plots that open no window."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
