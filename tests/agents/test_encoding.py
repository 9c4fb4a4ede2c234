import numpy as np

from heistjax.agents import encoding
from heistjax.core import Feature, Role, View

CODE = Feature("code", (2,), -1, 1, categorical=True)
COUNT = Feature("count", (), -1, 3)


def test_codes_are_one_hot_and_counts_are_scaled_for_every_seat():
    role = Role("role", ("a", "b"), (), (CODE, COUNT))
    obs = {"count": np.array([0, 3]), "code": np.array([[-1, 1], [0, 0]])}
    encoded = encoding.encode_view(role, View(obs, {}, np.array([True, False])))
    assert encoded.tolist() == [[1, 0, 0, 0, 0, 1, 0.25, 1], [0, 1, 0, 0, 1, 0, 1, 0]]
    assert encoding.view_size(role) == 8


def test_a_wide_count_keeps_its_order_and_its_neighbours_apart():
    wide = Feature("wide", (), 0, 5000, "int16")
    encoded = np.asarray(encoding.encode([wide], {"wide": np.arange(5001, dtype=np.int16)}))
    assert encoded.shape == (5001, encoding.size([wide]))
    assert (encoded.min(), encoded.max()) == (0, 1)
    assert (np.diff(encoded[:, 0]) > 0).all()
    assert (abs(np.diff(encoded, axis=0)).max(1) == 1).all()


def test_packed_words_give_a_number_for_each_bit():
    row = Feature("row", (1, 34), 0, 1, packed=True)
    encoded = encoding.encode([row], {"row": np.array([[2**31 + 1, 2]], np.uint32)})
    assert (len(encoded), np.flatnonzero(encoded).tolist()) == (34, [0, 31, 33])
