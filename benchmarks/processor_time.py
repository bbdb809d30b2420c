"""Time limits in processor time, so that a busy machine gives each system the same amount of work."""

import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import eml_trees as T
from eml_trees.arrays import Array


def discover(X: Array, y: Array, seconds: float) -> T.Node:
    with mock.patch.object(time, "perf_counter", time.process_time):
        return T.discover(X, y, seconds)


def operon(
    X: Array, y: Array, seconds: float, is_done: Callable[[Any, Any], bool] = lambda *_: False, **options: Any
) -> Any:
    """Operon's fitted regressor. It finishes the generation in which its time runs out.

    `is_done` gets the regressor and the best tree after each generation, and its own time is not counted.
    """
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    evaluators, deadline = [], time.process_time() + seconds

    class Regressor(SymbolicRegressor):
        def _init_generator(self, name: str, evaluator: Any, *arguments: Any) -> Any:
            evaluators.append(evaluator)
            return super()._init_generator(name, evaluator, *arguments)

    def checked(algorithm: type) -> type:
        class Checked(algorithm):
            def Run(self, rng: Any, _: None, *arguments: Any) -> None:
                super().Run(rng, self.check, *arguments)

            def check(self) -> None:
                nonlocal deadline
                now = time.process_time()
                if is_done(regressor, self.BestModel.Genotype) or now > deadline:
                    evaluators[0].Budget = 0
                deadline += time.process_time() - now

        return Checked

    limits = {"generations": 10**6, "max_evaluations": 10**12, "max_length": 30}
    regressor = Regressor(optimizer_iterations=10, random_state=0, **limits, **options)
    names = "GeneticProgrammingAlgorithm", "NSGA2Algorithm"
    with mock.patch.multiple(pyoperon, **{name: checked(getattr(pyoperon, name)) for name in names}):
        return regressor.fit(X, y)
