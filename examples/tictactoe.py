"""The tic-tac-toe player of Barto and Sutton (1997), beside what the chapter compares it with."""

import functools

import farsighted as fs

game = fs.games.TicTacToe()
perfect = fs.games.Minimax(game)
best_moves = functools.cache(perfect.best_moves)
RIM = [1, 2, 3, 6, 9, 8, 7, 4]


def compare(side):
    wins = fs.from_problem(game.against("uniform", side))
    losses = fs.from_problem(game.against("uniform", side, score=(0, 0, 1)))
    other = "O" if side == "X" else "X"
    records = fs.games.play(game, "uniform", "uniform", 2_000, seed=0)
    players = {
        "best reply": fs.solve(wins),
        "best that never loses": fs.solve(game.against("uniform", side, score=(1, 0, -1e4))),
        "afterstates, a million games": fs.games.AfterstatePlayer(game, side, seed=0).train("uniform"),
        "model of 2,000 games, solved": fs.solve(
            game.against(fs.games.fit_opponent(game, records, other), side)
        ),
        "minimax": perfect,
    }
    print(f"{side + ' against random moves':<32}{'wins':>8}{'losses':>8}")
    for name, player in players.items():
        print(f"{name:<32}{fs.evaluate(wins, player).value:8.4f}{fs.evaluate(losses, player).value:8.4f}")
    print()


def blinkered(place):
    """An opponent that plays perfectly, but overlooks one square of the rim; between two places, either."""
    whole, part = int(place), place % 1

    @functools.cache
    def opponent(position):
        chances = dict.fromkeys(game.moves(position), 0.0)
        for blind, share in ((RIM[whole], 1 - part), (RIM[whole + 1], part)):
            seen = [move for move in chances if move != blind] or [blind]
            chosen = [move for move in best_moves(position) if move in seen] or seen
            for move in chosen:
                chances[move] += share / len(chosen)
        return chances

    return opponent


def drift(seed=0):
    """Each step size's shortfall from the best reply, as X, while the blind spot moves along the rim."""
    players = {size: fs.games.AfterstatePlayer(game, step_size=size, seed=seed) for size in (0.1, "falling")}
    gaps = {size: [] for size in players}
    for stage in range(13):
        opponent = blinkered(stage / 4)
        for player in players.values():
            player.train(opponent, games=25_000 if stage else 1_000_000)
        if stage and stage % 2 == 0:
            best = fs.solve(game.against(opponent))
            for size, player in players.items():
                gaps[size].append(max(best.value - fs.evaluate(best.model, player).value, 0))
    return gaps


if __name__ == "__main__":
    compare("X")
    compare("O")
    print("Shortfall from the best reply to a drifting opponent, every 50,000 games")
    for size, gaps in drift().items():
        print(f"step size {size:<8}" + "".join(f"{gap:8.4f}" for gap in gaps))
