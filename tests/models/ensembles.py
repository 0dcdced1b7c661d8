"""The ensembles of naive Bayes."""

from models import Model, blobs, counts
from models.tables import codes
from probclf import BoostedNB, MultinomialNB, NBTree, OutputCodeNB

_BOOLEANS = {"test_every_dtype_gives_one_answer": "MixedNB takes booleans as categories"}
_TIES = {
    "test_the_order_of_rows_and_names_of_labels_do_not_matter": "one word ties the classes"
}

MODELS = [
    Model(BoostedNB(n_estimators=3), blobs, exempt=_BOOLEANS),
    Model(BoostedNB(MultinomialNB(), n_estimators=4), counts, exempt=_TIES),
    Model(NBTree(min_samples_split=10), codes),
    Model(OutputCodeNB(), counts),
]
