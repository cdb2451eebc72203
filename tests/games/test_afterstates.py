import signal

import pytest
from small_games import Duel, Nim

import farsighted as fs
from farsighted.games import AfterstatePlayer


def table(player):
    return [player.value((stones, 1)) for stones in range(player.game.stones - 3, -1, -1)]


def test_the_update_with_small_numbers():
    # The only game: 5 stones, leave 4, 2 and then 0, which wins.
    player = AfterstatePlayer(Nim(5, most=1), step_size=0.25)
    for expected in ([0.5, 0.625, 1], [0.53125, 0.71875, 1]):
        player.train(games=1)
        assert [player.value((stones, 1)) for stones in (4, 2, 0)] == expected


def test_a_loss_and_a_draw_are_both_worth_nothing():
    class Drawn(Nim):
        def outcome(self, position):
            return 0

    for game in (Nim(2, most=1), Drawn(2, most=1)):
        assert AfterstatePlayer(game, step_size=0.25).train(games=2).value((1, 1)) == 0.5 * 0.75**2
    assert AfterstatePlayer(Nim(2, most=1)).train(games=2).value((1, 1)) == pytest.approx(0.5 * 1 / 5 * 2 / 6)


def test_an_exploratory_move_teaches_nothing():
    class Forced(Nim):
        def moves(self, position):
            return [1, 2] if position == (2, 0) else [1]

    # It leaves 3 stones, and then always passes up the win at 2, to leave 1 and lose.
    player = AfterstatePlayer(Forced(4), step_size=0.5, epsilon=1).train(games=3)
    assert player.value((3, 1)) == 0.5 and player.value((1, 1)) == 0.5 / 8
    assert player((2, 0)) == 2


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("score", ["win", "outcome"])
def test_it_learns_a_game_with_chance(side, score):
    problem = Duel().against("uniform", side, score)
    player = AfterstatePlayer(Duel(), side, score=score, seed=0).train(games=100_000)
    assert fs.evaluate(problem, player).value == pytest.approx(fs.solve(problem).value)


def test_training_resumes_exactly_from_a_file(tmp_path):
    whole = AfterstatePlayer(Nim(), epsilon=0.3, seed=1).train(games=30_000)
    AfterstatePlayer(Nim(), epsilon=0.3, seed=1).train(games=10_000).save(tmp_path / "nim.fsz")
    parts = AfterstatePlayer.load(tmp_path / "nim.fsz", Nim()).train(games=20_000)
    assert table(parts) == table(whole) and parts.games == whole.games == 30_000
    assert table(AfterstatePlayer(Nim(), epsilon=0.3, seed=2).train(games=30_000)) != table(whole)


def test_the_wrong_file_is_refused(tmp_path):
    path = tmp_path / "saved.fsz"
    AfterstatePlayer(Nim()).save(path)
    with pytest.raises(fs.ModelError, match="another game"):
        AfterstatePlayer.load(path, Nim(11))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(fs.ModelError, match="damaged"):
        AfterstatePlayer.load(path, Nim())
    fs.save(fs.from_problem(Nim().against("uniform")), path)
    with pytest.raises(fs.ModelError, match="holds a model"):
        AfterstatePlayer.load(path, Nim())


def test_ctrl_c_keeps_the_work():
    def opponent(position):
        if position == (8, 1):
            signal.raise_signal(signal.SIGINT)
        return 1

    player = AfterstatePlayer(Nim(), seed=0).train(games=1000)
    with pytest.raises(fs.Interrupted) as stop:
        player.train(opponent, games=10**12)
    assert stop.value.solution is player and player.games >= 1000 and player((2, 0)) == 2
    assert player.train(games=10).games >= 1010
