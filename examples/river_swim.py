"""On RiverSwim, regret flattens for learners that explore by their doubt, and grows linearly for epsilon-greedy."""

import farsighted as fs

river, marks = fs.domains.RiverSwim(), (1_000, 5_000, 10_000, 20_000)
agents = {
    "posterior sampling": fs.agents.PosteriorSampling(),
    "optimistic": fs.agents.Optimistic(),
    "epsilon-greedy": fs.agents.QLearning(epsilon=0.1),
}
print(f"{'regret after':20}", *(f"{mark:7,}" for mark in marks))
for name, agent in agents.items():
    run = fs.learn(river, agent, steps=marks[-1], seed=0, compile=False)
    regret = dict(run.curve.select("steps", "regret").rows())
    print(f"{name:20}", *(f"{regret[mark]:7,.0f}" for mark in marks))
