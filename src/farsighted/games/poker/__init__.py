"""Five-card draw poker for two, with fixed limits: scripted opponents, and a player that learns to beat them."""

from farsighted.games.poker.cards import RANKS, rank, rank_counts, strength
from farsighted.games.poker.matches import habits, match
from farsighted.games.poker.player import Player
from farsighted.games.poker.situations import Deal, Situation
from farsighted.games.poker.strategies import Scripted

__all__ = [
    "RANKS",
    "Deal",
    "Player",
    "Scripted",
    "Situation",
    "habits",
    "match",
    "rank",
    "rank_counts",
    "strength",
]
