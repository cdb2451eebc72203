"""The compiler's cache, and threads."""

import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from farsighted._core import jit

MAIN = """
from farsighted._core.jit import kernel
from callee import step

@kernel
def twice(x):
    return step(step(x))

print(twice(0))
"""
CALLEE = "from farsighted._core.jit import inlined\nSIZE = {}\n@inlined\ndef step(x):\n    return x + SIZE\n"


def run(folder, *arguments, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "compiling" in done.stderr


def test_the_cache_sees_a_change_in_another_file_and_drops_the_old_code(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run(tmp_path, "main.py", **cache) == ("2", True)
    assert run(tmp_path, "main.py", **cache) == ("2", False)
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    assert run(tmp_path, "main.py", **cache) == ("10", True)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "__pycache__").write_text("a file, where the folder would go")
    nowhere = str(tmp_path / "__pycache__" / "below")
    assert run(tmp_path, "main.py", NUMBA_CACHE_DIR=nowhere, XDG_CACHE_HOME=nowhere) == ("2", True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads_again(tmp_path):
    script = """
import os
from farsighted._core.threads import spread
assert spread(range, [0, 1, 2]) == [range(0, 1), range(1, 2)]
if os.fork() == 0:
    print(len(spread(range, [0, 1, 2])), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(tmp_path, "-c", script)[0] == "2"


@jit.methods
class Doubler(NamedTuple):
    by: float

    def scaled(self, x):
        return self.by * x


class Plain(NamedTuple):
    scaled: float


def both(doubler, plain):
    return doubler.scaled(plain.scaled)


def test_one_tuple_s_method_does_not_hide_another_s_field():
    assert jit.specialised(both, Doubler(2.0), Plain(3.0))(Doubler(2.0), Plain(3.0)) == 6
