"""Ready-made problems. Each is an ordinary `fs.Problem`, with a default objective."""

from farsighted.domains.access_control import AccessControl
from farsighted.domains.bandit import Bandit
from farsighted.domains.breakfast import Breakfast
from farsighted.domains.car_rental import CarRental
from farsighted.domains.controlled_queue import ControlledQueue
from farsighted.domains.crawler import Crawler
from farsighted.domains.four_rooms import FourRooms
from farsighted.domains.gridworld import Gridworld
from farsighted.domains.lost_sales import LostSales
from farsighted.domains.maze import Maze
from farsighted.domains.mountain_car import MountainCar
from farsighted.domains.pocket_cube import PocketCube
from farsighted.domains.pole import Pole
from farsighted.domains.racetrack import Racetrack
from farsighted.domains.recycling_robot import RecyclingRobot
from farsighted.domains.refinery import Refinery
from farsighted.domains.river_swim import RiverSwim

__all__ = [
    "AccessControl",
    "Bandit",
    "Breakfast",
    "CarRental",
    "ControlledQueue",
    "Crawler",
    "FourRooms",
    "Gridworld",
    "LostSales",
    "Maze",
    "MountainCar",
    "PocketCube",
    "Pole",
    "Racetrack",
    "RecyclingRobot",
    "Refinery",
    "RiverSwim",
]
