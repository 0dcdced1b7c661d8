"""A fitted text classifier: its counts and, on first use, what follows from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from probclf._classifier.base import Model
from probclf._types import Domain, Floats
from probclf._validation.arguments import check_flag, check_priors
from probclf._validation.features import Features
from probclf.text._classifier.corpus import Corpus, join
from probclf.text._classifier.mixture import Mixture, Pair, compile_view, fit_mixture
from probclf.text._classifier.recipe import Recipe
from probclf.text._classifier.scoring import TextScorer

ONE_TEXT = Features(1, None)


@dataclass(frozen=True, eq=False)
class TextModel(Model):
    """Corpora yet to be joined, and the mixture if it has been fitted to them."""

    recipe: Recipe
    runs: tuple[Corpus, ...]
    declared: bool
    """Whether the user has listed the classes, so that another label is a mistake."""
    priors: Floats | None
    known_mixture: Mixture | None = None

    @cached_property
    def domain(self) -> Domain:
        return "counts"

    @cached_property
    def corpus(self) -> Corpus:
        """All the runs as one."""
        return self._joined(bounded=True)

    @cached_property
    def _compiled(self) -> tuple[Mixture, list[Pair]]:
        if (mixture := self.known_mixture) is None:
            return fit_mixture(self.corpus, self.recipe, blend=False)
        return mixture, list(map(compile_view, self.corpus.counts, mixture.alphas))

    @property
    def mixture(self) -> Mixture:
        """The alphas, the calibration and any logistic weights."""
        return self.known_mixture or self._compiled[0]

    @property
    def is_blend(self) -> bool:
        """Whether it has the logistic score."""
        return self.known_mixture is not None and self.known_mixture.logistic is not None

    @cached_property
    def scorer(self) -> TextScorer:
        return TextScorer(self.recipe.reader, self.corpus, *self._compiled)

    @cached_property
    def log_prior(self) -> Floats:
        mass = self.corpus.class_count if self.priors is None else self.priors
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(mass) - np.log(mass.sum()))

    def with_priors(self, priors: Floats) -> Self:
        twin = replace(self, priors=priors, known_mixture=self.mixture)
        twin.__dict__.update(corpus=self.corpus, scorer=self.scorer)
        return twin

    def open_runs(self, recipe: Recipe) -> tuple[Corpus, ...]:
        """Return the runs, if more documents can be added to them under this recipe."""
        if self.is_blend:
            raise ValueError(
                "this model is a blend, which cannot merge or learn more: train with"
                " method='counts'"
            )
        if self.runs[0].sample is None:
            raise ValueError(
                "this model has no calibration sample, so it cannot merge or learn more:"
                " use the model that it was made from"
            )
        if recipe.views != self.recipe.views:
            raise ValueError(
                f"this model has counted the views {self.recipe.views}, and cannot go on"
                f" with {recipe.views}: restore them, or fit anew"
            )
        return self.runs

    def blended(self) -> Self:
        """Return the model with a logistic score. Its samples must hold every document."""
        corpus = self._joined(bounded=False)
        return self._closed(corpus, fit_mixture(corpus, self.recipe, blend=True))

    def without_sample(self) -> Self:
        """Return the model with its mixture fitted for good."""
        return self._closed(self.corpus, self._compiled)

    def _closed(self, corpus: Corpus, compiled: tuple[Mixture, list[Pair]]) -> Self:
        runs = (replace(corpus, sample=None),)
        twin = replace(self, runs=runs, known_mixture=compiled[0])
        twin.__dict__["_compiled"] = compiled
        return twin

    def _joined(self, *, bounded: bool) -> Corpus:
        corpus = join(self.runs)
        if len(self.runs) > 1:
            corpus = corpus.tidy(self.recipe.max_features, bounded=bounded)
        return corpus.among(self.classes)

    def __getstate__(self) -> dict[str, Any]:
        # A worker's part of a model is pickled only to be merged: do not calibrate it.
        is_calibrated = "_compiled" in self.__dict__
        return super()._state() | ({"known_mixture": self.mixture} if is_calibrated else {})

    def _state(self) -> dict[str, Any]:
        names = ("recipe", "corpus", "mixture", "declared", "priors")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        corpus, mixture = state.pop("corpus"), state.pop("mixture")
        state |= {"classes": corpus.classes, "features": ONE_TEXT, "runs": (corpus,)}
        model = super()._from_state(state | {"known_mixture": mixture})
        check_flag(model.declared, "declared")
        if len(corpus.counts) != len(model.recipe.views):
            raise ValueError("its counts do not match its views")
        mixture.check(corpus)
        if model.priors is None:
            return model
        return replace(model, priors=check_priors(model.priors, model.classes, "its prior"))
