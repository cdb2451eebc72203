"""The pole balancer of Barto, Sutton and Anderson (1983). It writes pole.gif and pole.png."""

import farsighted as fs

run = fs.learn(fs.domains.Pole(), fs.agents.AdaptiveCritic(), episodes=100, episode_steps=10_000, seed=1)
lengths = run.episodes["steps"]
print(f"The first trial lasted {lengths[0]} steps, and the longest {lengths.max():,}.")

movie = fs.animate(run, steps=250)
movie.save("pole.gif")
print(f"pole.gif shows {len(movie.actions)} steps, and the pole {'falls' if movie.fell else 'stays up'}.")

fs.plot(run, x="angle", y="spin", show=["episodes", "policy"]).savefig("pole.png")
print("pole.png shows how the trials grew longer, and which way it pushes.")
