"""Every classifier in `models.MODELS`, in the hands of scikit-learn."""

import pytest
from models import every
from sklearn.utils.estimator_checks import check_estimator


@every(where=lambda model: getattr(model.estimator, "binarize", 0) is not None)
@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit from")
@pytest.mark.filterwarnings("ignore::probclf.exceptions.ImpossibleRowWarning")
def test_check_estimator(model):
    results = check_estimator(model.new(), on_skip=None, on_fail=None)
    failed = {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed" and result["check_name"] not in model.exempt
    }
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 40
