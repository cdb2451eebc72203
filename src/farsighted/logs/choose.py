"""Choose one action for each state: the usual one, unless a sample gives grounds for another."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from farsighted._core.arrays import Floats, Integers
from farsighted.logs.sample import SOLID, Outlook, Sample
from farsighted.logs.score import measured
from farsighted.logs.tally import Tally

_FEWEST = 3  # times that an action must have been taken in a state, to replace the usual one
_PLAIN = 0.1  # the share of the differences called plain that may be luck
_LEVELS = (0.2, 0.3, 0.45)  # the most that luck may explain of a change, as the bar is lowered
_CAUTION = 0.5  # steps of practice mixed into each action, so that no lucky loop looks endless
_ROUNDS = 50
_SHAKES = 30  # of the model, to see how firm each choice is


def as_weight(tally: Tally, choice: Integers) -> Floats:
    weight = np.zeros(len(tally.pair_state))
    weight[choice[choice >= 0]] = 1
    return weight


def choose(sample: Sample) -> Integers:
    """Each state's pair.

    Always to take the usual action may be worse than practice, which sometimes takes a better one. So where the
    actions plainly matter, and the policy is not clearly ahead of practice, a change is made on weaker evidence.
    """
    if not sample.start.any():
        return sample.tally.usual
    practice = measured(sample, sample.outlook(sample.practice), None)
    for level in _LEVELS:
        choice, outlook, matters = _iterated(sample, level)
        gain = measured(sample, outlook, as_weight(sample.tally, choice)).less(practice)
        if not (matters and gain.value < np.linalg.norm(gain.shares)):
            break
    return choice


def _iterated(sample: Sample, level: float) -> tuple[Integers, Outlook, bool]:
    """Policy iteration in which only a well-founded change is made."""
    choice, seen = sample.tally.usual, set()
    while True:
        seen.add(choice.tobytes())
        outlook = sample.outlook(sample.blended(as_weight(sample.tally, choice), _CAUTION))
        following, matters = _supported(sample, outlook, level)
        if following.tobytes() in seen or len(seen) == _ROUNDS:
            return choice, outlook, matters
        choice = following


def _supported(sample: Sample, outlook: Outlook, level: float) -> tuple[Integers, bool]:
    """The best supported actions, and whether any two actions plainly differ."""
    tally, n = sample.tally, sample.n
    usual, noise = tally.usual[tally.pair_state], sample.variances(outlook)[0] / np.maximum(n, 1)
    rivals = (n >= _FEWEST) & (n[usual] > 0) & (usual != np.arange(len(n)))
    rounding = 1e-9 * (np.abs(outlook.q) + np.abs(outlook.q[usual])) + 1e-300
    lead, error = outlook.q - outlook.q[usual], np.sqrt(noise + noise[usual]) + rounding
    if sample.question.objective.average:  # a better class of states outweighs any relative value
        onward = tally.by_pair(sample.count * outlook.rate[sample.successor]) / np.maximum(n, 1)
        lead = lead + 1e3 * np.where(np.isclose(onward, onward[usual], 1e-6), 0, onward - onward[usual])
    luck = np.where(rivals, stdtr(np.minimum(n, n[usual]) + 2, -lead / error), 1)
    # An action has less to prove, the less clear it is that the usual one really is more usual.
    count, top = tally.pair_count, tally.pair_count[usual]
    clear = np.minimum((top - count) / (2 * np.sqrt(top + count)), 1)
    plain = _plain_share(2 * np.minimum(luck, 1 - luck)[rivals])
    strict = max(_LEVELS[0] * plain, _PLAIN / max(int(rivals.sum()), 1) / 2)
    allowed = np.where((n >= SOLID) & (level > _LEVELS[0]), level, strict)
    passes = rivals & (lead > 3 * rounding) & (luck <= ndtr(clear * ndtri(allowed)))
    return tally.best_pairs(passes, np.where(passes, lead - error / 2, usual == np.arange(len(n)))), plain > 0


def _plain_share(luck: Floats) -> float:
    """The share of differences that are plainly real (Benjamini and Hochberg 1995)."""
    shares = np.arange(1, len(luck) + 1) / max(len(luck), 1)
    return float(shares[np.sort(luck) <= _PLAIN * shares].max(initial=0))


def confidence(sample: Sample, choice: Integers, seed: int) -> tuple[Floats, Floats]:
    """For each state, how far its chosen action leads the closest other that was logged, and the chance that it does.

    Both are NaN where there is no other. The doubt about later states counts too: each pair's reward is shaken by its
    standard error, and the policy valued again.
    """
    tally, weight = sample.tally, sample.blended(as_weight(sample.tally, choice), _CAUTION / 100)
    outlook, chosen, random = sample.outlook(weight), choice[tally.pair_state], np.random.default_rng(seed)
    noise = sample.variances(outlook)[0] / np.maximum(sample.n, 1) * (sample.n > 0)
    lead, spread = outlook.q[chosen] - outlook.q, noise + noise[chosen]
    for _ in range(_SHAKES if np.isfinite(outlook.v).all() else 0):
        extra = (
            np.sqrt(noise) * random.standard_normal(len(noise)) * (np.abs(outlook.v) > 0)[tally.pair_state]
        )
        later = sample.outlook(weight, extra).q - sample.question.objective.sign * extra
        spread += (later[chosen] - later - lead) ** 2 / _SHAKES
    rivals = (sample.n > 0) & (sample.n[chosen] > 0) & (chosen != np.arange(len(chosen)))
    score = np.where(rivals, lead / (np.sqrt(spread) + 1e-9 * np.abs(outlook.q) + 1e-300), np.inf)
    closest = tally.best_pairs(-score)
    compared = (closest >= 0) & rivals[closest]
    chance = stdtr(np.minimum(sample.n, sample.n[chosen]) + 2, score)
    return np.where(compared, lead[closest], np.nan), np.where(compared, chance[closest], np.nan)
