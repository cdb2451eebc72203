"""Past one machine's memory: python large.py lost_sales [LEAD TIME] | cluster"""

import os
import resource
import signal
import sys
import time

from harness import header, note, row, timed

import farsighted as fs


def lost_sales(lead_time=6):
    """With default settings, but that a smaller lead time has to be told to store nothing."""
    problem, shown = fs.domains.LostSales(lead_time=int(lead_time), penalty=9), {}

    def told(progress):
        if shown.setdefault(progress.sweeps, progress) is progress:
            note(progress)

    method = "auto" if int(lead_time) >= 6 else "matrix_free"
    seconds, best = timed(fs.solve, problem, rtol=0, atol=1e-4, method=method, progress=told)
    header("states", "transitions", "bounds", "full passes", "seconds", "peak GB")
    sizes = f"{best.model.n_states:,}", f"{best.model.n_transitions:,}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6 * 1.024
    row(*sizes, "{:.6f} to {:.6f}".format(*best.bounds), best.sweeps, f"{seconds:.0f}", f"{peak:.1f}")


class Garnet(fs.Problem):
    """Each action leads to 50 scattered states."""

    size: int = 500_003
    discount = 0.9

    def start(self, rng):
        return 0

    def actions(self, s):
        return range(4)

    def step(self, s, a, rng):
        code = (s * 7_919 + a * 104_729 + rng.integers(50) * 1_299_709) % 1_000_000_007
        return code * code % 1_000_000_007 % self.size, (s * 31 + a * 17) % 101 / 100


def cluster(workers=3, limit=1e9):
    import distributed
    import psutil

    from farsighted.streamed.cluster import Cluster

    passes, killed, improve, follow = [], [], Cluster.improve, Cluster.follow

    def watched(original):
        def run(self, *args):
            if victim and len(passes) == 3:
                killed.append(client.run(os.getpid).popitem()[1])
                os.kill(killed[0], signal.SIGKILL)
            sent, began = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.perf_counter()
            found = original(self, *args)
            sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - sent
            passes.append((original is improve, time.perf_counter() - began, sent))
            return found

        return run

    Cluster.improve, Cluster.follow = watched(improve), watched(follow)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": limit}
    header("run", "model, GB", "bounds", "seconds", "a full pass, s", "a pass, MB")
    truth = fs.solve(Garnet(), rtol=1e-6, method="matrix_free")
    with distributed.LocalCluster(n_workers=workers, **local) as nodes, distributed.Client(nodes) as client:
        for victim in (False, True):
            passes.clear()
            seconds, best = timed(fs.solve, Garnet(), rtol=1e-6, executor=client)
            assert (
                (best.lower <= truth.upper).all()
                and (truth.lower <= best.upper).all()
                and len(killed) == victim
            )
            full = sorted(found[1:] for found in passes[1:] if found[0])
            took, sent = full[(len(full) - 1) // 2]
            row(
                "a worker killed" if victim else "undisturbed", f"{12 * best.model.n_transitions / 1e9:.2f}",
                "{:.6f} to {:.6f}".format(*best.bounds), f"{seconds:.0f}", f"{took:.2f}", f"{sent / 1e6:.0f}",
            )  # fmt: skip
    note(f"{best.model}, on {workers} workers of {limit / 1e9:g} GB each")


if __name__ == "__main__":
    {"lost_sales": lost_sales, "cluster": cluster}[sys.argv[1]](*sys.argv[2:])
