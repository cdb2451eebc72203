"""Figures 5 and 6 of Barto and Sutton (1997): random and optimal values, and the best moves."""

import farsighted as fs

ARROWS = {"north": "^", "east": ">", "south": "v", "west": "<"}


def show(title, cell):
    print(title)
    for row in range(5):
        print("".join(f"{cell((row, column)):>6}" for column in range(5)))
    print()


grid = fs.domains.Gridworld()
wander = fs.evaluate(grid, "uniform")
best = fs.solve(grid)

show("Values of moving at random", lambda state: f"{wander.value_of(state):.1f}")
show("Optimal values", lambda state: f"{best.value_of(state):.1f}")
show("Optimal moves", lambda state: "".join(ARROWS[move] for move in best.best_actions(state)))
