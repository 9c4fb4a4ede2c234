import numpy as np
import pytest

from heistjax import Feature, InputError
from heistjax.agents.encoding import any_bounds, encode


@pytest.mark.parametrize("bound", [1e4, 1e9, float(np.finfo("f4").max)])
def test_a_real_feature_with_huge_bounds_is_refused_by_name_unless_trained_on(bound):
    level = Feature("level", (), -bound, bound, "float32")
    with pytest.raises(InputError, match="the feature level runs from"):
        encode([level], {"level": np.float32(1)})
    with any_bounds():
        assert encode([level], {"level": np.float32(-bound)}).tolist() == [0]


@pytest.mark.parametrize(
    ("low", "high", "dtype"), [(-(2**31), 2**31 - 1, "i4"), (0, 2**32 - 1, "u4")]
)
def test_whole_numbers_of_the_widest_range_stay_apart(low, high, dtype):
    values = np.array([low, low + 1, high - 1, high], dtype)
    floats = np.asarray(encode([Feature("count", (), low, high, dtype)], {"count": values}))
    assert ((floats >= 0) & (floats <= 1)).all()
    assert (abs(np.diff(floats, axis=0)).max(1) == 1).all()
