import io

import pytest


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr(
        "sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines))
    )


@pytest.mark.parametrize("opponent", ["learned", "minimax"])
def test_a_careless_player_loses(run, typing, opponent):
    typing(*range(1, 10))
    out = run(f"play tictactoe --opponent {opponent} --seed 0").out
    assert " 1 | 2 | 3\n---+---+---\n 4 | 5 | 6" in out
    assert "O plays 5." in out and out.endswith("You lose.\n")


def test_a_mistyped_move_asks_again(run, typing):
    typing("", "ten", "0", " 5 ", "5", "q")
    out = run("play tictactoe --opponent random").out
    assert out.count("Choose one of") == 4 and out.count("O plays") == 1


def test_the_end_of_input_leaves_quietly(run, typing):
    typing()
    done = run("play tictactoe --side o --opponent random")
    assert "X plays" in done.out and "Your move (O)" in done.out and not done.err


def test_ctrl_c_leaves_quietly(run, monkeypatch):
    def interrupted(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupted)
    assert not run("play tictactoe --opponent random", code=130).err


@pytest.mark.parametrize(
    ("line", "hint"),
    [("tictactoo", "tictactoe"), ("tictactoe --side Z", "'O'"), ("tictactoe --opponent me", "minimax")],
)
def test_a_wrong_choice_lists_the_right_ones(run, line, hint):
    assert hint in run(f"play {line}", code=2).err
