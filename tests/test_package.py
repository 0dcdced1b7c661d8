"""The package as a whole: its docstrings' examples, type stubs, imports and benchmarks."""

import ast
import doctest
import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from saved import FILES

import probclf

ROOT = Path(__file__).parents[1]
PACKAGE = Path(probclf.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )
    for path in PACKAGE.rglob("*.py")
    if ">>>" in path.read_text("utf-8")
)


def python(*arguments, cwd):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings(module, scratch_folder):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(
        importlib.import_module(module), verbose=False, optionflags=flags
    )
    assert result.attempted
    assert not result.failed


def test_the_stubs_describe_the_kernels():
    pytest.importorskip("mypy", reason="needs the lint extra")
    stubs = [f"probclf._kernels.{path.stem}" for path in PACKAGE.glob("_kernels/*.pyi")]
    options = "--concise", "--mypy-config-file=pyproject.toml"
    python("-m", "mypy.stubtest", *options, *stubs, cwd=ROOT)


def test_using_a_model_imports_no_other_package(tmp_path):
    script = """if True:
        import sys
        import numpy, scipy.sparse
        before = set(sys.modules)
        import probclf
        X = probclf.CountVectorizer().fit_transform(["free prize", "lunch"])
        probclf.MultinomialNB().fit(X, ["spam", "ham"]).save("model")
        probclf.load("model").predict_proba(X)
        print(*set(sys.modules) - before)
    """
    loaded = set(python("-c", script, cwd=tmp_path).split())
    packages = {name.partition(".")[0] for name in loaded if not name.startswith("_")}
    assert packages - sys.stdlib_module_names <= {"probclf", "numpy", "cython_runtime"}


def test_the_import_leaves_what_is_built_on_naive_bayes_for_later(tmp_path):
    script = "import sys, probclf; print(*sys.modules)"
    loaded = set(python("-c", script, cwd=tmp_path).split())
    assert "probclf.naive_bayes" in loaded
    assert not loaded & {f"probclf.{name}" for name in probclf._ON_DEMAND}


def test_any_file_loads_straight_after_the_import(tmp_path):
    script = """if True:
        import os, sys, probclf
        for path in sys.argv[1:]:
            if os.fork() == 0:
                probclf.load(path)
                os._exit(0)
            assert os.wait()[1] == 0, path
    """
    python("-c", script, *FILES, cwd=tmp_path)


def test_a_benchmark_names_each_estimator():
    named = set()
    for path in ROOT.glob("benchmarks/suite/cases/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant(name):
                    named.add(name)
    estimators = {n for n in probclf.__all__ if hasattr(getattr(probclf, n), "fit")}
    assert estimators - named == set()
