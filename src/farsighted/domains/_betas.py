"""Which of several chances, each with a Beta belief, is the largest."""

import functools
import math

import numpy as np

from farsighted._core.arrays import Floats


class Betas:
    """Integrals over a chance, by the tanh-sinh rule, for beliefs whose parameters sum to at most `weight`."""

    def __init__(self, weight: float) -> None:
        step = 0.25 / math.sqrt(weight + 30)
        t = step * np.arange(-math.ceil(6 / step), math.ceil(6 / step) + 1)
        odds = math.pi * np.sinh(t)
        self._log_p, self._log_q = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
        self._width = step * math.pi * np.cosh(t)
        self._curves = functools.lru_cache(10_000_000 // len(t))(self._curves_of)

    def _curves_of(self, alpha: float, beta: float) -> tuple[Floats, Floats]:
        """The mass at each node, and the distribution function there."""
        from scipy.special import betainc, betaln

        mass = self._width * np.exp(alpha * self._log_p + beta * self._log_q - betaln(alpha, beta))
        p, q = np.exp(self._log_p), np.exp(self._log_q)
        return mass, np.where(p < 0.5, betainc(alpha, beta, p), 1 - betainc(beta, alpha, q))

    def _leading(self, beliefs: list[tuple[float, float]]) -> list[Floats]:
        """For each belief, the mass at each node with all the others below it."""
        curves = [self._curves(*belief) for belief in beliefs]
        return [
            functools.reduce(np.multiply, (below for j, (_, below) in enumerate(curves) if j != i), mass)
            for i, (mass, _) in enumerate(curves)
        ]

    def chances_of_leading(self, beliefs: list[tuple[float, float]]) -> list[float]:
        return [float(mass.sum()) for mass in self._leading(beliefs)]

    def mean_of_largest(self, beliefs: list[tuple[float, float]]) -> float:
        return float(sum(mass @ np.exp(self._log_p) for mass in self._leading(beliefs)))
