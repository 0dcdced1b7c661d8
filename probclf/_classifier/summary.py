"""A fitted model that is made of statistics, and how two of them become one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from probclf._classifier.base import Model
from probclf._scorers import Scorer
from probclf._statistics import Statistics
from probclf._types import Domain, Floats, Labels
from probclf._validation.arguments import check_flag, check_priors
from probclf._validation.features import Features
from probclf._validation.labels import find_labels, join_classes
from probclf.families import Family

Prior = Literal["frequencies", "uniform"] | Floats


@dataclass(frozen=True, eq=False)
class Summary(Model):
    """Statistics, with the family and the prior that were asked for when they were made."""

    statistics: Statistics
    family: Family[Any]
    prior: Prior
    declared: bool
    """Whether the user has listed the classes, so that another label is a mistake."""

    @cached_property
    def domain(self) -> Domain:
        return self.family.domain

    @cached_property
    def scorer(self) -> Scorer:
        return self.family.compile(self.statistics)

    @cached_property
    def class_log_prior(self) -> Floats:
        """The log prior. A class without rows has none, unless the user gave it one."""
        count = self.statistics.class_count
        with np.errstate(divide="ignore"):
            if not isinstance(self.prior, str):
                return np.log(self.prior)
            mass = count if self.prior == "frequencies" else np.sign(count)
            return np.asarray(np.log(mass) - np.log(mass.sum()))

    @cached_property
    def log_prior(self) -> Floats:
        # Scores that are no likelihoods take only a prior that the user has given.
        if isinstance(self.prior, str) and self.family.generative() is not self.family:
            return np.where(self.class_log_prior > -np.inf, 0.0, -np.inf)
        return self.class_log_prior

    @cached_property
    def _generative_twin(self) -> Self:
        return replace(self, family=self.family.generative())

    @property
    def generative(self) -> Self:
        """The model that gives densities and samples."""
        return self if self.family.generative() is self.family else self._generative_twin

    def part(self, features: Features, family: Family[Any]) -> tuple[Labels, Statistics]:
        """Return what `pool` takes, if it suits the family. Levels may have been added."""
        family.check_follows(self.family)
        moves = features.moves_from(self.features)
        statistics = self.statistics.recode(moves) if moves else self.statistics
        family.check(statistics)
        return self.classes, statistics

    def with_priors(self, priors: Floats) -> Self:
        return self._under(priors)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = super()._from_state(state)
        statistics = model.statistics
        model.family.check(statistics)
        check_flag(model.declared, "declared")
        if not (isinstance(model.prior, str) and model.prior in ("frequencies", "uniform")):
            prior = check_priors(model.prior, model.classes, "its prior")
            model = replace(model, prior=prior)
        shape = (len(model.classes), model.features.count)
        if (statistics.n_classes, statistics.n_features) != shape:
            raise ValueError("its statistics do not match its classes and features")
        if not statistics.class_count.any():
            raise ValueError("it has seen no rows")
        return model


def grow_classes(classes: Labels, labels: Labels, declared: bool) -> Labels:
    """Return the classes with any new labels among them, unless they were declared."""
    if labels is classes or not (unknown := find_labels(classes, labels) < 0).any():
        return classes
    if declared:
        raise ValueError(
            f"The labels {labels[unknown][:5].tolist()} are not among the classes given to"
            " partial_fit: list them there, or leave classes out to let the model grow."
        )
    return join_classes(classes, labels)


def pool(
    parts: list[tuple[Labels, Statistics]], declared: Labels | None = None
) -> tuple[Labels, Statistics]:
    """Merge statistics by label, among the declared classes or else all that occur."""
    classes = parts[0][0] if declared is None else declared
    for labels, _ in parts:
        classes = grow_classes(classes, labels, declared is not None)

    def aligned(labels: Labels, statistics: Statistics) -> Statistics:
        if len(labels) == len(classes):
            return statistics
        return statistics.relabel(find_labels(classes, labels), len(classes))

    merged = aligned(*parts[0])
    for part in parts[1:]:
        merged = merged.merge(aligned(*part))
    return classes, merged
