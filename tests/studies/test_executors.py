"""Studies give the same numbers in threads, in other processes and on a cluster."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import farsighted as fs
from farsighted._core.executors import completed
from farsighted.cli import main

AGENTS = [fs.agents.QLearning(), fs.agents.QLearning(epsilon=0.5)]
SHOP = """
import enum, functools
from typing import NamedTuple
import farsighted as fs

HOLDING = {"unit": 1.0}

class Order(enum.Enum):
    NONE = 0
    TWO = 2

class Stock(NamedTuple):
    units: int

@functools.cache
def upkeep(units):
    return HOLDING["unit"] * units

class Shop(fs.Problem):
    penalty: float = 5.0
    discount = 0.9
    minimize = True

    @functools.cached_property
    def demands(self):
        return (0, 1, 2)

    def start(self, rng):
        return Stock(0)

    def actions(self, s):
        return list(Order) if s.units < 6 else [Order.NONE]

    def step(self, s, order, rng):
        left = s.units + order.value - rng.choice(self.demands)
        return Stock(max(left, 0)), upkeep(max(left, 0)) + self.penalty * max(-left, 0) + 1 / (self.penalty + 1)
"""
SCRIPT = """
if __name__ == "__main__":
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from farsighted._core.executors import completed
    from farsighted.compiler.source import tree_of

    def study(**more):
        return fs.compare(Shop(), [fs.agents.QLearning()], seeds=2, steps=300, **more).curves.tolist()

    def source(function, task, stopped):
        return tree_of(function).name

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert study(executor=pool, checkpoint="runs") == study()
        assert list(completed(source, Shop.step, [0], pool)) == [(0, "step")]  # so a worker can compile it
"""


def cell():
    """As in a notebook, no file holds the code."""
    exec(SHOP, names := {"__name__": "__main__"})
    return names


def study(problem, executor, **more):
    return fs.compare(problem, AGENTS, executor=executor, **{"seeds": 3, "steps": 300} | more).curves


def check_the_same(executor):
    names = cell()
    shop = names["Shop"]()
    assert np.array_equal(study(shop, executor), study(shop, None))
    far, near = (fs.sweep(shop, penalty=range(1, 20), executor=each) for each in (executor, None))
    assert far.to_frame().equals(near.to_frame())
    assert far.solutions[-1].policy(names["Stock"](0)) is names["Order"].TWO
    names["HOLDING"]["unit"] = 3.0  # a cell is run again, and the workers must not keep the old one
    names["upkeep"].cache_clear()
    assert np.array_equal(study(shop, executor), study(shop, None))
    lake = gymnasium.make("FrozenLake-v1")
    assert np.array_equal(study(lake, executor, discount=0.9), study(lake, None, discount=0.9))
    with pytest.raises(fs.ModelError, match=r"penalty=-1.*ZeroDivisionError"):
        fs.sweep(shop, penalty=[-1], executor=executor)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_gives_the_same(method):
    with ProcessPoolExecutor(2 if method == "fork" else 1, multiprocessing.get_context(method)) as pool:
        check_the_same(pool)


def test_a_script_runs_elsewhere_and_resumes_in_a_new_process(tmp_path):
    (tmp_path / "mine.py").write_text(SHOP + SCRIPT)
    subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, check=True, timeout=120)
    fs.compare(cell()["Shop"](), AGENTS[:1], seeds=3, steps=300, checkpoint=tmp_path / "runs")
    assert len(list((tmp_path / "runs").iterdir())) == 3


def test_a_worker_in_this_process_leaves_the_users_classes_alone():
    class Inline(Executor):
        def submit(self, function, *given):
            (future := Future()).set_result(function(*given))
            return future

    shop = cell()["Shop"]()
    step = type(shop).step
    assert np.array_equal(study(shop, Inline()), study(shop, None))
    assert type(shop).step is step


def test_what_cannot_travel_is_refused():
    names = cell()
    names["HOLDING"]["lock"] = multiprocessing.get_context("spawn").Lock()
    with ProcessPoolExecutor(1) as pool, pytest.raises(fs.ModelError, match="cannot be sent"):
        study(names["Shop"](), pool)


def test_an_executor_that_is_shut_down_gives_one_error():
    with ThreadPoolExecutor(1) as pool:
        pass
    with pytest.raises(fs.Error, match="The executor failed"):
        study(fs.domains.Gridworld(), pool)


def test_closing_cancels_what_waits_and_stops_what_runs():
    began = []

    def work(shared, task, stopped):
        began.append(task)
        while task and not stopped():
            time.sleep(0.001)
        return shared

    with ThreadPoolExecutor(1) as pool:
        results = completed(work, "shared", range(50), pool)
        assert next(results) == (0, "shared")
        results.close()
    assert len(began) <= 2


def test_a_cluster_gives_the_same_even_if_a_worker_is_killed(cluster, tmp_path, capsys):
    (client, workers), shop, busy = cluster, cell()["Shop"](), []
    victim = next(address for address, pid in client.run(os.getpid).items() if pid == workers[0].pid)

    def kill(count):
        if count == 3:
            busy.extend(client.processing()[victim])
            workers[0].kill()

    size = {"seeds": 15, "steps": 3000}
    with ThreadPoolExecutor(1) as serial:
        assert np.array_equal(study(shop, client, progress=kill, **size), study(shop, serial, **size))
    assert busy
    assert len(client.nthreads()) == 1
    check_the_same(client)

    # From the command line, with the problem in one file and its parts in another.
    (tmp_path / "shop_parts.py").write_text(SHOP)
    (tmp_path / "big_shop.py").write_text(
        "import shop_parts\nclass Big(shop_parts.Shop):\n    penalty: float = 9.0\n"
    )
    for words in ("compare --agent q-learning --seeds 2 --steps 300", "sweep --over penalty=2,30"):
        shown = []
        for more in ([], ["--scheduler", client.scheduler.address]):
            with pytest.raises(SystemExit) as stop:
                main([*words.split(), str(tmp_path / "big_shop.py"), "--json", *more])
            out, err = capsys.readouterr()
            assert stop.value.code == 0, err
            shown.append(json.loads(out))
        assert shown[0] == shown[1]
