"""Run a study to its end, or resume it, and write its results."""

import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("studies need matplotlib: pip install 'arb-lm[studies]'") from error

from hub_card.evaluation.tables import Table
from hub_card.files import RESULTS_NAME, holds_files, read_json, read_training_report, write_json

from ..loop import processes, run_recipe
from ..settings import Settings, assigned
from .interface import InterfaceStudy
from .joint import JointStudy
from .staged import StagedStudy
from .study import Reports, Study

STUDIES: dict[str, type[Study]] = {"interface": InterfaceStudy, "joint": JointStudy, "staged": StagedStudy}
FORMAT_VERSION = 1
PLAN_NAME, PLOT_NAME = "plan.json", "plot.png"


def run_study(
    name: str, size: str, folder: Path, assignments: Sequence[str] = (), device: str | None = None, **overrides: Any
) -> Table | None:
    """Train each run that `folder` does not hold yet. The main process gets the table."""
    values = yaml.safe_load(Path(__file__).with_name("sizes.yaml").read_bytes())[name][size]
    values = assigned(values, assignments, overrides)
    study = STUDIES[name](STUDIES[name].plan_class.parse(values, f"The plan of {name}"), folder / "data")
    shared = study.plan.model_dump(include={"steps", "batch_size", "dtype"})
    # Seeds are left out, so that a finished study can get more of them.
    identity = {"format_version": FORMAT_VERSION, "study": name, **study.plan.model_dump(exclude={"seeds"})}
    with processes(device) as state:
        with state.main_process_first():
            _prepare(study, folder, identity)
        reports: Reports = {arm: [] for arm in study.arms()}
        for seed in dict.fromkeys(study.plan.seeds):
            for arm, own in study.arms().items():
                run = folder / re.sub(r"\W+", "-", f"{arm} seed {seed}".lower())
                if not read_training_report(run):
                    state.print(f"{arm}, seed {seed}", file=sys.stderr)
                    place = {"recipe": name, "seed": seed, "device": device, "output_dir": run}
                    run_recipe(study.recipe_class, Settings.parse(shared | own | place, f"The arm {arm!r}"))
                    state.wait_for_everyone()
                reports[arm].append(read_training_report(run))
        if not state.is_main_process:
            return None
    table = study.table(reports)
    write_json(folder / RESULTS_NAME, {**identity, "tables": [table.to_json()], "runs": reports})
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    study.draw(figure, reports)
    figure.savefig(folder / PLOT_NAME, dpi=100)
    return table


def _prepare(study: Study, folder: Path, identity: dict[str, Any]) -> None:
    path = folder / PLAN_NAME
    if not path.exists() and holds_files(folder):
        raise ValueError(f"{folder} is not empty and holds no study. Choose another --output-dir.")
    if study.data.exists():
        saved = read_json(path, FORMAT_VERSION)
        if changed := sorted(name for name in identity if saved.get(name) != identity[name]):
            raise ValueError(f"{folder} holds a study with another {', '.join(changed)}. Choose another --output-dir.")
        return
    write_json(path, identity)
    unfinished = study.data.with_suffix(".tmp")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    study.prepare(unfinished)
    unfinished.rename(study.data)
