"""Games with known answers, for the tests."""

import farsighted as fs


class Nim(fs.Game):
    """Take up to `most` stones. Whoever takes the last wins."""

    stones: int = 10
    most: int = 3

    def start(self, rng):
        return self.stones, 0

    def turn(self, position):
        return position[1]

    def moves(self, position):
        return range(1, min(self.most, position[0]) + 1)

    def play(self, position, move, rng):
        return position[0] - move, 1 - position[1]

    def terminal(self, position):
        return position[0] == 0

    def outcome(self, position):
        return 1 if position[1] == 1 else -1


class Duel(fs.Game):
    """Fire, or step closer. A hit wins, and a miss loses. A coin says who starts; the second pays double."""

    paces: int = 5

    def start(self, rng):
        return self.paces, int(rng.bernoulli(0.25)), None

    def turn(self, position):
        return position[1]

    def moves(self, position):
        return ["fire", "step"] if position[0] > 1 else ["fire"]

    def play(self, position, move, rng):
        paces, turn, _ = position
        if move == "step":
            return paces - 1, 1 - turn, None
        return paces, turn, turn if rng.bernoulli(1 / paces) else 1 - turn

    def terminal(self, position):
        return position[2] is not None

    def outcome(self, position):
        return 2 if position[2] == 0 else -1


class Sixes(fs.Game):
    """Roll in turn until someone throws a six, so positions come round again."""

    def start(self, rng):
        return 0, False

    def turn(self, position):
        return position[0]

    def moves(self, position):
        return ["roll"]

    def play(self, position, move, rng):
        return (position[0], True) if rng.integers(6) == 5 else (1 - position[0], False)

    def terminal(self, position):
        return position[1]

    def outcome(self, position):
        return 1 - 2 * position[0]
