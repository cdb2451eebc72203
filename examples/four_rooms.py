"""Options that lead to the doors carry value across a room in one sweep, and a learner across it in one choice."""

import farsighted as fs

rooms = fs.domains.FourRooms()
model, best = fs.with_options(rooms), fs.solve(rooms)

print("sweeps   share of the optimum at the start: flat, and with options")
for sweeps in (2, 5, 10, 20, 40):
    flat, planned = (fs.solve(each, horizon=sweeps).value / best.value for each in (model.flat, model))
    print(f"{sweeps:6}   {flat:6.1%}  {planned:6.1%}")

way = model.option_model("north-west room to north door", (1, 1))
print(f"\nFrom the corner to the north door takes {way.duration:.1f} steps on average.\n")

for agent in fs.agents.QLearning(epsilon=0.3), fs.agents.SmdpQLearning(epsilon=0.3, given=True):
    gap = fs.learn(rooms, agent, steps=3000, seed=0).gap()
    print(f"After 3,000 steps, {type(agent).__name__} loses {gap / best.value:.1%}.")
