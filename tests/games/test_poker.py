import copy
import io
import itertools
import random
from collections import Counter
from math import comb

import numpy as np
import pytest

import farsighted as fs
from farsighted._core.stream import seeded
from farsighted.cli import main
from farsighted.games import poker
from farsighted.games.matches import Match
from farsighted.games.poker import Deal, Player, Scripted, Situation, cards, engine, rules

STYLES = ("tight", "loose", "bluffing")
PACK = [face + suit for face in "23456789TJQKA" for suit in "cdhs"]
DECK = "As Ad 7c 4h 2s  Ah 9c 9d 3c 3d  Ks Kd Qc Jh 5s  Kh Kc 8c 8d 6c"


@pytest.fixture(scope="module")
def shipped():
    return Player.load()


def by_the_book(hand):
    counts = Counter("..23456789TJQKA".index(card[0]) for card in hand)
    faces = sorted(counts, key=lambda face: (counts[face], face), reverse=True)
    faces = [5, 4, 3, 2, 1] if faces == [14, 5, 4, 3, 2] else faces
    straight, flush = len(faces) == 5 and faces[0] - faces[4] == 4, len({card[1] for card in hand}) == 1
    sets = {(2, 1, 1, 1): 1, (2, 2, 1): 2, (3, 1, 1): 3, (3, 2): 6, (4, 1): 7}
    shape = tuple(sorted(counts.values(), reverse=True))
    return sets.get(shape, 8 if straight and flush else 5 if flush else 4 * straight), faces


def test_the_count_of_each_rank_over_all_hands():
    plain = comb(13, 5) - 10
    expected = [
        plain * (4**5 - 4), 13 * 6 * comb(12, 3) * 4**3, comb(13, 2) * 36 * 44, 13 * 4 * comb(12, 2) * 16,
        10 * (4**5 - 4), plain * 4, 13 * 4 * 12 * 6, 13 * 48, 40,
    ]  # fmt: skip
    assert poker.rank_counts() == dict(zip(poker.RANKS, expected, strict=True))
    assert sum(expected) == 2_598_960


def test_all_7462_kinds_of_hand_are_in_order():
    hands = []
    for faces in itertools.combinations_with_replacement("23456789TJQKA", 5):
        if len(set(faces)) > 1:
            hands.append([face + suit for face, suit in zip(faces, "cdhsc", strict=True)])
        if len(set(faces)) == 5:
            hands.append([face + "s" for face in faces])
    strengths = [poker.strength(hand) for hand in sorted(hands, key=by_the_book)]
    assert len(strengths) == 7_462 and all(low < high for low, high in itertools.pairwise(strengths))


@pytest.mark.parametrize(
    ("actions", "won"),
    [
        ("bet,fold", 1),
        ("check,bet,fold", -1),
        ("check,bet,raise,fold", 3),
        ("check,check,stand,stand,check,check", 1),
        ("bet,raise,raise,raise,call,stand,discard Qc,check,bet,raise,raise,raise,call", -25),
        ("bet,call,discard 2s 7c 4h,discard 5s,bet,call", 7),
        ("bet,call,discard 2s 7c 4h,discard 5s Jh,bet,raise,fold", -7),
    ],
)
def test_games_worked_by_hand(actions, won):
    deal = Deal(deck=DECK)
    for action in actions.split(","):
        deal.act(action)
    assert deal.over and deal.winnings == won


def test_equal_hands_split_the_pot_and_raises_are_capped():
    deal = Deal(deck="As Kd 7c 4h 2s 3c 3d 3h 3s 5c Ad Kh 7s 4c 2d 6c 6d 6h 6s 5d")
    for action in ["bet", "raise", "raise", "raise"]:
        deal.act(action)
    assert (deal.situation.actions, deal.situation.pot, deal.situation.to_call) == (("fold", "call"), 16, 2)
    for action in ["call", "stand", "stand", "bet", "call"]:
        deal.act(action)
    assert deal.winnings == 0


def test_the_shuffle_is_fair():
    decks = engine.shuffled(52_000, seeded(0))
    assert (np.diff(np.sort(decks), axis=1) > 0).all()
    for column in decks.T:
        counts = np.unique(column, return_counts=True)[1]
        assert len(counts) == 52 and abs(counts - 1_000).max() < 170  # 5.4 standard deviations


def test_the_compiled_game_is_the_game_in_words(shipped):
    """Replay each compiled game through a `Deal`: its moves must be in the policy, and its chips the same."""
    decks, sides = engine.shuffled(300, seeded(1)), (shipped, Scripted("bluffing"))
    results, log = engine.contest(*(side.mind() for side in sides), decks, seeded(2), True)
    replayed = 0
    for game, deck in enumerate(decks.tolist()):
        deal = Deal(deck=[cards.names(card)[0] for card in deck])
        for seat, _, _, _, move in log[game][log[game, :, 0] >= 0]:
            numbers = {"fold": 0, "check": 1, "call": 1, "bet": 2, "raise": 2}
            policy = sides[(seat + game) % 2].policy(deal.situation)
            fitting = [a for a in policy if numbers.get(a, rules.DRAW + len(a.split()) - 1) == move]
            assert fitting and deal.situation.seat == seat and set(policy) <= set(deal.situation.actions)
            if len(fitting) > 1:  # the log does not say which cards went
                break
            deal.act(fitting[0])
        else:
            assert deal.winnings == results[game] * (-1) ** game
            replayed += 1
    assert replayed > 250


def first_differences(player, places):
    """Play decks twice, with the cards at `places` changed. Gives who was first to move differently, and when."""
    chance, found = random.Random(0), Counter()
    one, two = player.mind(), Scripted("loose").mind()
    for trial in range(600):
        pack = [cards.card_at(number) for number in chance.sample(range(52), 52)]
        seat, decks = trial % 2, np.array([pack[:20]] * 2)
        changed = [(place + 10 * seat) % 20 for place in places]
        decks[1, changed] = pack[20 : 20 + len(changed)]
        minds = (two, one) if seat else (one, two)
        logs = [engine.contest(*minds, deck[None], seeded(trial), True)[1][0] for deck in decks]
        if len(apart := np.flatnonzero(logs[0][:, -1] != logs[1][:, -1])):
            found["player" if logs[0][apart[0], 0] == seat else "opponent", logs[0][apart[0], 1]] += 1
    return found


def test_the_player_cannot_see_hidden_cards(shipped):
    theirs = first_differences(shipped, range(10, 20))
    assert {who for who, _ in theirs} == {"opponent"}
    # Its own next cards matter, but only once it has drawn them: which also shows that this test can tell.
    assert set(first_differences(shipped, range(5, 10))) == {("player", rules.CLOSING)}


def test_a_situation_holds_no_hidden_cards():
    deals = Deal(deck=DECK), Deal(deck=DECK[:31] + " 2c 2d 2h 5c 5d 6d 6h 6s Tc Td")
    for deal, thrown in zip(deals, ["Qc Jh", "5c 5d"], strict=True):
        for action in ["bet", "call", "discard 7c 4h 2s", f"discard {thrown}"]:
            deal.act(action)
    expected = {"cards": ("As", "Ah", "Ad", "9d", "9c"), "history": ("bet", "call", "draw 3", "draw 2")}
    assert vars(deals[0].situation) == vars(deals[1].situation) == expected


@pytest.mark.parametrize(("style", "games"), [("tight", 80_000), ("loose", 300_000), ("bluffing", 80_000)])
def test_the_learner_wins_and_wins_more_by_watching(style, games):
    seeing, blind = (
        poker.match(Player(style, watchful, seed=3).train(games), style, 40_000, seed=4)
        for watchful in (True, False)
    )
    assert seeing.interval[0] > 0.3
    assert Match(seeing.results - blind.results).interval[0] > 0.03


def test_only_a_watchful_player_tells_histories_apart():
    stories = "bet call draw 3 stand bet raise", "check bet raise call draw 3 draw 3 check bet"
    for watchful in (True, False):
        player = Player("tight", watchful, seed=0).train(2_000)
        one, other = (player.policy(Situation("As Ad 7c 4h 2s", story)) for story in stories)
        assert (one != other) == watchful


@pytest.mark.parametrize("style", STYLES)
def test_the_shipped_player_beats_each_script_and_each_script_the_baselines(shipped, style):
    assert poker.match(shipped, style, 80_000, seed=5).interval[0] > 0
    for baseline in ("calling", "random"):
        assert poker.match(style, baseline, 20_000, seed=5).interval[0] > 0


def test_the_scripts_earn_their_names():
    tight, loose, bluffing = (poker.habits(style, "loose", 20_000, seed=0) for style in STYLES)
    folds, bluffs = "before the draw, folds to a bet", "after the draw, bets with no pair"
    assert tight[folds] > loose[folds] + 0.3
    assert (tight[bluffs], bluffing[bluffs]) == pytest.approx((0.03, 0.55), abs=0.04)


def test_duplicate_deals_cancel_the_cards():
    def calling(situation):
        return next(action for action in ("check", "call", "stand") if action in situation.actions)

    for side in ("calling", calling):
        results = poker.match(side, side, 100, seed=0).results
        assert results.shape == (50, 2) and results.any() and not results.sum(axis=1).any()
    assert poker.match(calling, "wild", 3, seed=0).games == 4


def test_training_resumes_exactly(tmp_path):
    whole, part = Player(seed=1).train(2_048), Player(seed=1).train(1_024, checkpoint=tmp_path / "p.fsz")
    for other in (Player.load(tmp_path / "p.fsz"), copy.deepcopy(part)):
        assert np.array_equal(other.train(1_024).mind().weights, whole.mind().weights)
    assert Player(tmp_path / "p.fsz").train(10).games == 10


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: poker.rank("As As 2c 3c 4c"), "As is there twice"),
        (lambda: poker.rank("As 1x 2c 3c 4c"), "'1x' is not a card"),
        (lambda: poker.rank("A♠ 10d"), "5 cards, not 2"),
        (lambda: Situation(PACK[:5], "check call"), "Move 2 .* check, bet"),
        (lambda: Situation(PACK[:5], "bet fold"), "over"),
        (lambda: Player("tihgt"), "Did you mean 'tight'"),
        (lambda: poker.match("tight", 3), "A side must be"),
        (lambda: poker.match(lambda _: "shove", "tight"), "not 'shove'"),
        (lambda: Scripted("tight").policy("As Ad"), "Give a Situation"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(fs.ModelError, match=message):
        mistake()


def command(capsys, line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    out, err = capsys.readouterr()
    assert stop.value.code == 0, err
    return out


def test_train_and_match_commands(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command(capsys, "train poker --games 500 --seed 0 --with opponent=loose --with watchful=no --out p.fsz")
    assert (Player.load("p.fsz").opponent, Player.load("p.fsz").watchful) == ("loose", False)
    assert "Chips a game" in command(capsys, "match poker --player p.fsz --opponent tight --games 200")


def test_a_mistyped_move_asks_again(capsys, monkeypatch):
    typed = ["", "fold", "hint", "B", "", "9", "4 4", "zz", "discard", "hint", "4, 5", "check", "q"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    out = command(capsys, "play poker --opponent calling --seed 0")
    assert [out.count(text) for text in ("Choose one of", "Name the cards", "twice", "would")] == [2, 4, 1, 2]
    before, after = out.split("The computer shows")
    assert "after 1 hand." in after and "Hand 2: you act second" in after
    assert not any(card in before for card in after.split()[:5])


def test_a_copy_of_a_deal_goes_its_own_way():
    copy.copy(deal := Deal(0)).act("bet")
    deal.act("check")
    assert deal.situation.actions == ("check", "bet")


def test_text_is_not_taken_for_a_switch_nor_another_games_player_for_a_side():
    with pytest.raises(fs.ModelError, match="watchful must be True or False"):
        Player(watchful="false")
    with pytest.raises(fs.ModelError, match="a Player of this game"):
        poker.match(fs.games.checkers.Player(), "tight", 2)
