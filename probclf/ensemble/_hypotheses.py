"""Hypotheses with their posterior, and the scorer of their joint opinion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from probclf._classifier.base import Classifier, Model
from probclf._classifier.summary import Summary
from probclf._kernels import posterior as kernel
from probclf._kernels.rows import Rows
from probclf._scorers import Score, Scorer
from probclf._support.state import Storable
from probclf._types import Domain, Floats, Labels, MatrixLike
from probclf._validation.arguments import check_whole
from probclf._validation.features import Features
from probclf.linear_model._model import LogisticModel

RULES = ("optimal", "vote", "map")
MOST_DRAWS = 100_000


@dataclass(frozen=True, eq=False)
class Hypotheses(Storable):
    """Fitted classifiers or, if there is a seed, draws from the posterior of just one."""

    members: tuple[Classifier[Any], ...]
    log_posterior: Floats
    rule: str
    seed: int | None = None

    @property
    def classes(self) -> Labels:
        return self.members[0].classes_

    @cached_property
    def draws(self) -> list[Scorer]:
        """The drawn hypotheses. A file keeps only their seed."""
        model, rng = self.members[0]._require_fitted(), np.random.RandomState(self.seed)
        return [_draw(model, rng) for _ in self.log_posterior]

    def with_priors(self, priors: Floats) -> Self:
        twin = replace(self, members=tuple(m.with_priors(priors) for m in self.members))
        if "draws" in self.__dict__:
            twin.__dict__["draws"] = self.draws
        return twin

    def read(self, X: MatrixLike) -> tuple[Model, Rows]:
        """Return a model for this X alone, which each member reads in its own way."""
        if self.seed is not None:
            model, rows = self.members[0]._read(X)
            sources = [(scorer, model, rows) for scorer in self.draws]
            shares = self.log_posterior
        else:
            heard = np.flatnonzero(self.log_posterior > -np.inf).tolist()
            if self.rule == "map":
                heard = [int(self.log_posterior.argmax())]
            read = [self.members[h]._read(X) for h in heard]
            sources = [(model.scorer, model, rows) for model, rows in read]
            shares = self.log_posterior[heard]
        voices = [
            _Voice(scorer.for_posterior(model.log_prior), model.log_prior, rows, share)
            for (scorer, model, rows), share in zip(sources, shares.tolist(), strict=True)
        ]
        rows = voices[0].rows
        features = Features(rows.n_features, None)
        return _Hearing(self.classes, features, voices, self.rule == "vote"), rows

    def __getstate__(self) -> dict[str, Any]:
        return self._state()

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        fitted = cls(**state)
        members, shares = fitted.members, fitted.log_posterior
        check_members(members)
        if not (
            isinstance(shares, np.ndarray)
            and shares.dtype == np.float64
            and shares.ndim == 1
            and abs(np.logaddexp.reduce(np.nan_to_num(shares, nan=1))) < 1e-9
            and len(members) == (len(shares) if fitted.seed is None else 1)
            and fitted.rule in RULES
        ):
            raise ValueError("its hypotheses have no posterior, or no rule")
        if fitted.seed is not None:
            check_whole(fitted.seed, "its seed", 0, 2**32 - 1)
            check_whole(len(shares), "its number of draws", 1, MOST_DRAWS)
            _draw(members[0]._require_fitted(), np.random.RandomState(0))
        return fitted


def check_members(members: Any) -> None:
    """Raise unless these are fitted classifiers of the same classes and features."""
    if not (members and all(isinstance(member, Classifier) for member in members)):
        raise ValueError("the hypotheses must be one or more probclf classifiers")
    for i, member in enumerate(members):
        for name in ("classes_", "n_features_in_"):
            member._require_fitted()
            ours, first = (getattr(m, name, None) for m in (member, members[0]))
            if not np.array_equal(ours, first):  # type: ignore[arg-type]
                raise ValueError(
                    f"hypothesis {i} differs from the first in {name}: {ours} and {first}"
                )


def _draw(model: Any, rng: np.random.RandomState) -> Scorer:
    if isinstance(model, LogisticModel) and model.laplace is not None:
        return model.draw(rng)
    try:
        if isinstance(model, Summary):
            return model.family.draw(model.statistics, rng)
        raise NotImplementedError("it has none over its parameters")
    except NotImplementedError as error:
        raise ValueError(
            f"cannot draw hypotheses from this model's posterior: {error}"
        ) from None


class _Voice(NamedTuple):
    score: Score
    log_prior: Floats
    rows: Rows
    log_share: float


class _Opinion(Scorer):
    """The log of the voices' mean posterior, or of each class's share of their votes."""

    def __init__(self, voices: list[_Voice], vote: bool) -> None:
        self._voices, self._vote = voices, vote

    def score(self, rows: Rows, out: Floats) -> None:
        first, n = rows.first_row, rows.n_rows
        scores, evidence = np.empty_like(out), np.empty(n)
        out.fill(-np.inf)
        for voice in self._voices:
            voice.score(voice.rows.block(first, first + n), scores)
            kernel.log_softmax(scores, voice.log_prior, evidence)
            if self._vote:
                chosen = scores.argmax(axis=1)
                scores.fill(-np.inf)
                scores[np.arange(n), chosen] = 0
            scores[evidence == -np.inf] = -np.inf  # it has nothing to say of such a row
            np.logaddexp(out, scores + voice.log_share, out=out)


@dataclass(frozen=True, eq=False)
class _Hearing(Model):
    voices: list[_Voice]
    vote: bool

    @cached_property
    def domain(self) -> Domain:
        return "reals"

    @cached_property
    def scorer(self) -> Scorer:
        return _Opinion(self.voices, self.vote)

    @cached_property
    def log_prior(self) -> Floats:
        # The voices have used their priors. What all of them rule out stays out.
        possible = np.any([voice.log_prior > -np.inf for voice in self.voices], axis=0)
        return np.where(possible, 0, -np.inf)

    def with_priors(self, priors: Floats) -> Self:
        raise NotImplementedError
