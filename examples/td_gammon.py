"""TD-Gammon: a network with random weights plays itself, and is told only who won."""

import farsighted as fs

backgammon = fs.games.backgammon
student, teacher = backgammon.Player(hidden=80, seed=0), backgammon.Player.load()
for games in (0, 1_000, 10_000):
    student.train(games - student.games)
    result = backgammon.match(student, teacher, games=400, seed=0)
    opening = student.hint(backgammon.START, (3, 1))[0].play
    print(
        f"After {games:>6,} games it opens 3-1 with {opening}, and wins {result.score:.0%} against the trained player."
    )
