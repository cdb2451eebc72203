"""Samuel's checkers player: it begins with the rules alone, and soon beats a player that counts the pieces."""

from farsighted.games import checkers

player = checkers.Player(seed=0)
for games in (0, 30, 170):
    result = checkers.match(player.train(games), "material", games=40, seed=0)
    print(f"After {player.games:3} games of self-play, it takes {result.score:.0%} of the points.")

print("\nfeature         full board  empty board")
for name, (early, late) in sorted(player.weights.items(), key=lambda item: -abs(sum(item[1])))[:8]:
    print(f"{name:15} {early:+10.2f} {late:+12.2f}   {checkers.FEATURES[name]}")
