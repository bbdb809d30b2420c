"""What a study is: arms, each trained once per seed, and a way to show their reports."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from matplotlib.figure import Figure
from pydantic import Field, NonNegativeInt, PositiveInt

from hub_card.evaluation.tables import Table

from ..recipe import Recipe
from ..settings import StrictModel

# For each arm, the training report of each seed.
Reports = dict[str, list[dict[str, Any]]]


class Plan(StrictModel):
    """See docs/studies.md for each field."""

    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]
    steps: PositiveInt
    batch_size: PositiveInt
    test_count: PositiveInt
    max_digits: PositiveInt = 3
    dtype: Literal["float32", "bfloat16"] = "float32"


class Study(ABC):
    plan_class: ClassVar[type[Plan]]
    recipe_class: ClassVar[type[Recipe]]

    def __init__(self, plan: Any, data: Path) -> None:
        self.plan, self.data = plan, data

    def prepare(self, folder: Path) -> None:  # noqa: B027
        """Write what all runs share. Once that is complete, `folder` becomes `self.data`."""

    @abstractmethod
    def arms(self) -> dict[str, dict[str, Any]]:
        """Each arm's name, and its `Settings` other than those of `Plan`."""

    @abstractmethod
    def table(self, reports: Reports) -> Table: ...

    @abstractmethod
    def draw(self, figure: Figure, reports: Reports) -> None: ...


def spread(values: Iterable[float], spelling: str) -> str:
    """The mean over the seeds, and its sample standard deviation."""
    values = list(values)
    mean = format(statistics.mean(values), spelling)
    return f"{mean} ± {statistics.stdev(values):{spelling}}" if len(values) > 1 else mean


def draw_curves(figure: Figure, reports: Reports, titles: dict[str, str]) -> None:
    """One panel for each figure of the curves: a thin line for each seed, and a thick one for their mean."""
    for axes, (name, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        for index, (arm, runs) in enumerate(reports.items()):
            steps = [point["step"] for point in runs[0]["curve"]]
            curves = [[point[name] for point in run["curve"]] for run in runs]
            for curve in curves:
                axes.plot(steps, curve, color=f"C{index}", linewidth=0.6, alpha=0.4)
            axes.plot(steps, list(map(statistics.mean, zip(*curves, strict=True))), color=f"C{index}", label=arm)
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
