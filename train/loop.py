"""The training loop: one code path for every recipe, device and number of processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import set_seed
from tqdm.auto import tqdm

from hub_card.devices import choose_device
from hub_card.files import RESULTS_NAME, write_training_report

from .checkpoint import Checkpoint, check_folder, check_stages
from .recipe import Recipe
from .settings import Settings

# Each recipe's module and class.
RECIPES = {"interface": (".interface", "InterfaceRecipe"), "solver": (".solver.recipe", "SolverRecipe")}


@contextmanager
def processes(device: str | None) -> Iterator[PartialState]:
    """Joins the processes of `accelerate launch`, if any, for one run or several."""
    state = PartialState(cpu=choose_device(device) == "cpu")
    yield state
    state.destroy_process_group()


def train(settings: Settings | Sequence[Settings], restart: bool = False) -> dict[str, Any] | None:
    """Train a run or its stages, or resume from their checkpoints. The main process gets the last one's report."""
    stages = [settings] if isinstance(settings, Settings) else settings
    for stage in stages:
        if stage.recipe not in RECIPES:
            raise ValueError(f"recipe must be one of {', '.join(RECIPES)}, not {stage.recipe!r}.")
    check_stages(stages, restart)
    with processes(stages[0].device) as state:
        for stage in stages:
            state.wait_for_everyone()  # a stage starts from the files of the one before
            module, class_name = RECIPES[stage.recipe]
            report = run_recipe(getattr(import_module(module, __package__), class_name), stage, restart)
    return report


def run_recipe(recipe_class: type[Recipe], settings: Settings, restart: bool = False) -> dict[str, Any] | None:
    """As `train`, for a recipe of any class, inside `processes`."""
    folder, identity = settings.output_dir, settings.identity()
    check_folder(settings, restart)
    accelerator = _start(settings)
    set_seed(settings.seed)
    recipe = recipe_class(settings).to(accelerator.device)
    parameters = {name: parameter for name, parameter in recipe.named_parameters() if parameter.requires_grad}
    optimizer = torch.optim.Adam(parameters.values(), lr=settings.learning_rate, betas=(0.9, 0.98))

    checkpoint = Checkpoint(folder, identity, parameters, optimizer)
    done = checkpoint.load() if checkpoint.path.exists() and not restart else 0
    accelerator.wait_for_everyone()
    if accelerator.is_main_process and not done:
        checkpoint.save(0)  # marks the folder as this run's
        (folder / RESULTS_NAME).unlink(missing_ok=True)  # they were measured on the weights being replaced
    accelerator.init_trackers("arb", {name: str(value) for name, value in identity.items()})
    compute_losses, optimizer = accelerator.prepare(recipe, optimizer)

    steps = range(done, settings.steps)
    progress = tqdm(steps, initial=done, total=settings.steps, disable=not accelerator.is_main_process)
    for step in progress:
        set_seed(settings.seed * 1_000_003 % 2**31 + step, device_specific=True)  # dropout too must resume exactly
        for group in optimizer.param_groups:
            group["lr"] = _learning_rate(settings, step)
        losses = compute_losses(recipe.examples(step)[accelerator.process_index :: accelerator.num_processes])
        figures = {name: value.item() for name, value in losses.items()}
        if not losses["loss"].isfinite():
            raise ValueError(f"The loss is {figures['loss']} at step {step}. Lower learning_rate or use float32.")
        accelerator.backward(losses["loss"])
        if settings.max_grad_norm:
            accelerator.clip_grad_norm_(parameters.values(), settings.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()
        accelerator.log(figures, step=step)
        progress.set_postfix(figures, refresh=False)
        if accelerator.is_main_process and ((step + 1) % settings.checkpoint_every == 0 or step == steps[-1]):
            if point := recipe.measure():
                accelerator.log(point, step=step)
                checkpoint.curve.append({"step": step + 1, **point})
            checkpoint.save(step + 1)

    for tracker in accelerator.trackers:
        tracker.finish()
    if not accelerator.is_main_process:
        return None
    learned = sum(parameter.numel() for parameter in parameters.values())
    report = {"settings": identity, "processes": accelerator.num_processes}
    report |= {"learned_parameters": learned, **recipe.finish(folder)}
    if checkpoint.curve:
        report["curve"] = checkpoint.curve
    write_training_report(folder, report)
    return report


def _start(settings: Settings) -> Accelerator:
    # The base runs in `dtype` and what learns stays in float32, so autocast has nothing to add.
    accelerator = Accelerator(
        cpu=choose_device(settings.device) == "cpu",
        mixed_precision="no",
        log_with=settings.log_with or None,
        project_dir=settings.output_dir / "logs",
    )
    if len(accelerator.log_with) < len(settings.log_with) and "all" not in settings.log_with:
        raise ValueError(f"log_with names {settings.log_with}, and not all of these trackers are installed.")
    if settings.batch_size < accelerator.num_processes:
        raise ValueError(f"batch_size {settings.batch_size} is too small for {accelerator.num_processes} processes.")
    return accelerator


def _learning_rate(settings: Settings, step: int) -> float:
    """A linear warm-up, then a linear decay."""
    return settings.learning_rate * min((step + 1) / (settings.warmup_steps + 1), 1 - step / settings.steps)
