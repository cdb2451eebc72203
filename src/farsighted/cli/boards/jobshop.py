"""What `farsighted train jobshop` trains."""

from farsighted.operations.jobshop import Scheduler

Learner = Scheduler
