import warnings

import pytest

from probclf.io import DataFileWarning, _source


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Give a function that writes a file in the working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="data.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return name

    return write


@pytest.fixture
def notes():
    """Collect the readers' warnings, and give a function that returns them as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataFileWarning)
        yield lambda: "\n".join(str(warning.message) for warning in caught)


@pytest.fixture(params=[1 << 20, 100], ids=["one block", "small blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", request.param)
