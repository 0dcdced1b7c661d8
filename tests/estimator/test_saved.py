"""Every file in ``saved/`` answers as it did, and no forgery of it does harm."""

import contextlib
import warnings

import numpy as np
import pytest
from model_bytes import pack, unpack
from numpy.testing import assert_allclose
from saved import FILES, answer, recorded

import probclf
from probclf.exceptions import ModelFileError

pytestmark = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def test_a_file_gives_its_recorded_answers(path, tmp_path):
    query, answers = recorded(path)
    assert answers
    probclf.load(path).save(tmp_path / "again")
    for model in (probclf.load(path), probclf.load(tmp_path / "again")):
        for method, expected in answers.items():
            got = answer(model, method, query)
            if got.dtype.kind == "f":
                assert_allclose(got, expected, rtol=1e-9, atol=1e-12, equal_nan=False)
            else:
                assert got.tolist() == expected


def other_trees(tree):
    """Yield each tree that differs from this one in one place, with that place."""
    for value in (None, -1, "x"):
        yield repr(value), value
    if type(tree) is int:
        yield "+1", tree + 1
    if isinstance(tree, dict):
        for key, branch in tree.items():
            for where, other in other_trees(branch):
                yield f"{key}/{where}", tree | {key: other}
    if isinstance(tree, list):
        yield "shorter", tree[:-1]
        for i, branch in enumerate(tree[:3]):
            for where, other in other_trees(branch):
                yield f"{i}/{where}", [*tree[:i], other, *tree[i + 1 :]]


def other_arrays(array):
    yield "shorter", array[:-1] if array.ndim else array[None]
    yield "narrower", array[..., :-1] if array.ndim > 1 else array[None]
    yield "as bytes", np.ones(array.shape, np.int8)
    values = {"f": [np.nan, np.inf], "i": [-1, 2**31 - 1]}.get(array.dtype.kind, [])
    for value in values if array.size else ():
        changed = array.copy()
        changed.flat[array.size // 2] = np.array(value).astype(array.dtype)
        yield f"holds {value}", changed


def forgeries(content):
    """Yield files whose checksum is right, and whose content is not."""
    tree, arrays = unpack(content)
    for where, other in other_trees(tree):
        yield where, pack(other, arrays)
    for i, array in enumerate(arrays):
        for how, other in other_arrays(array):
            yield f"array {i} {how}", pack(tree, [*arrays[:i], other, *arrays[i + 1 :]])


def try_to_use(path, query, methods):
    try:
        model = probclf.load(path)
    except ModelFileError:
        return
    for method in methods:
        # A constructor's argument is checked only when it is used.
        with contextlib.suppress(ValueError, TypeError):
            got = answer(model, method, query)
            assert got.dtype.kind != "f" or not np.isnan(got).any(), "it answers NaN"


def test_a_forged_file_is_refused_or_harmless(path, tmp_path):
    query, answers = recorded(path)
    harmful = {}
    for where, content in forgeries(path.read_bytes()):
        (tmp_path / "forged").write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                try_to_use(tmp_path / "forged", query, answers)
        except Exception as error:
            harmful[where] = error
        (tmp_path / "forged").unlink()
    assert not harmful
