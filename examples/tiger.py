"""A tiger is behind one of two doors. Listening costs a little, and is right 85% of the time."""

import farsighted as fs

OTHER = {"left": "right", "right": "left"}


class Tiger(fs.Problem):
    hearing: float = 0.85
    discount = 0.95

    def start(self, rng):
        return rng.choice(["left", "right"])

    def actions(self, s):
        return ["listen", "open-left", "open-right"]

    def step(self, s, action, rng):
        if action == "listen":
            return s, -1
        return self.start(rng), -100 if action == f"open-{s}" else 10

    def observe(self, action, s, rng):
        if action != "listen":
            return "nothing"
        return s if rng.bernoulli(self.hearing) else OTHER[s]


if __name__ == "__main__":
    best = fs.solve(Tiger())
    print(best)
    print(f"With the tiger in view it would be {fs.solve(best.model.mdp).value:.0f}.")
    for node, (action, following) in best.policy.to_dict().items():
        print(node, action, following)

    agent = best.policy.begin()
    for sound in ["left", "right", "left", "left"]:
        agent.observe(sound)
        chance = agent.belief[best.model.states.index("left")]
        print(f"Heard {sound}: the tiger is on the left with probability {chance:.3f}, so {agent.action}.")
    print(fs.evaluate(Tiger(), best.policy, episodes=2000))
