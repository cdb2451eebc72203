import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's model files, which lies beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        pytest.skip(f"needs the public model files in {path}, which are not part of the repository")
    return path


@pytest.fixture
def cluster(tmp_path):
    """A scheduler in this process, and two worker processes that cannot import the tests' problems."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, scheduler_port=0, protocol="tcp://", scheduler_kwargs={"dashboard": False}, **local
    ) as scheduler:
        (folder := tmp_path / "workers").mkdir()
        words = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--no-nanny",
        ]
        words += [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--nthreads",
            "1",
        ]
        settings = {
            "cwd": folder,
            "env": os.environ | {"FARSIGHTED_THREADS": "1"},
            "stderr": subprocess.DEVNULL,
        }
        workers = [subprocess.Popen([*words, "--local-directory", folder], **settings) for _ in range(2)]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
                yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
