"""Python's containers and built-in functions, written in the Python that the translator takes.

None of this is ever run. It is translated in place, like a user's own helper functions.
"""

import builtins
import itertools
import math
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

HASH_FACTOR, HASH_MASK = 1_000_003, 2**31 - 1
_COMPENSATED = sys.version_info >= (3, 12)  # from then on, sum() keeps the digits that floats lose


def primitive(*args: Any) -> Any:
    """Called as primitive("name", ...): see `primitives.py`."""
    raise NotImplementedError


@dataclass(frozen=True)
class Narrow:
    """A NumPy int of under 64 bits. Its arithmetic wraps, so it may only be compared, converted or an index."""

    number: Any

    def __bool__(self) -> bool:
        return bool(self.number)


class Range(NamedTuple):
    start: int
    stop: int
    step: int

    def __iter__(self) -> Any:
        value = self.start
        while value < self.stop if self.step > 0 else value > self.stop:
            yield value
            value += self.step

    def __len__(self) -> int:
        return max(-((self.start - self.stop) // self.step), 0)

    def __getitem__(self, i: Any) -> Any:
        if not -len(self) <= i < len(self):
            raise IndexError
        return self.start + (i % len(self)) * self.step

    def __contains__(self, x: Any) -> bool:
        inside = self.start <= x < self.stop if self.step > 0 else self.stop < x <= self.start
        return inside and (x - self.start) % self.step == 0


def _find(table: Any, key: Any) -> int:
    """A key's place in a table, or -1. Keys with the same hash are chained through `following`."""
    place = table.heads[primitive("hash", key, table.all_keys, table.heads) & (len(table.heads) - 1)]
    while place >= 0 and table.all_keys[place] != key:
        place = table.following[place]
    return place


class Set(NamedTuple):
    heads: Any
    following: Any
    all_keys: Any

    def __iter__(self) -> Any:
        return self.all_keys

    def __len__(self) -> int:
        return len(self.all_keys)

    def __contains__(self, key: Any) -> bool:
        return _find(self, key) >= 0


class Dict(NamedTuple):
    heads: Any
    following: Any
    all_keys: Any
    all_values: Any

    __iter__, __len__, __contains__ = Set.__iter__, Set.__len__, Set.__contains__  # type: ignore[misc]

    def __getitem__(self, key: Any) -> Any:
        place = _find(self, key)
        if place < 0:
            raise KeyError
        return self.all_values[place]

    def get(self, key: Any, default: Any = None) -> Any:
        place = _find(self, key)
        return default if place < 0 else self.all_values[place]

    def keys(self) -> Any:
        return Set(self.heads, self.following, self.all_keys)

    def values(self) -> Any:
        return walk(self.all_values)

    def items(self) -> Any:
        return _zip2(self.all_keys, self.all_values)


def small_dict(keys: Any, values: Any) -> Dict:
    return Dict([len(keys) - 1], [i - 1 for i in range(len(keys))], keys, values)


def walk(items: Any) -> Any:
    i = 0
    while i < len(items):
        yield primitive("element", items, i)
        i += 1


def each_of(items: Any) -> Any:
    return (item for item in items)


def _range(first: Any, stop: Any = None, step: Any = 1) -> Range:
    if step == 0:
        raise ValueError
    if stop is None:
        return Range(0, primitive("index", first), 1)
    return Range(primitive("index", first), primitive("index", stop), primitive("index", step))


def _list(items: Any = ()) -> Any:
    return [item for item in items]


def to_tuple(items: Any) -> Any:
    return primitive("freeze", _list(items))


def _indexable(items: Any) -> Any:
    return items if primitive("is_array", items) else _list(items)


def _zip2(first: Any, second: Any) -> Any:
    for i in range(min(len(first), len(second))):
        yield primitive("element", first, i), primitive("element", second, i)


def _each(function: Any, columns: Any) -> Any:
    """A tuple of the results, whose kinds may differ."""
    return (function(columns[0]), *_each(function, columns[1:])) if columns else ()


def zip_many(*given: Any, strict: Any = False) -> Any:
    """A list is read as it stands at each turn, since the loop may change it."""
    columns, i = _each(_indexable, given), 0
    while i < min(_each(len, columns)):
        yield _each(lambda column: primitive("element", column, i), columns)  # noqa: B023
        i += 1
    if strict and max(_each(len, columns)) > i:
        raise ValueError


def _enumerate(items: Any, start: Any = 0) -> Any:
    for item in items:
        yield start, item
        start += 1


def _reversed(items: Any) -> Any:
    for i in range(len(items) - 1, -1, -1):
        yield items[i]


def _map(function: Any, *columns: Any) -> Any:
    if len(columns) == 1:
        return (function(item) for item in columns[0])
    return (function(*items) for items in zip(*columns))  # noqa: B905


def _filter(test: Any, items: Any) -> Any:
    return (item for item in items if (item if test is None else test(item)))


def _product(*columns: Any, repeat: Any = 1) -> Any:
    return _choices(_each(lambda c: _list(c) if primitive("may_change", c) else c, columns) * repeat)


def _choices(columns: Any) -> Any:
    if not columns:
        yield ()
        return
    for item in columns[0]:
        for more in _choices(columns[1:]):
            yield (item, *more)


def _sum(items: Any, start: Any = 0) -> Any:
    """Python keeps what is lost only between two floats, so where either may be an int, that has a range."""
    least = most = 0.0
    floating = primitive("floating", start)
    for item in items:
        total = start + item
        if _COMPENSATED and primitive("compensates", start, item):
            lost = (start - total) + item if abs(start) >= abs(item) else (item - total) + start
            this = primitive("floating", item)
            if floating == this == 2:
                least, most = least + lost, most + lost
            elif floating:
                least, most = least + min(lost, 0.0), most + max(lost, 0.0)
            floating = max(floating, this)
        start = total
    if least < most and start + least != start + most:
        raise ValueError
    return primitive("corrected", start, least)


def _prod(items: Any, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def _any(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def _all(items: Any) -> bool:
    return not _any(not item for item in items)


def _next(items: Any, *default: Any) -> Any:
    for item in items:
        return item
    if not default:
        raise StopIteration
    return default[0]


def best(sign: int, items: Any, key: Any, default: Any) -> Any:
    found = False
    for item in items:
        score = item if key is None else key(item)
        if not found or (score > record if sign > 0 else score < record):  # type: ignore[has-type]  # noqa: F821
            chosen, record, found = item, score, True  # noqa: F841
    if found:
        return chosen
    if not default:
        raise ValueError
    return default[0]


def _sorted(items: Any, *, key: Any = None, reverse: Any = False) -> Any:
    """By insertion, which like Python's sort is stable."""
    result = _list(items)
    scores = _list(result) if key is None else [key(item) for item in result]
    for i in range(len(result)):
        item, score = result[i], scores[i]
        if score != score:  # Python's order then depends on its algorithm
            raise ValueError
        while i > 0 and (scores[i - 1] < score if reverse else score < scores[i - 1]):
            result[i], scores[i] = result[i - 1], scores[i - 1]
            i -= 1
        result[i], scores[i] = item, score
    return result


def _bound(given: Any, size: int, step: int, missing: int) -> Any:
    if given is None:
        return missing
    place = primitive("index", given)
    return (
        max(place + size, 0 if step > 0 else -1) if place < 0 else min(place, size if step > 0 else size - 1)
    )


def cut(items: Any, start: Any, stop: Any, step: Any) -> Any:
    size, pace = len(items), 1 if step is None else step
    first = _bound(start, size, pace, 0 if pace > 0 else size - 1)
    last = _bound(stop, size, pace, size if pace > 0 else -1)
    return [primitive("element", items, i) for i in range(first, last, pace)]


def joined(first: Any, second: Any) -> Any:
    result = _list(first)
    extend(result, second)
    return result


def repeated(items: Any, times: Any) -> Any:
    return [item for _ in range(times) for item in items]


def equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and not _any(a != b for a, b in _zip2(first, second))


def less(first: Any, second: Any, or_equal: bool) -> bool:
    for a, b in zip(first, second):  # noqa: B905
        if a != b:
            return a <= b if or_equal else a < b
    return len(first) <= len(second) if or_equal else len(first) < len(second)


def contains(items: Any, wanted: Any) -> bool:
    return _any(item == wanted for item in items)


def index(items: Any, wanted: Any) -> int:
    return _next(i for i, item in enumerate(items) if item == wanted)


def count(items: Any, wanted: Any) -> int:
    return _sum(1 for item in items if item == wanted)


def append(items: Any, item: Any) -> None:
    primitive("append", items, item)


def extend(items: Any, more: Any) -> None:
    for item in _list(more) if isinstance(more, list) else more:  # it may be `items` itself
        append(items, item)


def pop(items: Any, place: Any = -1) -> Any:
    item = items[place]
    for i in range(place % len(items), len(items) - 1):
        items[i] = items[i + 1]
    primitive("shorten", items)
    return item


def remove(items: Any, wanted: Any) -> None:
    pop(items, index(items, wanted))


def insert(items: Any, place: Any, item: Any) -> None:
    at = _bound(place, len(items), 1, 0)
    append(items, item)
    for i in range(len(items) - 1, at, -1):
        items[i] = items[i - 1]
    items[at] = item


def sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    for i, item in enumerate(_sorted(items, key=key, reverse=reverse)):
        items[i] = item


def reverse(items: Any) -> None:
    for i, item in enumerate(_list(_reversed(items))):
        items[i] = item


def round_to(x: float, digits: int) -> float:
    """Python rounds the exact decimal value, so a product that lands on a half needs its own error (Dekker)."""
    scale = 10.0**digits
    scaled = x * scale
    if not (0 <= digits <= 15 and abs(scaled) < 2.0**51):
        raise ValueError
    whole = round(scaled)
    if abs(scaled - whole) == 0.5:
        big_x, big_scale = x * 134217729.0, scale * 134217729.0
        high_x, high_scale = big_x - (big_x - x), big_scale - (big_scale - scale)
        low_x, low_scale = x - high_x, scale - high_scale
        error = high_x * high_scale - scaled + high_x * low_scale + low_x * high_scale + low_x * low_scale
        if error != 0:
            whole = math.floor(scaled) + (error > 0)
    return whole / scale


def ends(terminal: Any, goal: Any, only_goal: bool, state: Any) -> bool:
    if goal(state):
        return True
    if only_goal and terminal(state):
        raise ValueError
    return bool(terminal(state))


def _factorial(n: int) -> int:
    if n < 0:
        raise ValueError
    return _prod(range(2, n + 1))


def _comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    result = int(k <= n)
    for i in range(min(k, n - k)):
        result = result * (n - i) // (i + 1)
    return result


def _numpy_clip(x: Any, low: Any, high: Any) -> Any:
    return primitive("numpy", min(max(x, low), high), x, low, high)


FUNCTIONS: dict[Any, Any] = {
    range: _range, list: _list, enumerate: _enumerate, reversed: _reversed, map: _map, filter: _filter,
    sum: _sum, any: _any, all: _all, next: _next, sorted: _sorted, itertools.product: _product,
    math.prod: _prod, math.factorial: _factorial, math.comb: _comb, np.clip: _numpy_clip,
    builtins.divmod: lambda a, b: (a // b, a % b),
    builtins.pow: lambda a, b: a**b,
    math.isnan: lambda x: bool(float(x) != float(x)),
    math.isinf: lambda x: abs(float(x)) == math.inf,
    math.isfinite: lambda x: abs(float(x)) < math.inf,
    math.fabs: lambda x: abs(float(x)),
    np.minimum: lambda a, b: primitive("numpy", min(a, b), a, b),
    np.maximum: lambda a, b: primitive("numpy", max(a, b), a, b),
    np.abs: lambda x: primitive("numpy", abs(x), x),
    np.sign: lambda x: primitive("numpy", 0 * x + (1 if x > 0 else -1 if x < 0 else 0), x),
    np.sqrt: lambda x: primitive("numpy", math.sqrt(x)),
}  # fmt: skip
SEQUENCE_METHODS: dict[str, Any] = {"index": index, "count": count}
LIST_METHODS = (
    SEQUENCE_METHODS
    | {f.__name__: f for f in (append, extend, pop, remove, insert, sort, reverse)}
    | {"copy": _list}
)
