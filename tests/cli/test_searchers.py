import io
import json

import pytest


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr(
        "sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines))
    )


def test_a_mistyped_move_in_checkers_asks_again(run, typing):
    typing("", "11-19", "\x1b[2J", "?", "hint", "11 15", "q")
    out = run("play checkers --depth 2 --seed 0").out
    assert out.count("is not a legal move") == 3 and out.count("The computer plays") == 1
    assert "would play" in out and "\x1b" not in out


def test_a_careless_checkers_player_loses(run, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: prompt.split()[-1].rstrip(":"))
    assert run("play checkers --side white --depth 4 --seed 0").out.endswith("You lose.\n")


def test_checkers_is_trained_and_matched(run):
    run("train checkers --games 50 --seed 0 --with depth=2 --out c.fsz")
    result = json.loads(run("match checkers --player c.fsz --opponent random --games 20 --seed 0 --json").out)
    assert result["games"] == 20 and result["score"] > 0.7
    assert "--depth must be" in run("match checkers --depth 0", code=2).err


def test_openspiel_games_are_played_trained_and_matched(run, typing):
    pytest.importorskip("pyspiel")
    typing("e5", "e4", "q")
    out = run("play chess --depth 1 --seed 0").out
    assert (
        "1 | R N B Q K B N R" in out and out.count("not a legal move") == out.count("The computer plays") == 1
    )
    run("train spiel:connect_four --games 5 --out c.fsz")
    typing(*"0123456" * 6)
    assert run("play spiel:connect_four --opponent c.fsz --seed 0").out.endswith("You lose.\n")
    assert "of 4 games" in run("match spiel:connect_four --player c.fsz --games 4").out
    assert "learned connect_four" in run("match chess --player c.fsz", code=2).err
    assert "hidden information" in run("play spiel:kuhn_poker", code=2).err
