"""The recycling robot of Barto and Sutton (1997)."""

from farsighted._core.errors import ModelError
from farsighted.model.mdp import MDP


class RecyclingRobot(MDP):
    """Collect cans on a battery that is high (as at the start) or low, at discount 0.9.

    A search leaves the battery as it was with probability `stay_high` or `stay_low`. Otherwise a high
    battery becomes low, and a low one runs flat: the robot is rescued and recharged.
    """

    def __init__(
        self,
        *,
        stay_high: float = 0.8,
        stay_low: float = 0.4,
        search_reward: float = 2.0,
        wait_reward: float = 1.0,
        rescue_reward: float = -3.0,
    ) -> None:
        for name, chance in (("stay_high", stay_high), ("stay_low", stay_low)):
            if not 0 <= chance <= 1:
                raise ModelError(f"{name} must be a probability, from 0 to 1, not {chance!r}.")
        super().__init__(
            P=[
                [[stay_high, 1 - stay_high], [1, 0], [0, 0]],
                [[1 - stay_low, stay_low], [0, 1], [1, 0]],
            ],
            R=[
                [[search_reward, search_reward], [wait_reward, 0], [0, 0]],
                [[rescue_reward, search_reward], [0, wait_reward], [0, 0]],
            ],
            allowed=[[True, True, False], [True, True, True]],
            states=["high", "low"],
            actions=["search", "wait", "recharge"],
            start="high",
            discount=0.9,
        )
