"""Gittins indices, and what exploring costs over a lifetime of 20 pulls. Nothing here is simulated."""

import farsighted as fs

print("Gittins indices at discount 0.9, by wins + 1 (across) and losses + 1 (down):")
for beta in range(1, 6):
    print(*(f"{index:.4f}" for index in fs.gittins_index(range(1, 6), beta, 0.9)))

bandit = fs.domains.Bandit(arms=2, pulls=20)
model, most = fs.from_problem(bandit), bandit.clairvoyant()
rules = {
    "Bayes-optimal": fs.solve(model).policy,
    "Gittins index": bandit.gittins(),
    "epsilon-greedy": bandit.epsilon_greedy(0.1),
    "Thompson sampling": bandit.thompson(),
    "UCB1": bandit.ucb(),
}
print(f"\nKnowing the chances would win {most:.4f} times. The regret of having to learn them:")
for name, rule in rules.items():
    print(f"{most - fs.evaluate(model, rule).value:.4f}  {name}")
