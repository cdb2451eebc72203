"""Compiled code must give exactly what Python gives. Python itself is the reference."""

import ast
import logging
import random
import sys
import textwrap

import pytest
from user_code import assert_same, both_ways, module

import farsighted as fs
from farsighted._core import jit
from farsighted.compiler import expressions, program
from farsighted.explore import build

DATA = """
class Point(NamedTuple):
    x: int
    y: int = 7
    def size(self): return abs(self.x) + abs(self.y)
    @property
    def flipped(self): return Point(self.y, self.x)

@dataclasses.dataclass(frozen=True)
class Box:
    w: int
    h: float = 1.5

class Way(enum.Enum):
    UP = (0, 1)
    DOWN = (0, -1)
    def rises(self): return self is Way.UP

class Size(enum.IntEnum):
    ONE = 1

RISES = Way.UP.rises
BYTES = np.array([200, 100], np.uint8)
NESTS = {((1,), (2, 3)): 1, ((1, 2), (3,)): 2}

PRICES = {"a": 1.5, "b": 2, "c": -3}
WALLS = {(0, 1), (2, -2), (-3, 3)}
GRID = ("#.S", "..G.", "x")
NESTED = [[1, 2, 3], [4], [5, 6]]
MATRIX = np.arange(12).reshape(3, 4)
FLOATS = np.array([0.1, 0.2, 0.7])
BY_FLOAT = {0.5: 1, 2.0: 5}
MIXED = (1, "two", 3.5)
LIMIT = 4

@functools.lru_cache
def clip(x, low=-2, *, high=LIMIT):
    if x < low:
        return low
    return high if x > high else x

def pairs(n):
    for i in range(n):
        yield from ((i, j) for j in range(i))
"""

NUMBERS = """
a // b if b else 0; a % b if b else 0; a / b if b else 0; divmod(a, 3)[1]; -a // 2; a % -3; x // 0.75; x % -0.4
2 ** -abs(a); a ** 2; a ** abs(b); x ** 2; abs(x) ** 0.5; a << abs(b); a >> abs(b); a & b; a | b; a ^ b; ~a
round(x); round(a / 2); round(x * 0.9, 1); round(a * 0.05, 1); round(2.675 * a, 2); int(x); int(-x); math.floor(x)
math.ceil(x); (a > 0) + (b > 0); -(a > b); (a > 0) * 2.5; (a > 0) & (b > 0); True + a; min(a, x); max(a, b, 0)
abs(x); a < b < 2; a == x; not a; a and b; a or x; a and x or 3; math.exp(x); math.log(abs(a) + 1, 2)
math.sqrt(abs(x)); math.atan2(a, b); math.comb(abs(a) + 3, abs(b)); math.factorial(abs(a)); float(a); bool(a)
min(a, float("inf")); math.isinf(x); np.clip(a, -1, 2); np.maximum(a, 0.5); clip(a); clip(a, 0, high=b)
"""
CONTAINERS = """
(a, b, 3)[a % 3]; (a, b, 3)[-1 - b % 2]; (a, x)[b > 0]; [a, b][a % 2]; len((a,) * abs(b)); ((a, b) + (1,))[2]
sum(range(a)); sum(range(a, b, -1)); len(range(a, b + 9, 2)); a in range(b, 9, 2); range(9)[a]; sum((a, b, 4)[1:])
sum((1, 2, 3, 4, 5)[a:b]); sum([1, 2, 4, 8][::-1][:a]); sum(i * j for i, j in zip((a, b), [1, 2, 3]))
sum(i * v for i, v in enumerate(reversed([a, b, 5]), 1)); sum([0.1] * 10 + [x]); sorted([a, b, 0])[1]
sorted((a, b, 1), key=abs, reverse=True)[0]; max((a, b, 1), key=lambda v: -v * v); min([], default=a)
max((a, 1), (b, 2))[1]; (a, b) < (b, 0); (a, b) == Point(1, 1); [a] == (a,); a in (1, 2); a not in {0, b}
any(v > 2 for v in (a, b)); all(v for v in (a, b)); [a, b, a].count(b); [a, b].index(b); math.prod((a, b))
next((v for v in range(5) if v > a), -1); sum(map(abs, (a, b))); len(list(filter(None, (a, b))))
sum(i - j for i, j in itertools.product(range(abs(a)), (1, b))); sum(i * j for i, j in pairs(a)); (*[a, b], 1)[1]
"""
OBJECTS = """
Point(a).y; Point(y=a, x=b).size(); Point(a, b)._replace(x=2).flipped.y; Box(a).h * Box(w=a, h=x).w; Box(a) == Box(b)
dataclasses.replace(Box(1), h=x).h; Point(*[a, b]).y; (Way.UP if a > 0 else Way.DOWN).value[1]; PRICES["abc"[a % 3]]
PRICES.get("abcd"[a % 4], 9); sum(PRICES.values()); sum(v for k, v in PRICES.items() if k != "a"); (a, b) in WALLS
len(GRID[a % 3]); GRID[a % 2][b % 3] == "G"; GRID[0][a % 3] in "#S"; NESTED[a % 3][-1]; MATRIX[a % 3, b]
FLOATS[a % 3] * MATRIX[1][2]; sum(FLOATS); BY_FLOAT.get(x, 0); MIXED[2] + MIXED[0]; {"u": a, "v": x}["uv"[b % 2]]
(None if a else "z") is None; isinstance(a, int | str); self.table[a % 2] * self.scale; self.twice(a); self.half
Way.UP.rises(); RISES(); len(Way); sum((a, 0.1, 0.7 * x, b, 0.3)); sum([0.1 * a, 0.7, x], b); Size.ONE in (a, b)
GRID[a % 3].count("."); GRID[a % 3].startswith("#"); max(PRICES, key=PRICES.get) == "b"; Size.ONE; BYTES[a % 2]
"""
STATEMENTS = [
    "total = 0\nwhile a > 0:\n    a -= 1\n    if a == b: continue\n    if a == 3: break\n    total += x\nelse:\n    total += 100\nreturn total",  # noqa: E501
    "for i in range(3):\n    a, b = b, a + b\nreturn a * 10 + b",
    "for i in range(4):\n    for j in range(4):\n        if i * j == a: return 10 * i + j\nreturn -1",
    "if a > 0: y = 1\nelif a <= 0: y = 2.5\nreturn y",
    "q = [0] * 3\nr = q\nr[a % 3] += 5\nq.append(b)\nq.insert(a, 7)\nq.pop(1)\nq.sort()\nq += [2]\nreturn sum(i * v for i, v in enumerate(r))",  # noqa: E501
    "q = []\nfor i in range(20 + a):\n    q.append((i, x * i))\nq.reverse()\nreturn q[b][1]",
    "first, *rest, last = (a, b, 3, a * b)\nreturn first + sum(rest) * last",
    "def shifted(v):\n    return v + a\na += 1\nreturn shifted(b)",
    "match a:\n    case 0 | 1: return 5\n    case 2 if b > 0: return 6\n    case other: return other",
    "match a, b:\n    case (b, 1): pass\n    case (_, 2) | (0, _): b = 9\n    case (a,): b = 7\nreturn b",
    "while (a := a - 2) > 0 and b:\n    b += a\nreturn a * b",
    "q = [a]\nfor u, v, w in zip(range(5), q, q):\n    q.append(u + v + w)\nreturn sum(q)",
    "q = [a, b]\nfor u, v in itertools.product(q, q):\n    q[1] += v\nreturn q[1]",
    "q = [a, b]\nq.extend(v for v in range(4) if len(q) < 4)\nq += q\nreturn len(q)",
    "t = ()\nfor i in range(abs(a)):\n    t = t + (i,)\nreturn len(t) + sum(t)",
    "m = [[0, 1], [2]]\nm[a % 2].append(b)\nreturn sum(len(row) * row[-1] for row in m)",
]


def calculator(folder, bodies, low=-4, high=5):
    """A problem whose reward for action i, in state (a, b), is what bodies[i] returns."""
    methods = "".join(
        f"    def f{i}(self, a, b, x):\n{textwrap.indent(body, ' ' * 8)}\n" for i, body in enumerate(bodies)
    )
    cases = "".join(
        f"        if i == {i}: return s, self.f{i}(*s, s[0] * 0.5 + s[1] * 0.25)\n"
        for i in range(len(bodies))
    )
    source = f"""
class Calculator(fs.Problem):
    table: tuple = (3, 4)
    scale: float = 2
    def twice(self, v): return 2 * v
    @property
    def half(self): return self.scale / 2
    def start(self, rng): return rng.integers({low}, {high}), rng.integers(-4, 4)
    def actions(self, s): return range({len(bodies)})
    def step(self, s, i, rng):
{cases}{methods}"""
    return module(folder, DATA + source).Calculator()


def returning(expressions):
    return [f"return {part.strip()}" for line in expressions.strip().splitlines() for part in line.split(";")]


EVERYTHING = returning(NUMBERS) + returning(CONTAINERS) + returning(OBJECTS) + STATEMENTS


@pytest.mark.parametrize("first", range(0, len(EVERYTHING), 8))
def test_constructs(tmp_path, first):
    both_ways(calculator(tmp_path, EVERYTHING[first : first + 8]))


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "x", "3", "(-2)", "0.7", "(a > b)", "1000003"])
    one, other = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    form = rng.choice(
        [
            "({} + {})",
            "({} - {})",
            "({} * {})",
            "({} // ({} or 3))",
            "({} % ({} or -5))",
            "({} / ({} or 2))",
            "min({}, {})",
            "max({}, {})",
            "({} if {} > 0 else b)",
            "(round({} / 4) + int({}))",
            "({} <= {})",
            "({} and {})",
        ]
    )
    return form.format(one, other)


@pytest.mark.parametrize("seed", range(3))
def test_random_arithmetic(tmp_path, seed):
    rng = random.Random(seed)
    both_ways(calculator(tmp_path, [f"return {random_expression(rng, 3)}" for _ in range(12)]))


@pytest.fixture
def eager(monkeypatch):
    """Compile at once, and fall back as usual."""
    monkeypatch.setattr(build, "_WORTH_COMPILING", 0.0)
    monkeypatch.setattr("farsighted.explore.plain._BATCH", 1)


@pytest.mark.parametrize(
    "expression",
    [
        "(2**80 + 1 + a) % 7", "(a + 5) ** 30 % 7", "(1 << (a + 64)) % 7", "(3_000_000_000 * (a + 9)) ** 2 % 7",
        "2 ** a", "sum(v for v in np.arange(3) * a)", "int(str(a))", "np.uint8(a + 4) - np.uint8(0)",
        "(FLOATS[0] < a) + (FLOATS[1] < a)", "len({a, b})", "random.Random(a).random()",
        *["sum([a, 0.1, 0.7 * x, b, 0.3])"] * (sys.version_info >= (3, 12)),
        "NESTS.get(((a,), (2, 3)), 0)", "(0, Size.ONE) in WALLS",
        "BYTES[a % 2] // 3", "math.copysign(1, -min(a, x))", "-b if a < 0 and (b := 2) else b",
    ],
)  # fmt: skip
def test_what_the_machine_would_get_wrong_is_left_to_python(tmp_path, caplog, eager, expression):
    problem = calculator(tmp_path, [f"return {expression}"])
    with caplog.at_level(logging.WARNING):
        assert_same(fs.from_problem(problem), fs.from_problem(problem, compile=False))
    (line,) = [message for message in caplog.messages if "compiling for" not in message]
    assert "Calculator cannot be compiled because of" in line and "\n" not in line


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("return (1, 2, 3)[a]", IndexError), ("return NESTED[0][a]", IndexError), ("return MATRIX[a, 0]", IndexError),
        ("return 1 // (a - 3)", ZeroDivisionError), ("return x / (a - 3)", ZeroDivisionError),
        ("return math.sqrt(2 - a)", ValueError), ("return math.exp(300 * a) * 0", OverflowError),
        ("return {0: 1, 1: 1, 2: 1}[a]", KeyError), ("if a < 3: y = 1\nreturn y", UnboundLocalError),
        ("assert a < 3\nreturn 0", AssertionError),
    ],
)  # fmt: skip
def test_errors_are_pythons_own(tmp_path, eager, body, error):
    with pytest.raises(fs.ModelError, match=r"in state \(3, -4\) with action 0") as caught:
        fs.from_problem(calculator(tmp_path, [body], low=0), compile=True)
    assert type(caught.value.__cause__) is error


def test_a_refusal_names_the_construct_and_its_line(tmp_path):
    with pytest.raises(fs.Error, match=r"a call to .*hypot \(user_\d+.py, line \d+\)"):
        fs.from_problem(calculator(tmp_path, ["return math.hypot(a, b)"]), compile=True)


PROBLEMS = """
class Mode(enum.Enum):
    ON = 1
    OFF = 2

@dataclasses.dataclass(frozen=True)
class Plant:
    mode: Mode
    level: float
    flags: tuple

class Labels(fs.Problem):
    def start(self, rng): return Plant(Mode.OFF, 0, (False, "x"))
    def terminal(self, s): return s is None or s == "won"
    def actions(self, s):
        yield "wait", 0
        if s.level < 3:
            yield from (("fill", n) for n in (1, 2))
    def step(self, s, action, rng):
        if rng.bernoulli(0.1):
            return (None if s.level < 1 else "won"), -1
        mode = rng.choice(list(MODES), p=[0.25, 0.75])
        return Plant(mode, s.level + action[1] * 0.75, (not s.flags[0], rng.choice("xy"))), s.mode is Mode.ON
MODES = tuple(Mode)

class Lines(fs.Problem):
    rates: tuple = (0.3, 0.4, 0.2)
    def start(self, rng): return (0,) * len(self.rates)
    def actions(self, s): return [i for i, n in enumerate(s) if n] or [-1]
    def step(self, s, served, rng):
        lines = list(s)
        lines[served] = max(lines[served] - rng.geometric(0.6, at_most=3), 0)
        return tuple(min(n + rng.binomial(2, rate), 3) for n, rate in zip(lines, self.rates)), -sum(s)

class Loop(fs.Problem):
    def start(self, rng): return rng.choice([0, -700])
    def actions(self, s): return (0.5, 0.25)
    def step(self, s, p, rng):
        count = 0
        while rng.bernoulli(p):
            count += 1
        return max(-700, min(s + count - rng.poisson(1.5 + s % 2, at_most=2), 9)) if s > -9 else 5 - 2**40, count

class Timed(fs.Problem):
    def start(self, rng): return 0
    def actions(self, n): return ["slow", "fast"]
    def step(self, n, speed, rng):
        if n == 0:
            return 1, 0.5
        if n == 5:
            return 0, -1, rng.integers(2)
        event, delay = fs.race(rng, {"in": 2.0, "out": 3 if speed == "fast" else 1, "never": 0}, flow=-n)
        return n + (1 if event == "in" else -1), 0, delay

class Wide(fs.Problem):
    size: int = 3000
    def start(self, rng): return 0
    def actions(self, s): return range(2)
    def step(self, s, a, rng):
        return (rng.integers(self.size) if s == 7 else (s + rng.integers(1, 9) * (a + 1)) % self.size), s
"""


@pytest.mark.parametrize("name", ["Labels", "Lines", "Loop", "Timed", "Wide"])
def test_whole_problems(tmp_path, name):
    model = both_ways(getattr(module(tmp_path, PROBLEMS), name)())
    assert [model.states.index(state) for state in list(model.states)[:50]] == list(range(model.n_states))[
        :50
    ]
    assert "nowhere" not in model.states and (1, 2) not in model.states


def test_changing_a_parameter_compiles_nothing(tmp_path):
    lines = module(tmp_path, PROBLEMS).Lines
    both_ways(lines())
    compiled = len(jit._generated)
    both_ways(lines((0.9, 0.1, 0.5)))
    assert len(jit._generated) == compiled


def test_changing_a_map_compiles_nothing(tmp_path):
    source = """
    class Walk(fs.Problem):
        rows: tuple = ("..#", ".$.")
        limit: int | None = None
        def start(self, rng): return 0
        def actions(self, s): return range(len(self.rows))
        def step(self, s, row, rng):
            cell = self.rows[row][s % len(self.rows[row])]
            return (s + 1) % (5 if self.limit is None else self.limit), (cell == "$") - (cell == "#")
    """
    walk = module(tmp_path, source).Walk
    both_ways(walk())
    compiled = len(jit._generated)
    both_ways(walk(("$x", "abc#", *"0123456789")))
    assert len(jit._generated) == compiled


def test_a_changed_global_closure_or_callee_gives_the_new_answer(tmp_path):
    user = module(
        tmp_path,
        """
        BONUS, TABLE = 1, {0: 10}
        def helper(): return 100
        def other(): return 200
        def make():
            extra = 1000
            def change(value):
                nonlocal extra
                extra = value
            class Sum(fs.Problem):
                def start(self, rng): return 0
                def actions(self, s): return [0]
                def step(self, s, a, rng): return 0, BONUS + TABLE[s] + helper() + extra
            return Sum(), change
        """,
    )
    problem, change = user.make()
    assert both_ways(problem).rows.reward[0] == 1111
    user.BONUS, user.TABLE[0], user.helper = 2, 20, user.other
    change(2000)
    assert both_ways(problem).rows.reward[0] == 2222


def test_a_file_edited_after_it_was_imported_is_not_believed(tmp_path):
    problem = calculator(tmp_path, ["return a + 1"])
    (path,) = tmp_path.glob("user_*.py")
    path.write_text(path.read_text().replace("a + 1", "a + 2"))
    with pytest.raises(fs.Error, match="source cannot be found or has changed"):
        fs.from_problem(problem, compile=True)


def test_a_mistranslation_is_caught_by_the_check_in_python(tmp_path, monkeypatch):
    monkeypatch.setitem(expressions.SYMBOLS, ast.Mult, "+")
    with pytest.raises(fs.Error, match="the compiled code and Python disagree"):
        fs.from_problem(calculator(tmp_path, ["return a * b"]), compile=True)


@pytest.mark.parametrize("stage", ["_settle", "generated"])
def test_a_fault_in_the_translator_leaves_pythons_answer(tmp_path, monkeypatch, caplog, eager, stage):
    monkeypatch.setattr(program.Program if stage == "_settle" else program, stage, lambda *args: 1 / 0)
    problem = calculator(tmp_path, ["return a * b"])
    assert_same(fs.from_problem(problem), fs.from_problem(problem, compile=False))
    assert "an error in translating it, ZeroDivisionError" in caplog.text
