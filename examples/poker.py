"""Draw poker: a learner finds the weakness of each scripted opponent, and its habits show what that is."""

import farsighted as fs

poker = fs.games.poker
HABITS = ("before the draw, bets with no pair", "after the draw, folds one pair to a bet")

if __name__ == "__main__":
    for style in ("tight", "loose", "bluffing"):
        learner = poker.Player(opponent=style, seed=0).train(100_000)
        result = poker.match(learner, style, 20_000, seed=1)
        print(
            "Against {}: {:+.2f} chips a game ({:+.2f} to {:+.2f})".format(
                style, result.points, *result.interval
            )
        )
        habits = poker.habits(learner, style, 10_000, seed=1)
        for habit in HABITS:
            print(f"  {habit}: {habits[habit]:.0%}")
