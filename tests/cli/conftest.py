import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from farsighted.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, but for the example model."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "pumps.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys):
    """Run a command line in this process, and check its exit code."""

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err, rows=[line.split() for line in out.splitlines()])

    return run
