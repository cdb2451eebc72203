"""Write pump_log.csv, a made-up maintenance log, and find a better policy from it.

The log is drawn from the model in pumps.csv, so the recommendation can be checked against the truth.
"""

import csv
import datetime
import random
from pathlib import Path

import farsighted as fs

TABLE = Path(__file__).with_name("pumps.csv")


def outcomes():
    found = {}
    with TABLE.open() as lines:
        for row in csv.DictReader(lines):
            found.setdefault(row["state"], {}).setdefault(row["action"], []).append(row)
    return found


def practice(actions):
    """Mostly the first action, which is to run the pump as long as it runs."""
    return {action: 0.25 / len(actions) + 0.75 * (i == 0) for i, action in enumerate(actions)}


def write(path, pumps=120, weeks=52):
    rng, model = random.Random(0), outcomes()
    with open(path, "w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["pump", "date", "condition", "decision", "cost"])
        for pump in range(1, pumps + 1):
            state = "good"
            for week in range(weeks):
                chances = practice(model[state])
                [action] = rng.choices(list(chances), list(chances.values()))
                [row] = rng.choices(
                    model[state][action], [float(row["probability"]) for row in model[state][action]]
                )
                log.writerow(
                    [
                        f"P{pump}",
                        datetime.date(2025, 1, 6) + datetime.timedelta(weeks=week),
                        state,
                        action,
                        row["cost"],
                    ]
                )
                state = row["next_state"]


if __name__ == "__main__":
    write("pump_log.csv")
    better = fs.fit("pump_log.csv", state="condition", action="decision", unit="pump").improve(average=True)
    print(better)
    print(better.to_frame())
    truth, habit = fs.load(TABLE), {state: practice(actions) for state, actions in outcomes().items()}
    costs = [fs.evaluate(truth, policy, average=True).value for policy in (habit, better.policy)]
    print(f"It really saves {costs[0] - costs[1]:.0f} a week.")
