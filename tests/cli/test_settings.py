import enum
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pytest

import farsighted as fs
from farsighted.cli.settings import configured


class Pace(enum.Enum):
    SLOW = 1
    FAST = 2


class Spot(NamedTuple):
    name: str
    size: float


def converted(kind, text):
    problem = type("Thing", (fs.Problem,), {"__annotations__": {"x": kind}})
    return configured(problem, "thing", {"x": text}).x


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (int, "1e3", 1000),
        (float, "19", 19.0),
        ("float", "1/4", 0.25),
        (float, "inf", float("inf")),
        (bool, "False", False),
        (bool, "yes", True),
        (str, "007", "007"),
        (str, "a,b=c", "a,b=c"),
        (int | None, "none", None),
        (str | int, "4", 4),
        (tuple[float, ...], "2,5, 8", (2.0, 5.0, 8.0)),
        (tuple[int, ...], "3", (3,)),
        (tuple[int, ...], "", ()),
        (tuple[str, int], "(a, 2)", ("a", 2)),
        (tuple[tuple[int, int], ...], "(1,2),(3,4)", ((1, 2), (3, 4))),
        (tuple, "1,x", (1, "x")),
        (list[bool], "[true,no]", [True, False]),
        (frozenset[int], "1,1", frozenset({1})),
        (Spot, "home,2", Spot("home", 2.0)),
        (Pace, "fast", Pace.FAST),
        (Literal["a", 1], "1", 1),
        (Path, "a.csv", Path("a.csv")),
        (np.ndarray, "[[1, 2], [3, 4]]", np.array([[1, 2], [3, 4]])),
        (dict[str, int], "{'a': 1}", {"a": 1}),
        (Any, "2.5", 2.5),
        ("NotDefined", "2", 2),
    ],
)
def test_text_takes_the_fields_type(kind, text, value):
    assert repr(converted(kind, text)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text", "wanted"),
    [
        (int, "2.5", "a whole number"),
        (float, "1/0", "a number"),
        (bool, "maybe", "true or false"),
        (int | None, "x", "a whole number or none"),
        (tuple[int, int], "1,2,3", "a tuple[int, int], with commas between the items"),
        (Pace, "brisk", "one of SLOW, FAST"),
        (np.ndarray, "a,b", "a ndarray"),
    ],
)
def test_text_of_another_type_is_refused(kind, text, wanted):
    with pytest.raises(fs.Error) as refusal:
        converted(kind, text)
    assert str(refusal.value) == f"x must be {wanted}, not {text!r}."


def test_a_missing_value_and_a_missing_annotation_are_explained():
    class Thing(fs.Problem):
        size: int
        price = 3

    with pytest.raises(fs.Error, match="no default for 'size'"):
        configured(Thing, "thing", {})
    with pytest.raises(fs.Error, match="annotate it: `price: int"):
        configured(Thing, "thing", {"price": "4"})
