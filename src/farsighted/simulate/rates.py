"""Long-run average reward, from independent runs that each discard a warm-up.

The batches of one long run would be correlated, and would see only one of a policy's recurrent classes.
So the batch that enters the interval is the whole of a run, and shorter ones only choose the warm-up.
"""

import math

import numpy as np

from farsighted._core.arrays import Floats, Mask
from farsighted._core.errors import ModelError
from farsighted.simulate.interval import Mean, cautions, mean_of
from farsighted.simulate.runner import Outcome, Runner

_LEAST_BATCHES, _BATCHES, _LONGEST_BATCH = 8, 32, 500


def mean_rate(runner: Runner, runs: int | None, steps: int, most: int) -> Outcome:
    """Take `steps` steps in all; while the rate drifts, double that, up to `most`."""
    runs = runs or min(max(math.isqrt(steps) // 12, 10), 100)
    if steps < runs * _LEAST_BATCHES:
        raise ModelError(f"average=True needs steps={runs * _LEAST_BATCHES:,} or more, for {runs:,} runs.")
    episodes = [runner.begin(runner.world.fork()) for _ in range(runs)]
    count = max(min(_BATCHES, steps // runs), steps // (runs * _LONGEST_BATCH))
    lengths = np.random.default_rng(runner.rng.integers(2**52))
    marks = [np.zeros((2, runs))]  # each run's reward and time so far, after each batch
    while True:
        for batch in range(count):
            # Batches of random lengths, since equal ones could fall into step with a periodic chain.
            size = steps * (batch + 1) // count - steps * batch // count
            sizes = (1 + lengths.multinomial(size - runs, np.full(runs, 1 / runs))).tolist()
            for episode, length in zip(episodes, sizes, strict=True):
                before = episode.step
                runner.advance(episode, length)
                episode.time += length - (episode.step - before)  # an ended run goes on earning 0
            if runner.watch.stopped:
                break
            marks.append(np.array([(episode.total, episode.time) for episode in episodes]).T)
        stopped = runner.watch.stopped
        runner.look_up()
        outcome = _judge(np.array(marks), np.array([episode.over for episode in episodes]))
        if stopped:
            note = f"Stopped early, after {runner.steps:,} steps."
            return outcome._replace(notes=[note, *outcome.notes], settled=False)
        taken = steps * (len(marks) - 1) // count
        if outcome.settled or 2 * taken > most:
            return outcome
        steps, count = taken, len(marks) - 1


def _judge(marks: Floats, ended: Mask) -> Outcome:
    last, runs = len(marks) - 1, len(ended)

    def rates(begin: int, end: int) -> Floats:
        reward, time = marks[end] - marks[begin]
        with np.errstate(all="ignore"):
            return np.where(time > 0, reward / time, np.nan)

    def differ(begin: int, middle: int, level: float) -> bool:
        early, late = rates(begin, middle), rates(middle, last)
        change, rounding = mean_of(early - late, level), 1e-9 * float(np.abs(late).max())
        return change.low > rounding or change.high < -rounding

    if last < _LEAST_BATCHES:
        return Outcome(mean_of(rates(0, last)).unbounded(), runs, [], False)
    # The stretch just before the cut is more biased than what follows, so is the one to test.
    cuts = [cut for cut in (last // 8, last // 4, last // 2) if not differ(cut // 2, cut, 0.9)]
    cut = cuts[0] if cuts else last // 2
    if np.isnan(kept := rates(cut, last)).any():
        raise ModelError("The policy's steps take no time, so it has no reward for each unit of time.")
    kept[ended] = 0.0
    mean, notes = mean_of(kept), cautions(kept, "run")
    if ended.any():
        notes.append(f"{ended.sum():,} of {runs:,} runs ended, and so earn 0 in the long run.")
    if ended.all():
        return Outcome(mean, runs, notes, True)
    if differ(last // 2, 3 * last // 4, 0.999):
        notes.append("The reward rate was still drifting at the end, and may have no limit. Run more steps.")
        return Outcome(mean.unbounded(), runs, notes, False)
    if not cuts:
        drift = abs(float(rates(cut // 2, cut).mean()) - mean.value)
        notes.append("The start was slow to wear off, so the interval allows for a bias. Run more steps.")
        return Outcome(Mean(mean.value, mean.low - drift, mean.high + drift), runs, notes, False)
    return Outcome(mean, runs, notes, True)
