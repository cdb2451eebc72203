"""One side of `generalising.py race`: learn CartPole-v1 in this process until the policy averages 475.

    python first_to_475.py farsighted|ppo SEED STARTED

STARTED is the time at which the process was launched. The clock is stopped while the policy is scored.
"""

import sys
import time

EVERY, MOST = 2_048, 200_000  # steps


def reaches_475(policy):
    """Over 100 fresh episodes; it gives up as soon as that is out of reach."""
    import gymnasium

    env, lost = gymnasium.make("CartPole-v1"), 0
    for episode in range(100):
        observation, over = env.reset(seed=10_000 + episode)[0], False
        lost += 500
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            lost, over = lost - reward, terminated or truncated
        if lost > 2_500:
            return False
    return True


def farsighted(seed, done):
    import gymnasium

    import farsighted as fs

    env, run = gymnasium.make("CartPole-v1"), None
    while run is None or not done(run.steps, run.policy):
        run = fs.learn(env, discount=0.99, steps=EVERY, seed=seed, resume=run)


def ppo(seed, done):
    """The settings are those of RL Zoo, whose schedules fall to 0 over 100,000 steps."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_vec_env

    class Check(BaseCallback):
        stop = False

        def _on_rollout_start(self):
            if self.num_timesteps and self.num_timesteps % EVERY == 0:
                self.stop = done(
                    self.num_timesteps, lambda seen: int(model.predict(seen, deterministic=True)[0])
                )

        def _on_step(self):
            return not self.stop

    torch.set_num_threads(1)  # which is quicker for so small a network
    model = PPO(
        "MlpPolicy", make_vec_env("CartPole-v1", 8, seed=seed), n_steps=32, batch_size=256, n_epochs=20, gamma=0.98,
        gae_lambda=0.8, ent_coef=0.0, learning_rate=lambda left: 1e-3 * left, clip_range=lambda left: 0.2 * left,
        seed=seed, device="cpu",
    )  # fmt: skip
    model.learn(100_000, Check())


def main(side, seed, started):
    started = float(started)

    def done(steps, policy):
        nonlocal started
        now = time.time()
        if reaches_475(policy):
            print(now - started, steps)
            return True
        started += time.time() - now
        return steps >= MOST

    {"farsighted": farsighted, "ppo": ppo}[side](int(seed), done)


if __name__ == "__main__":
    main(*sys.argv[1:])
