"""The loops in which a learner meets a model, a problem or an environment."""
