import pytest
from pydantic import ValidationError

from landing.model.landing import DeployPlan


@pytest.mark.parametrize("change", [{"action": "typo"}, {"acton": "skip"}, {"because": "a.py"}])
def test_a_copy_is_checked_like_a_new_value(change):
    with pytest.raises(ValidationError):
        DeployPlan(action="skip").but(**change)
