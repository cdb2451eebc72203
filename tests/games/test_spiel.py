import copy
import random
import sys

import numpy as np
import pytest

import farsighted as fs
from farsighted.games import spiel
from farsighted.games.spiel import Board, Player, Spiel
from farsighted.problem.sampler import Sampler

pyspiel = pytest.importorskip("pyspiel")
PIG = "pig(winscore=4,diceoutcomes=3,horizon=5)"


def test_tic_tac_toe_has_its_known_figures():
    game = Spiel("tic_tac_toe")
    perfect = fs.games.Minimax(game)
    assert perfect.value() == 0 and len(perfect._values) == 5_478
    assert fs.solve(game.against("uniform")).value == pytest.approx(191 / 192)
    learner = fs.games.AfterstatePlayer(game, seed=0).train(games=20_000)
    assert (
        np.mean([record.outcome > 0 for record in fs.games.play(game, learner, "uniform", 200, seed=0)]) > 0.9
    )


@pytest.mark.parametrize(("piles", "value"), [("1;2;3", -1), ("1;2;4", 1)])
def test_nim_follows_boutons_rule(piles, value):
    assert fs.games.Minimax(Spiel(f"nim(pile_sizes={piles},is_misere=false)")).value() == value


@pytest.mark.parametrize(
    "name",
    [PIG, "dots_and_boxes(num_rows=1,num_cols=2)", "hex(board_size=2)", "clobber(rows=2,columns=3)",
     "connect_four(rows=2,columns=3,x_in_row=3)"],
)  # fmt: skip
def test_merging_and_pruning_change_no_value(name):
    exact = fs.games.Minimax(Spiel(name, merge=False)).value()
    assert fs.games.Minimax(Spiel(name)).value() == pytest.approx(exact)
    assert Player(name).value(depth=12) == pytest.approx(exact, abs=1e-4)


def expectimax(board, state, depth, before):
    if state.is_terminal():
        return state.returns()[0]
    side = {0: 1, 1: -1, -1: 0}[state.current_player()]
    if depth == 0:
        return np.tanh(board._view.inputs(state, side, before) @ board.weights)
    if not side:
        return sum(odds * expectimax(board, state.child(a), depth, 0) for a, odds in state.chance_outcomes())
    return side * max(
        side * expectimax(board, state.child(a), depth - 1, side) for a in state.legal_actions()
    )


@pytest.mark.parametrize("name", ["connect_four", "mancala", "pig(winscore=10)", "einstein_wurfelt_nicht"])
def test_alpha_beta_equals_plain_expectimax(name):
    player, board, chance = Player(name), Board(name, seed=0), random.Random(0)
    board.weights = player._weights = np.random.default_rng(0).normal(0, 0.03, len(player._weights))
    for _ in range(6):
        assert player.value(board, 3) == pytest.approx(expectimax(board, board.state, 3, 0), abs=3e-4)
        board.play(chance.choice(board.moves()))
        if board.result is not None:
            break


@pytest.mark.parametrize(
    ("name", "cause"),
    [("kuhn_poker", "hidden information"), ("matrix_rps", "do not take turns"), ("pig(players=3)", "two players"),
     ("conect_four", "Did you mean 'connect_four'"), ("connect_four(colums=3)", "Unknown parameter")],
)  # fmt: skip
def test_other_games_are_refused(name, cause):
    for kind in (Spiel, Player, Board):
        with pytest.raises(fs.ModelError, match=cause):
            kind(name)


def test_a_missing_openspiel_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(fs.Error, match=r"farsighted\[openspiel\]"):
        Spiel("chess")


def test_an_illegal_move_never_reaches_openspiel():
    game, rng = Spiel("chess"), Sampler(0)
    assert game.players[game.turn(game.start(rng))] == "white"
    with pytest.raises(fs.ModelError, match="and not 1"):
        game.play(game.start(rng), 1, rng)


def test_material_search_sees_mates_forks_and_defenders():
    player = Player()
    assert player.move("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", 1) == "Ra8#"
    assert player.move("r3k3/8/8/3N4/8/8/7P/4K3 w - - 0 1", 3) == "Nc7+"
    assert player.move("4k3/8/2p5/3p3p/8/8/8/3QK3 w - - 0 1", 1) == "Qxh5+"
    assert player.move("3qk3/8/8/8/3P3P/2P5/8/K7 b - - 0 1", 1) == "Qxh4"


def test_chess_features_by_hand_and_for_either_colour():
    def features(fen):
        board = Board("chess", fen)
        return dict(
            zip(Player().weights, board._view.inputs(board.state, 1 - 2 * board.turn, 0), strict=True)
        )

    black = features("4k2r/8/8/p7/p7/8/7N/4K3 b - - 0 1")
    counts = {
        "rook": 1,
        "knight": -1,
        "pawn": 2,
        "rook mobility": 7,
        "knight mobility": -3,
        "doubled pawns": 1,
    }
    counts |= {"passed pawns' advance": 7, "loose, not to move": -1, "in check": 0}
    assert {name: black[name] for name in counts} == counts
    assert features("4k3/7n/8/P7/P7/8/8/4K2R w - - 0 1") == {name: -count for name, count in black.items()}


def test_chess_moves_are_read_as_people_type_them():
    board = Board()
    for move in ["e2e4", "E5", "nf3", "b8-c6", "Bc4", "Nf6", "0-0", "Ne4"]:
        board.play(move)
    assert str(board.state).startswith("r1bqkb1r/pppp1ppp/2n5/4p3/2B1n3/5N2/PPPP1PPP/RNBQ1RK1 w")
    twin = copy.deepcopy(board)
    twin.play(Player().move(twin, 1))
    assert (board.turn, twin.turn) == (1, 0)


@pytest.mark.parametrize(
    ("fen", "cause"),
    [("", "as FEN"), ("4k3/7/8/8/8/8/8/4K3 w - - 0 1", "as FEN"), ("8/8/8/8/8/8/8/4K3 w - - 0 1", "one king"),
     ("P3k3/8/8/8/8/8/8/4K3 w - - 0 1", "pawn"), ("4k3/8/8/8/8/8/8/4K2R w KQkq - 0 1", "castling"),
     ("4k3/8/8/8/8/8/4R3/4K3 w - - 0 1", "in check")],
)  # fmt: skip
def test_a_wrong_chess_position_is_explained(fen, cause):
    with pytest.raises(fs.ModelError, match=cause):
        Board("chess", fen)


def test_training_gains_in_connect_four():
    assert spiel.match(Player("connect_four", seed=0).train(500), games=200, depth=2, seed=0).score > 0.62


def test_the_shipped_chess_player_beats_material():
    assert spiel.match(Player.load(), "material", 20, seed=0).score > 0.7


def test_a_game_with_many_inputs_learns_and_resumes(tmp_path):
    whole = Player("gomoku", depth=1, seed=0).train(2)
    Player("gomoku", depth=1, seed=0).train(1, checkpoint=tmp_path / "one.fsz")
    assert Player.load(tmp_path / "one.fsz").train(1).weights == whole.weights
    assert any(whole.weights.values())
    with pytest.raises(fs.ModelError, match="learned gomoku"):
        spiel.match(Player("hex"), whole)


def test_a_bishops_move_is_never_taken_for_a_pawns():
    board = Board("chess", "4k3/8/8/8/8/2p5/1P6/4K3 w - - 0 1")
    with pytest.raises(fs.ModelError, match="not a legal move"):
        board.play("Bxc3")
    for typed in ("B4", "bxc3", "B2C3"):
        copy.copy(board).play(typed)
    assert board.state.history() == []


def test_an_en_passant_square_must_have_been_passed():
    assert "dxe6" in Board("chess", "4k3/8/8/3Pp3/8/8/8/4K3 w - e6 0 1").moves()
    assert "dxe3" in Board("chess", "4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1").moves()
    with pytest.raises(fs.ModelError, match="en passant square, e6"):
        Board("chess", "4k3/8/8/3P4/8/8/8/4K3 w - e6 0 1")


@pytest.mark.parametrize("game", ["connect_four(rows=0)", "hex(board_size=0)"])
def test_a_board_with_no_squares_is_refused(game):
    with pytest.raises(fs.ModelError, match="must be at least 1"):
        Board(game)
