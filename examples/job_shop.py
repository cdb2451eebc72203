"""Schedule a random job shop by rules, by the learned dispatcher and by search, and chart the best."""

import farsighted as fs

shop = fs.operations.jobshop.Shop.random(jobs=15, machines=10, seed=1)
for method in (*fs.operations.jobshop.RULES, "dispatch"):
    print(f"{method:10}{fs.schedule(shop, method=method).makespan:,}")

plan = fs.schedule(shop, iterations=100_000)
print(f"{'search':10}{plan.makespan:,}")
print(plan.headline)
fs.plot(plan).savefig("gantt.png")
