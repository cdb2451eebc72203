"""Which learner does best on the gridworld after 5,000 steps, and at which step size?"""

import farsighted as fs

if __name__ == "__main__":
    agents = [fs.agents.QLearning(), fs.agents.Sarsa(), fs.agents.CertaintyEquivalence()]
    result = fs.compare(fs.domains.Gridworld(), agents, grid={"step_size": [0.1, 0.5]}, seeds=10, steps=5_000)
    print(result.headline)
    print(f"The optimal value is {result.optimum.value:.2f}. Each agent falls short of it by:")
    for name, mean, low, high in result.to_frame().select("agent", "mean", "low", "high").sort("mean").rows():
        print(f"  {name:26} {mean:5.2f}  (95% interval {low:.2f} to {high:.2f})")
