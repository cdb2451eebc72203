"""GNU Backgammon and pubeval as opponents and referees, on position IDs. Needs gnubg-nn 1.1.0a11, which is GPL.

Its board is [the other side, the side on roll], each with 25 counts from its own ace point to its bar.
"""

import gnubg_nn as nn


def board(position):
    return [list(side) for side in nn.board_from_position_id(position)]


def results(position, dice):
    """The IDs after each legal play, with the other side on roll."""
    before = board(position)
    boards = [nn.board_from_position_key(key) for key in nn.moves(before, *dice)] or [before]
    return sorted(nn.position_id([list(mover), list(other)]) for other, mover in boards)


def _after(before, steps):
    other, mover = before
    for source, target in steps:
        mover[source] -= 1
        if target >= 0:
            mover[target] += 1
            other[24], other[23 - target] = other[24] + other[23 - target], 0
    return nn.position_id([mover, other])


def zero_ply(position, dice):
    before = board(position)
    return _after(before, [(source - 1, target - 1) for source, target in nn.best_move(before, *dice, n=0)])


def pubeval(position, dice):
    before = board(position)
    flat = nn.pub_best_move(before, *dice)
    return _after(before, zip(flat[::2], flat[1::2], strict=True))
