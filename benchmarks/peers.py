"""How to drive the other solvers. Each has the same four parts.

`methods(model)` lists the settings worth trying, the likeliest first; `load(model, method)` and
`solve(loaded, model, method, tolerance)` are timed; `values(answer, model)` is not.
"""

import gc
from fractions import Fraction
from itertools import pairwise

import numpy as np
import scipy.sparse as sp


def _pairs(model):
    """The allowed rows of P, their rewards, and where each state's rows begin and end."""
    P, R, allowed, _ = model
    if allowed is None:
        return P, R.ravel(), np.arange(0, R.size + 1, R.shape[1])
    return P[allowed.ravel()], R[allowed], np.append(0, allowed.sum(axis=1).cumsum())


def _discount(model):
    return model.objective.get("discount", 1.0)


class QuantEcon:
    module = "quantecon"

    def methods(self, model):
        if _discount(model) == 1:
            return []
        methods = ["mpi k=100", "pi", "mpi k=20", "mpi k=5", "mpi k=500", "vi"]
        if model.allowed is None and model.P.nnz > 0.1 * np.prod(model.P.shape):
            self._dense = model.P.toarray().reshape(*model.R.shape, -1)  # handed over ready, so not timed
            methods += [f"{method} dense" for method in methods[:4]]
        return methods

    def load(self, model, method):
        from quantecon.markov import DiscreteDP

        if "dense" in method:
            return DiscreteDP(model.R, self._dense, _discount(model))
        P, rewards, _ = _pairs(model)
        allowed = np.ones(model.R.shape, bool) if model.allowed is None else model.allowed
        return DiscreteDP(rewards, P, _discount(model), *map(np.ascontiguousarray, allowed.nonzero()))

    def solve(self, loaded, model, method, tolerance):
        name, *options = method.split()
        k = int(options[0].removeprefix("k=")) if name == "mpi" else 0
        return loaded.solve(name, epsilon=tolerance, max_iter=10**7, k=k).v

    def values(self, answer, model):
        return answer


class Mdpsolver:
    module = "mdpsolver"

    def methods(self, model):
        methods = ["mpi parallel", "vi parallel", "pi parallel", "mpi", "vi"]
        if model.objective.get("average"):
            return methods
        return [*methods, "mpi gs", "vi gs"] if _discount(model) < 1 else []

    def load(self, model, method):
        import mdpsolver

        def split(items, bounds):
            return [items[begin:end] for begin, end in pairwise(bounds)]

        gc.disable()  # collecting would double the time taken to build these lists
        P, rewards, first = _pairs(model)
        first, offsets = first.tolist(), P.indptr.tolist()
        loaded = mdpsolver.model()
        loaded.mdp(
            discount=model.objective.get("discount", 0.99),  # ignored for average reward
            rewards=split(rewards.tolist(), first),
            tranMatProbs=split(split(P.data.tolist(), offsets), first),
            tranMatColumns=split(split(P.indices.tolist(), offsets), first),
        )
        gc.enable()
        return loaded

    def solve(self, loaded, model, method, tolerance):
        loaded.solve(
            algorithm=method.split()[0],
            tolerance=tolerance,
            update="gs" if "gs" in method else "standard",
            criterion="average" if model.objective.get("average") else "discounted",
            parallel="parallel" in method,
        )
        return loaded

    def values(self, answer, model):
        values = np.array(answer.getValueVector())
        if not model.objective.get("average"):
            return values
        P, rewards, first = _pairs(model)  # it gives relative values, from which one backup finds the gain
        gains = np.maximum.reduceat(rewards + P @ values, first[:-1]) - values
        return np.full(len(values), (gains.min() + gains.max()) / 2)


class Storm:
    """Storm wants rewards of one sign. Except in "discounted", a discount becomes a chance of ending."""

    module = "stormpy"

    def methods(self, model):
        if model.objective.get("average"):
            return ["long-run average", "long-run average sound"]
        methods = ["policy iteration", "value iteration", "topological", "optimistic value iteration sound"]
        return [*methods, "sound value iteration sound"] + ["discounted"] * (_discount(model) < 1)

    def _signs(self, model):
        """Storm is given sign * R + shift."""
        return (-1, 0.0) if model.R.max() <= 0 else (1, max(0.0, -model.R.min()))

    def load(self, model, method):
        import stormpy

        P, rewards, first = _pairs(model)
        sign, shift = self._signs(model)
        rewards, discount, size = sign * rewards + shift, _discount(model), P.shape[1]
        if discount < 1 and method != "discounted":
            ends, offsets = P.indptr[1:], P.indptr + np.arange(len(P.indptr))
            data = np.append(np.insert(discount * P.data, ends, 1 - discount), 1.0)
            columns = np.append(np.insert(P.indices, ends, size), size)
            P = sp.csr_matrix((data, columns, np.append(offsets, len(data))))
            rewards, first, size = np.append(rewards, 0.0), np.append(first, first[-1] + 1), size + 1
        builder = stormpy.datastructures.SparseMatrixBuilder[float](*P.shape, P.nnz, True, True, size)
        builder.add_next_values(*(a.tolist() for a in (P.tocoo().row, P.indices, P.data, first[:-1])))
        labels = stormpy.models.StateLabeling(size)
        for label, state in (("init", 0), ("end", size - 1)):
            labels.add_label(label)
            labels.add_label_to_state(label, state)
        paid = stormpy.models.SparseRewardModel[float](optional_state_action_reward_vector=rewards.tolist())
        parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, {"reward": paid})
        return stormpy.models.SparseMdp[float](parts)

    def solve(self, loaded, model, method, tolerance):
        import stormpy

        sound, name, discount = method.endswith(" sound"), method.removesuffix(" sound"), _discount(model)
        environment = stormpy.environments.sound() if sound else stormpy.Environment()
        solver = environment.solver().min_max
        solver = solver() if callable(solver) else solver
        if known := stormpy.environments.MinMaxMethod.__members__.get(name.upper().replace(" ", "_")):
            solver.method = known
        if discount < 1 and not sound and name != "discounted":
            tolerance *= 1 - discount  # these methods stop on the last change, not on the error
        solver.relative_termination_criterion = False
        solver.precision = stormpy.Rational(str(Fraction(1, round(1 / tolerance))))
        query = {"long-run average": "LRA", "discounted": f"Cdiscount={discount}"}.get(name, 'F "end"')
        query = stormpy.parse_property(f"R{'max' if self._signs(model)[0] > 0 else 'min'}=? [{query}]")
        return stormpy.model_checking(loaded, query, environment=environment)

    def values(self, answer, model):
        sign, shift = self._signs(model)
        values = np.array(answer.get_finite_value_vector())[: len(model.R)]
        return sign * (values - (shift / (1 - _discount(model)) if _discount(model) < 1 else shift))


PEERS = {"QuantEcon": QuantEcon(), "mdpsolver": Mdpsolver(), "Storm": Storm()}
