import functools
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import farsighted as fs

GAME = fs.games.TicTacToe()


@functools.cache
def model(side, score="win"):
    return fs.from_problem(GAME.against("uniform", side, score))


def chances(side, player):
    """Of a win, a draw and a loss."""
    win, loss = (fs.evaluate(model(side, score), player).value for score in ("win", (0, 0, 1)))
    return pytest.approx((win, 1 - win - loss, loss), abs=1e-7)


def test_the_counts_of_positions_and_games():
    seen = {}

    def games(position):
        if position not in seen:
            following = (games(GAME.play(position, move)) for move in GAME.moves(position))
            ended = GAME.terminal(position)
            seen[position] = Counter([GAME.outcome(position)]) if ended else sum(following, Counter())
        return seen[position]

    assert games(GAME.start()) == {1: 131_184, -1: 77_904, 0: 46_080}
    assert len(seen) == 5_478
    assert Counter(GAME.outcome(p) for p in seen if GAME.terminal(p)) == {1: 626, -1: 316, 0: 16}
    square = np.arange(9).reshape(3, 3)
    views = [np.rot90(grid, turns).ravel().tolist() for grid in (square, square.T) for turns in range(4)]
    assert len({min("".join(p[i] for i in view) for view in views) for p in seen}) == 765


@pytest.mark.parametrize(
    ("side", "score", "expected"),
    [
        ("X", "net", (191 / 192, 1 / 192, 0)),
        ("O", (1, 0, -1e-3), (887 / 945, 43 / 945, 1 / 63)),  # most wins, and among those, fewest losses
        ("O", (1.001, 0, -1), (883 / 945, 53 / 945, 1 / 105)),  # wins minus losses, and then most wins
        ("O", (1, 0, -1e4), (866 / 945, 79 / 945, 0)),
    ],
)
def test_the_best_replies_to_random_moves(side, score, expected):
    assert chances(side, fs.solve(model(side, score))) == expected


def test_random_play():
    assert chances("X", "uniform") == (737 / 1260, 8 / 63, 121 / 420)
    outcomes = Counter(record.outcome for record in fs.games.play(GAME, "uniform", "uniform", 3000, seed=0))
    assert outcomes[1] / 3000 == pytest.approx(737 / 1260, abs=0.045)  # five standard errors


def test_minimax_draws_and_never_loses():
    perfect = fs.games.Minimax(GAME)
    assert perfect.value() == 0 and perfect.best_moves(GAME.start()) == list(range(1, 10))
    assert perfect.best_moves("X........") == [5] and perfect.best_moves("....X....") == [1, 3, 7, 9]
    assert fs.solve(GAME.against(perfect, "X")).value == fs.solve(GAME.against(perfect, "O")).value == 0


@pytest.mark.parametrize(("side", "best", "margin"), [("X", 191 / 192, 0.002), ("O", 887 / 945, 0.005)])
def test_the_chapters_player_learns_the_best_reply(side, best, margin):
    assert fs.solve(model(side)).value == pytest.approx(best)
    for seed in range(4):
        player = fs.games.AfterstatePlayer(GAME, side, seed=seed).train()
        assert fs.evaluate(model(side), player).value > best - margin


def test_a_constant_step_size_tracks_a_drifting_opponent():
    gaps = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tictactoe.py"))["drift"]()
    assert np.mean(gaps[0.1]) < 0.08 and np.mean(gaps["falling"]) > 0.2


def test_solving_a_fitted_opponent_finds_its_weakness():
    def tidy(position):
        return position.index(".") + 1

    fitted = fs.games.fit_opponent(GAME, fs.games.play(GAME, tidy, "uniform", 1000, seed=0), "X")
    assert fs.evaluate(GAME.against(tidy, "O"), fs.solve(GAME.against(fitted, "O"))).value == 1
