"""Job shops: dispatch rules, a learned dispatcher, and a search that repairs schedules. `fs.schedule` runs them."""

from farsighted.operations.jobshop.feasibility import check
from farsighted.operations.jobshop.reading import read
from farsighted.operations.jobshop.rules import RULES
from farsighted.operations.jobshop.scheduler import Scheduler
from farsighted.operations.jobshop.shop import Shop

__all__ = ["RULES", "Scheduler", "Shop", "check", "read"]
