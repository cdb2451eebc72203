"""From a table of optimal orders to a rule that fits on a card, and the price of departing from it."""

import farsighted as fs

solution = fs.solve(fs.domains.LostSales(lead_time=2, penalty=9))

print(fs.explain(solution, {"on_hand": lambda stock: stock[0], "due": lambda stock: stock[1]}))


def base_stock(stock, level):
    return max(level - sum(stock), 0)


print("\nThe textbook rule, tuned:")
print(fs.tune(solution, base_stock, level=range(21)))

print("\nA manager's hunch:")
print(fs.override(solution, (6, 5), 8))
