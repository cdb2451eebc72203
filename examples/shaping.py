"""Reward what you want done, not how to do it. All values here are exact.

A robot earns 10 for carrying a parcel from cell 0 to cell 6. It may drop the parcel on the way, and then must begin
again. To help it along, we pay for the subgoal of picking the parcel up.
"""

import farsighted as fs

END, DISCOUNT, BONUS = 6, 0.95, 2.0
EMPTY = -1  # any other state is the cell that the parcel has been carried to


def potential(state):
    """What holding the parcel is guessed to be worth. It must be 0 where an episode ends."""
    return 0.0 if state in (EMPTY, END) else BONUS


class Courier(fs.Problem):
    extra: str = "none"
    discount = DISCOUNT

    def start(self, rng):
        return EMPTY

    def terminal(self, state):
        return state == END

    def actions(self, state):
        return ["pick up"] if state == EMPTY else ["carry", "drop"]

    def step(self, state, action, rng):
        after = EMPTY if action == "drop" else state + 1
        reward = 10.0 if after == END else 0.0
        if self.extra == "subgoal" and action == "pick up":
            reward += BONUS
        if self.extra == "potential":  # the same bonus, but taken back when the parcel is put down
            reward += DISCOUNT * potential(after) - potential(state)
        return after, reward


if __name__ == "__main__":
    solutions = {extra: fs.solve(Courier(extra=extra)) for extra in ("none", "subgoal", "potential")}
    print(f"{'extra reward':<14}{'with the parcel':<17}{'own value':>10}{'real value':>12}")
    for extra, solution in solutions.items():
        real = fs.evaluate(Courier(), solution.policy).value
        print(f"{extra:<14}{solution.policy(0):<17}{solution.value:>10.3f}{real:>12.3f}")
    print(f"\n{'state':>5}{'value':>9}{'shaped':>9}{'difference':>12}{'potential':>11}")
    for state in range(EMPTY, END):
        plain, shaped = (solutions[extra].value_of(state) for extra in ("none", "potential"))
        print(f"{state:>5}{plain:>9.3f}{shaped:>9.3f}{abs(plain - shaped):>12.3f}{potential(state):>11.3f}")
