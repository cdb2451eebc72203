"""What the benchmarks share: child processes with a time limit, timing, and Markdown tables."""

import contextlib
import importlib.util
import multiprocessing
import os
import sys
import time


@contextlib.contextmanager
def child(generator, *args):
    """Run a generator in a forked process. Gives `take(seconds)`, which returns its next item.

    `take` raises TimeoutError if the item is late, and ChildProcessError if the child has failed.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work():
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the peers' own messages stay out of the tables
        try:
            for item in generator(*args):
                sender.send(item)
        except Exception as error:
            sender.send(ChildProcessError(f"{type(error).__name__}: {error}"))

    def take(seconds=None):
        if not receiver.poll(seconds):
            raise TimeoutError
        try:
            item = receiver.recv()
        except EOFError:
            raise ChildProcessError("the process died") from None
        if isinstance(item, ChildProcessError):
            raise item
        return item

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    sender.close()
    try:
        yield take
    finally:
        process.kill()
        process.join()


def apart(function, *args):
    """`function(*args)`, in a forked process."""
    with child(lambda: [function(*args)]) as take:
        return take()


def timed(function, *args, **keywords):
    """The seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = function(*args, **keywords)
    return time.perf_counter() - began, result


def installed(module):
    """Whether a peer can be imported; says so if not."""
    found = importlib.util.find_spec(module) is not None
    if not found:
        note(f"Skipping {module}, which is not installed.")
    return found


def note(text):
    print(text, file=sys.stderr, flush=True)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))
