from collections import namedtuple

import pytest

from farsighted.formats import naming
from farsighted.model.labels import Labels

Stock = namedtuple("Stock", "on_hand due")


@pytest.mark.parametrize("text", ["3,4", "(3, 4)", "Stock(3, 4)", "Stock(on_hand=3, due=4)"])
def test_a_tuple_is_found_without_writing_out_every_label(text, monkeypatch):
    written, text_of = set(), naming.text_of
    monkeypatch.setattr(naming, "text_of", lambda label, *args: written.add(label) or text_of(label, *args))
    labels = Labels([Stock(i, j) for i in range(10) for j in range(10)], "state")
    assert naming.label_from_text(labels, text) == (3, 4)
    assert (0, 0) not in written


def test_an_exact_text_beats_the_tuple_that_it_looks_like():
    assert naming.label_from_text(Labels([(3, 4), "3,4"], "state"), "3,4") == "3,4"
