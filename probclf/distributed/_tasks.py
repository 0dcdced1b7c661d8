"""The graphs of tasks that fit a model, and that apply one."""

import contextlib
import copy
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from probclf._estimator.base import Estimator
from probclf._validation.arguments import check_choice
from probclf._validation.subsets import count_rows
from probclf.distributed._partitions import Partitions, dask, in_memory

Model = TypeVar("Model", bound=Estimator[Any])

_FAN_IN = 4
_ROUND = 16  # batches of an iterator that are in memory at once
_METHODS = ("predict", "predict_proba", "predict_log_proba")


def fit(model: Model, X: Any, y: Any = None, sample_weight: Any = None) -> Model:
    """Fit a model that merges on all the partitions of `X`, as its own ``fit`` would.

    Parameters
    ----------
    model : classifier with ``partial_fit`` and ``merge``
        It is left as it was unless all goes well.
    X : Dask array, frame, series or bag; or iterator of (X, y[, sample_weight])
        An array's chunks may be dense or sparse. An iterator's batches are read here, 16 at
        a time, and sent to the workers.
    y, sample_weight : Dask collection, array-like, or name of a column of `X`
        They are matched to the rows of `X` by position. A named column is no feature.

    Returns
    -------
    model
        The same object, fitted.

    Examples
    --------
    >>> import dask.bag
    >>> from probclf import TextClassifier, distributed
    >>> texts = dask.bag.from_sequence(["free prize", "late lunch"], npartitions=2)
    >>> model = distributed.fit(TextClassifier("counts"), texts, ["spam", "ham"])
    >>> model.predict(["prizes"]).tolist()
    ['spam']
    """
    if not (hasattr(model, "merge") and isinstance(model, Estimator)):
        raise TypeError(
            f"{type(model).__name__} does not merge, so it cannot be fitted in parts: use"
            " naive Bayes, a Gaussian model or TextClassifier(method='counts')"
        )
    # A prior lists all the classes, which a partition may lack: it is applied last.
    priors = {"class_prior", "priors"} & model.get_params(deep=False).keys()
    blank = _holding(model, None).set_params(**dict.fromkeys(priors))

    total, first = None, 0
    for batches in _rounds(X, y, sample_weight):
        summarize, merge = dask.delayed(_summarize), dask.delayed(_merge)
        shared = dask.delayed(blank, traverse=False)
        level = [summarize(shared, i, *batch) for i, batch in enumerate(batches, first)]
        while len(level) > 1:
            level = [merge(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        total, first = _merge(total, _compute(level[0])), first + len(batches)
    if total is None:
        raise ValueError("X holds no rows of any weight, while a minimum of 1 is required")
    model._fitted = _holding(model, total._fitted).merge()._fitted
    return model


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """Return, as a lazy Dask array, a classifier's answers for each partition of `X`.

    Parameters
    ----------
    model : fitted classifier
    X : Dask array, frame, series or bag
    method : {"predict", "predict_proba", "predict_log_proba"}, default="predict"

    Examples
    --------
    >>> import dask.array
    >>> from probclf import MultinomialNB, distributed
    >>> X = dask.array.eye(2, chunks=1)
    >>> model = distributed.fit(MultinomialNB(), X, ["ham", "spam"])
    >>> distributed.predict(model, X).compute().tolist()
    ['ham', 'spam']
    """
    import dask.array

    check_choice(method, "method", _METHODS)
    classes = model.classes_
    nothing = classes[:0] if method == "predict" else np.empty((0, len(classes)))
    # Whatever is left to fit or to refuse is settled here, and not by every worker.
    getattr(getattr(model, "_fitted", None), "scorer", None)
    shared, parts = dask.delayed(copy.copy(model), traverse=False), Partitions(X, "X")
    answer = dask.delayed(_answer)
    chunks = [
        dask.array.from_delayed(
            answer(shared, method, i, part, dask.delayed(nothing, traverse=False)),
            (size, *nothing.shape[1:]),
            nothing.dtype,
        )
        for i, (part, size) in enumerate(zip(parts.delayed, parts.known_sizes, strict=True))
    ]
    return dask.array.concatenate(chunks)


def _rounds(X: Any, y: Any, sample_weight: Any) -> Iterator[Sequence[Sequence[Any]]]:
    """Yield lists of batches, each a delayed X, y and perhaps weights."""
    if isinstance(X, Iterator):
        if y is not None or sample_weight is not None:
            raise ValueError(
                "an iterator must give (X, y) in each batch: pass no y beside it"
            )
        while batches := list(itertools.islice(X, _ROUND)):
            if not all(isinstance(it, tuple) and len(it) in (2, 3) for it in batches):
                raise TypeError(
                    "each batch must be a tuple (X, y) or (X, y, sample_weight)"
                )
            yield [[in_memory(part) for part in batch] for batch in batches]
        return
    if y is None:
        raise ValueError("y is None: pass the labels, or the name of their column")
    beside = {"y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    if named := {name: it for name, it in beside.items() if isinstance(it, str)}:
        for name, column in named.items():
            if column not in getattr(X, "columns", ()):
                raise ValueError(f"{name}={column!r} is not a column of X")
            beside[name] = X[column]
        X = X.drop(columns=list(named.values()))
    parts = Partitions(X, "X")
    columns = [parts.align(values, name) for name, values in beside.items()]
    yield list(zip(parts.delayed, *columns, strict=True))


def _compute(task: Any) -> Any:
    # An iterator's batches travel in the graph by design, and are gone after each round.
    quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    with dask.config.set(quiet if "distributed" in sys.modules else {}):
        return task.compute()


def _summarize(blank: Any, number: int, X: Any, y: Any, weights: Any = None) -> Any:
    """Return the model of one partition, or None if it has nothing to teach."""
    with _in_partition(number):
        n_rows = count_rows(X)
        for name, values in (("y", y), ("sample_weight", weights)):
            if values is not None and len(values) != n_rows:
                raise ValueError(
                    f"{name} has {len(values)} rows where X has {n_rows}: cut them alike"
                )
        if not n_rows or (weights is not None and not np.any(weights)):
            return None
        return copy.copy(blank).partial_fit(X, y, sample_weight=weights)


def _merge(*models: Any) -> Any:
    first, *others = [model for model in models if model is not None] or [None]
    return first.merge(*others) if first is not None and others else first


def _answer(model: Any, method: str, number: int, X: Any, nothing: Any) -> Any:
    with _in_partition(number):
        return getattr(model, method)(X) if count_rows(X) else nothing


@contextlib.contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        error.add_note(f"This is in partition {number}, whose rows are counted from 0.")
        raise


def _holding(model: Any, fitted: Any) -> Any:
    """Return a model with the arguments of one, and what another has learned."""
    twin = copy.copy(model)
    twin._fitted = fitted
    return twin
