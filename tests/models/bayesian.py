"""Models that average over a posterior."""

import numpy as np
import scipy.stats

from models import Model, counts
from models.words import documents_of_length_three
from probclf import MultinomialNB
from probclf.ensemble import ModelAverage


def compound_density(model, X, y, queries):
    def of_class(alpha):
        density = scipy.stats.dirichlet_multinomial.logpmf
        return [density(x, alpha, x.sum()) if x.any() else 0 for x in queries]

    return np.transpose(
        [of_class(X[y == c].sum(axis=0) + model.alpha) for c in model.classes_]
    )


_COMPOUND = {
    "test_coef_and_intercept_give_the_posterior": "a repeated word counts for less",
    "test_probabilities_sum_to_one_for_scores_of_any_size": "it refuses such long rows",
    "test_a_density_that_overflows_is_never_nan": "it refuses such long rows",
}
_AVERAGED = {
    "test_with_priors_reweighs_the_posterior": "priors enter each hypothesis apart"
}
_DRAWN = _AVERAGED | {
    "test_the_order_of_rows_and_names_of_labels_do_not_matter": "draws go class by class"
}

MODELS = [
    Model(
        MultinomialNB(alpha=0.5, estimate="predictive"),
        counts,
        compound_density,
        documents_of_length_three,
        exempt=_COMPOUND,
    ),
    Model(
        ModelAverage([MultinomialNB(alpha=0.5), MultinomialNB()]), counts, exempt=_AVERAGED
    ),
    Model(ModelAverage(MultinomialNB(), n_draws=3, random_state=0), counts, exempt=_DRAWN),
]
