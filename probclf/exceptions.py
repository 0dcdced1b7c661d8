"""The errors and warnings that a program may want to catch by name."""

__all__ = [
    "ConvergenceWarning",
    "DataConversionWarning",
    "ImpossibleRowWarning",
    "ModelFileError",
    "NotFittedError",
]


class NotFittedError(ValueError, AttributeError):
    """A model was used before it was fitted.

    Where scikit-learn is loaded, the error raised is also its ``NotFittedError``.

    Examples
    --------
    >>> from probclf import MultinomialNB
    >>> try:
    ...     MultinomialNB().predict([[1, 2]])
    ... except NotFittedError as error:
    ...     print(error)
    This MultinomialNB instance is not fitted yet: call fit first.
    """


class ModelFileError(ValueError):
    """A model file is truncated, damaged, too new, or no model file at all."""


class ImpossibleRowWarning(UserWarning):
    """No class gives a row a finite score, so its posterior is the prior."""


class ConvergenceWarning(UserWarning):
    """An iterative fit stopped short of its optimum, or there is no optimum to reach."""


class DataConversionWarning(UserWarning):
    """An input was reshaped to what the method expects."""
