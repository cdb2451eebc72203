"""The control domains, each against something that shares no code with it."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest

import farsighted as fs
from farsighted.domains import Crawler, MountainCar, Pole, Refinery
from farsighted.domains.crawler import Arm
from farsighted.domains.mountain_car import Motion
from farsighted.domains.pole import Cart
from farsighted.domains.refinery import Plant
from farsighted.problem.sampler import Sampler


def test_the_pole_follows_gymnasiums():
    env, rng = gym.make("CartPole-v1").unwrapped, np.random.default_rng(0)
    paid, punished = Pole(reward="step"), Pole()
    off_the_track = set()
    for seed in range(100):
        env.reset(seed=seed)
        cart, ended = Cart(*map(float, env.state)), False
        while not ended:
            # Every other episode mostly holds the pole at a lean, so that the cart runs out of track.
            steered = seed % 2 and rng.random() < 0.9
            right = int(cart.angle + 0.3 * cart.spin > 0.05 if steered else rng.integers(2))
            _, reward, ended, _, _ = env.step(right)
            after, earned = paid.step(cart, 2 * right - 1, None)
            assert punished.step(cart, 2 * right - 1, None) == (after, -1.0 if ended else 0.0)
            assert (earned, paid.terminal(after)) == (reward, ended)
            assert math.dist(after, env.state) < 1e-9
            cart = after
        off_the_track.add(abs(cart.position) > 2.4)
    assert off_the_track == {False, True}


@pytest.mark.parametrize("velocity", [-0.7, 0.0, 0.7])
def test_friction_obeys_the_equations_of_motion(velocity):
    pole = Pole(cart_mass=2, pole_mass=0.3, half_length=0.8, cart_friction=0.4, pole_friction=0.05)
    cart = Cart(0.1, velocity, 0.15, -1.2)
    # Lagrange's equations for a uniform rod on a cart, solved as a linear system.
    moment, sin, cos = 0.3 * 0.8, math.sin(cart.angle), math.cos(cart.angle)
    inertia = [[2.3, moment * cos], [moment * cos, 4 / 3 * moment * 0.8]]
    forces = [
        10 + moment * cart.spin**2 * sin - 0.4 * np.sign(velocity),
        moment * 9.8 * sin - 0.05 * cart.spin,
    ]
    change = np.subtract(pole.step(cart, 1, None)[0], cart) / 0.02
    np.testing.assert_allclose(change[[1, 3]], np.linalg.solve(inertia, forces))


def test_the_poles_start_and_boxes():
    assert repr(tuple(Pole().start(None))) == "(0.0, 0.0, 0.0, 0.0)"
    rng = Sampler(0)
    starts = np.array([Pole(spread=0.05).start(rng) for _ in range(300)])
    np.testing.assert_allclose([starts.min(0), starts.max(0)], [[-0.05] * 4, [0.05] * 4], atol=0.002)
    boxes = Pole().state_boxes
    assert math.prod(len(cuts) + 1 for cuts in boxes) == 162
    np.testing.assert_allclose(np.degrees(boxes[2] + boxes[3]), [-6, -1, 0, 1, 6, -50, 50])
    assert Pole(max_position=1, max_angle=0.5).state_bounds == ((-1, 1), None, (-0.5, 0.5), None)


def test_the_mountain_car_follows_gymnasiums():
    env, rng, problem = gym.make("MountainCar-v0").unwrapped, np.random.default_rng(0), MountainCar()
    hit_the_wall = False
    for seed in range(20):
        env.reset(seed=seed)
        car, ended = Motion(*map(float, env.state)), False
        while not ended:
            throttle = int(np.sign(car.velocity) if rng.random() < 0.7 else rng.integers(-1, 2))
            _, reward, ended, _, _ = env.step(throttle + 1)
            car, earned = problem.step(car, throttle, None)
            assert (earned, problem.terminal(car)) == (reward, ended)
            # Gymnasium lets the last step overshoot the summit.
            assert math.dist(car, (min(env.state[0], 0.5), env.state[1])) < 1e-9
            hit_the_wall |= car == (-1.2, 0)
    assert hit_the_wall


CRAWLERS = [Crawler(), Crawler(2), Crawler(5, upper_arm=0.6, forearm=1.7, body_height=0.9, body_length=1)]


def moves_of(crawler):
    for arm in itertools.starmap(Arm, itertools.product(range(crawler.positions), repeat=2)):
        for move in crawler.actions(arm):
            yield arm, *crawler.step(arm, move, None)


@pytest.mark.parametrize("crawler", CRAWLERS)
def test_the_crawler_moves_as_in_slow_motion(crawler):
    distances = {(arm, after): distance for arm, after, distance in moves_of(crawler)}
    for (arm, after), distance in distances.items():
        shoulder, elbow = np.linspace(arm, after, 2000).T / (crawler.positions - 1)
        reach = np.exp(1j * np.pi / 4 * shoulder) * (crawler.upper_arm + crawler.forearm * (-1j) ** elbow)
        hand = complex(crawler.body_length, crawler.body_height) + reach
        pressing = (hand.imag[1:] < 0) & (hand.imag[:-1] < 0)
        assert distance == pytest.approx(-np.diff(abs(hand))[pressing].sum(), abs=1e-3)
        assert distance == -distances[after, arm]
        assert distance == 0 or hand.imag.min() < 1e-12


@pytest.mark.parametrize("crawler", CRAWLERS)
def test_the_best_gait_is_karps_best_cycle(crawler):
    moves, n = list(moves_of(crawler)), crawler.positions**2
    furthest = np.full((n + 1, crawler.positions, crawler.positions), -np.inf)  # in exactly k moves
    furthest[0] = 0
    for k in range(n):
        for arm, after, distance in moves:
            furthest[k + 1][after] = max(furthest[k + 1][after], furthest[k][arm] + distance)
    best = np.min([(furthest[n] - furthest[k]) / (n - k) for k in range(n)], axis=0).max()
    assert best > 0.01
    assert fs.solve(crawler).value == pytest.approx(best, rel=1e-6)


def test_a_crawler_that_cannot_reach_the_ground_stays_put():
    assert {distance for _, _, distance in moves_of(Crawler(body_height=3))} == {0}


def steering(targets):
    """The policy that moves each set point towards what `targets` gives for the feed."""

    def policy(plant):
        heat, flow = targets(plant.feed)
        gaps = heat - plant.set_point, flow - plant.throughput
        return tuple((gap > 2.5) - (gap < -2.5) for gap in gaps)

    return policy


def test_following_the_feed_beats_every_fixed_setting_of_the_refinery():
    def worth(targets, episodes, seed):
        return fs.evaluate(Refinery(), steering(targets), horizon=60, episodes=episodes, seed=seed)

    grid = itertools.product(range(345, 390, 10), range(55, 100, 10))
    best = max(grid, key=lambda setting: worth(lambda feed: setting, 30, seed=0).value)
    fixed = worth(lambda feed: best, 400, seed=1)
    following = worth(lambda feed: (350 + 25 * feed, min(100, 42 / max(feed, 0.1))), 400, seed=1)
    assert following.interval[0] > 1.1 * fixed.interval[1] > 0


def test_the_refinerys_temperature_lags_and_its_feed_reverts():
    refinery, rng = Refinery(drift=0, reversion=0.5, lag=0.5), Sampler(0)
    plant, _ = refinery.step(Plant(0.9, 360.0, 360.0, 100.0), (1, 1), rng)
    assert plant == pytest.approx((0.7, 362.5, 365, 100))
    assert refinery.step(plant, (0, -1), rng)[0] == pytest.approx((0.6, 363.75, 365, 95))
