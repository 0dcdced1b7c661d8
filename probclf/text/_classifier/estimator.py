"""From strings to labels and calibrated probabilities."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, Self, cast

from numpy.typing import ArrayLike

from probclf._classifier.additive import (
    Explanation,
    compared_classes,
    explanation,
    rank_features,
)
from probclf._classifier.base import Classifier
from probclf._classifier.generative import declared_classes
from probclf._kernels.rows import Rows
from probclf._types import Floats, Labels
from probclf._validation.arguments import (
    check_choice,
    check_flag,
    check_priors,
    check_whole,
)
from probclf._validation.labels import join_classes
from probclf.text._classifier import evidence
from probclf.text._classifier.corpus import Corpus, extend
from probclf.text._classifier.model import ONE_TEXT, TextModel
from probclf.text._classifier.recipe import Recipe
from probclf.text._classifier.scoring import Documents
from probclf.text._classifier.training import learn


class TextClassifier(Classifier[TextModel]):
    """Classify raw text in any language, with calibrated probabilities and no tuning.

    Every method that takes `X` takes an iterable of strings.

    Parameters
    ----------
    method : {"auto", "counts", "blend"}, default="auto"
        "counts" joins the naive Bayes scores of each view. It needs one pass, and it
        streams and merges. "blend" adds a logistic regression, which is more accurate on
        most data and holds all the documents' terms while it fits. "auto" is "blend" in
        `fit`, unless the documents are too many, and "counts" in `partial_fit`.
    views : sequence of str, default=("word:1", "word:2", "char_wb:4")
        Which n-grams to count: of tokens ("word"), of characters ("char"), or of the
        characters of each word with a space on either side ("char_wb"). A size may be a
        range, as in "char:3-5". A document's length is its known terms in the first view.
    alpha : float, sequence of float, "loo" or None, default=None
        The smoothing of all views, or of each. "loo" chooses it by leave-one-out. None is
        0.03 for phrases and 0.1 for the rest.
    max_features : int or None, default=4_000_000
        Keep only so many terms, of all views together: those in the most documents.
    class_prior : array-like or mapping, optional
        The prior of each class. By default, its share of the documents.

    Attributes
    ----------
    method_ : {"counts", "blend"}
    classes_ : ndarray of shape (n_classes,)
    class_count_ : ndarray of shape (n_classes,)
    n_terms_, alpha_ : dict
        The number of terms, and the smoothing, of each view.
    capped_ : bool
        Whether `max_features` has dropped any term.
    n_calibration_documents_ : int

    Examples
    --------
    >>> from probclf import TextClassifier
    >>> texts = ["Win a free prize!", "Free cash, claim now", "Lunch at noon?", "See you"]
    >>> model = TextClassifier().fit(texts, ["spam", "spam", "ham", "ham"])
    >>> model.predict(["Claim your prizes"]).tolist(), model.method_
    (['spam'], 'blend')
    """

    _fitted_type = TextModel

    def __init__(
        self,
        method: str = "auto",
        *,
        views: Sequence[str] = ("word:1", "word:2", "char_wb:4"),
        alpha: float | Sequence[float] | str | None = None,
        max_features: int | None = 4_000_000,
        class_prior: Any = None,
    ) -> None:
        self.method = method
        self.views = views
        self.alpha = alpha
        self.max_features = max_features
        self.class_prior = class_prior

    @property
    def method_(self) -> str:
        """The method that was used: "counts" or "blend"."""
        return "blend" if self._require_fitted().is_blend else "counts"

    @property
    def class_count_(self) -> Floats:
        """The total weight of each class's documents."""
        model = self._require_fitted()
        return model.attribute("class_count", lambda: model.corpus.class_count)

    @property
    def n_terms_(self) -> dict[str, int]:
        """The number of terms in each view."""
        model = self._require_fitted()
        return dict(
            zip(model.recipe.views, map(len, model.corpus.vocabularies), strict=True)
        )

    @property
    def alpha_(self) -> dict[str, float]:
        """The multinomial's smoothing in each view. The complement's is ten times that."""
        model = self._require_fitted()
        return dict(zip(model.recipe.views, model.mixture.alphas, strict=True))

    @property
    def capped_(self) -> bool:
        """Whether `max_features` has dropped any term."""
        return self._require_fitted().corpus.capped

    @property
    def n_calibration_documents_(self) -> int:
        """How many documents it holds, as sets of terms, to calibrate again."""
        return len(self._require_fitted().corpus.sample or ())

    @property
    def n_features_in_(self) -> NoReturn:
        """Absent: a document has no columns."""
        raise AttributeError("TextClassifier takes strings, and has no n_features_in_")

    def fit(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> Self:
        """Learn from these documents alone.

        Parameters
        ----------
        X : iterable of str
        y : array-like or iterator
            Iterators are read once, in step, so the data need not fit in memory.
        sample_weight : array-like or iterator, optional
            A document of weight w counts as w copies of it.

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> texts, labels = iter(["heads", "tails"]), iter([0, 1])
        >>> TextClassifier("counts").fit(texts, labels).predict(["tail"])
        array([1])
        """
        recipe = self._recipe()
        classes, runs, blend = learn(recipe, X, y, sample_weight, method=self.method)
        model = self._model(classes, recipe, runs, declared=False)
        self._fitted = model.blended() if blend else model
        return self

    def partial_fit(
        self,
        X: Iterable[str],
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from these documents too. The next use of the model calibrates it anew.

        Until `max_features` drops a term, any batching gives the model of one `fit`.

        Parameters
        ----------
        X : iterable of str
        y : array-like or iterator
        classes : array-like, optional
            Every label that will occur; from then on another one is an error. Without it,
            new labels grow the model.
        sample_weight : array-like or iterator, optional

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> model = TextClassifier().partial_fit(["free prize"], ["spam"])
        >>> model.partial_fit(["lunch?"], ["ham"]).predict(["prize"]).tolist()
        ['spam']
        """
        recipe, past = self._recipe(), self._fitted
        if self.method == "blend":
            raise ValueError("a blend cannot learn in batches: use method='counts', or fit")
        runs = () if past is None else past.open_runs(recipe)
        known = None if past is None else past.classes
        declared = declared_classes(known if past and past.declared else None, classes)
        labels, runs, _ = learn(
            recipe, X, y, sample_weight, runs=runs, known=known, declared=declared
        )
        self._fitted = self._model(labels, recipe, runs, declared=declared is not None)
        return self

    def merge(self, *others: Self) -> Self:
        """Return a new model, equal to one fitted on the documents of this and the others.

        Parameters
        ----------
        *others : TextClassifier
            Fitted by counts, with the same views, alpha and max_features. Their labels may
            differ. The result has the `class_prior` of this one.

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> monday = TextClassifier("counts").fit(["free prize"], ["spam"])
        >>> tuesday = TextClassifier("counts").fit(["lunch?"], ["ham"])
        >>> monday.merge(tuesday).predict(["lunch"]).tolist()
        ['ham']
        """
        for other in others:
            if not isinstance(other, TextClassifier):
                raise TypeError(f"cannot merge a {type(other).__name__} into {self!r}")
        recipe, models = self._recipe(), [it._require_fitted() for it in (self, *others)]
        for other in others:
            recipe.check_same(other._recipe())
        parts = [run for model in models for run in model.open_runs(recipe)]
        classes = join_classes(*(model.classes for model in models))
        runs: tuple[Corpus, ...] = ()
        for run in sorted(parts, key=lambda run: run.size, reverse=True):
            runs = extend(runs, run, recipe.max_features)
        merged = copy.copy(self)
        declared = all(model.declared for model in models)
        merged._fitted = self._model(classes, recipe, runs, declared=declared)
        return merged

    def without_sample(self) -> Self:
        """Return a model that gives the same answers, and holds no documents' terms.

        It is smaller and fit to be published, but it can learn no more. A blend is so
        from the start.

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> model = TextClassifier("counts").fit(["heads", "tails"], [0, 1])
        >>> model.n_calibration_documents_, model.without_sample().n_calibration_documents_
        (2, 0)
        """
        twin = copy.copy(self)
        twin._fitted = self._require_fitted().without_sample()
        return twin

    def explain(
        self, x: str, label: Any = None, against: Any = None, *, terms: bool = False
    ) -> Explanation:
        """Return each word's share of the log odds between two classes, for one document.

        Parameters
        ----------
        x : str
        label : optional
            The class to explain. By default the most probable.
        against : optional
            The class to compare with. By default the most probable other one.
        terms : bool, default=False
            List the terms of all views. Otherwise the share of a phrase, or of a run of
            characters, goes to the words that it covers.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> model = TextClassifier().fit(["a free prize", "a late lunch"], ["spam", "ham"])
        >>> why = model.explain("Prizes for all")
        >>> why.label, why.features.tolist()
        ('spam', ['prizes'])
        """
        model, rows = self._read([x] if isinstance(x, str) else x)
        if rows.n_rows != 1:
            raise ValueError(f"explain takes one document, and x has {rows.n_rows}")
        c, other = compared_classes(model, rows, label, against)
        text = cast("Documents", rows).texts[0]
        views = evidence.term_shares(model, text, c, other)
        if check_flag(terms, "terms"):
            names, shares = evidence.by_term(model, views)
        else:
            names, shares = evidence.by_word(model, text, views)
        offsets = model.scorer.offsets(model.scorer.bags([text]))
        return explanation(model, c, other, shares, offsets[c] - offsets[other], names)

    def top_features(self, n: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """Return the words, or other terms of the first view, that speak most for a class.

        A term's weight is what it adds to the log odds of the class, against the other
        classes on average, in a document of the mean length.

        Parameters
        ----------
        n : int, default=10

        Returns
        -------
        dict
            For each label, up to n pairs (term, weight), the largest weight first.

        Examples
        --------
        >>> from probclf import TextClassifier
        >>> model = TextClassifier().fit(["a prize", "a lunch"], ["spam", "ham"])
        >>> model.top_features(1)
        {'ham': [('lunch', ...)], 'spam': [('prize', ...)]}
        """
        model, n = self._require_fitted(), check_whole(n, "n", 1)
        if not (vocabulary := model.corpus.vocabularies[0]):
            return {label: [] for label in model.classes.tolist()}
        contrasts = functools.partial(evidence.contrasts, model)
        return rank_features(model, contrasts, vocabulary.names, n)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask scikit-learn for metadata, such as ``classes=True``, in `partial_fit`."""
        return self._request("partial_fit", aliases)

    def _recipe(self) -> Recipe:
        check_choice(self.method, "method", ("auto", "counts", "blend"))
        return Recipe(self.views, self.alpha, self.max_features)  # type: ignore[arg-type]

    def _model(
        self, classes: Labels, recipe: Recipe, runs: tuple[Corpus, ...], *, declared: bool
    ) -> TextModel:
        priors = self.class_prior
        priors = None if priors is None else check_priors(priors, classes, "class_prior")
        return TextModel(classes, ONE_TEXT, recipe, runs, declared, priors)

    def _note_priors(self, priors: Floats) -> None:
        self.class_prior = priors.copy()

    def _read(self, X: Iterable[str]) -> tuple[TextModel, Rows]:
        model = self._fitted or self._require_fitted()
        return model, cast("Rows", Documents.read(model.recipe.reader, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        return tags
