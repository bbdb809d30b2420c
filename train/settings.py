"""A training run's settings, read from YAML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

BUILT_IN = Path(__file__).parent / "configs"


class StrictModel(BaseModel):
    """Settings that refuse a misspelt name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, source: str) -> Any:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc'])) or 'file'}: {each['msg']}" for each in error.errors())
            raise ValueError(f"{source} is not valid. {'; '.join(problems)}") from None


class Settings(StrictModel):
    """See docs/training.md for each field."""

    recipe: str = "interface"
    base_model: str
    base_revision: str | None = None
    model: dict[str, Any] = {}
    options: dict[str, Any] = {}
    steps: NonNegativeInt = 100
    batch_size: PositiveInt = 2
    learning_rate: PositiveFloat = 0.3
    warmup_steps: NonNegativeInt = 0
    max_grad_norm: PositiveFloat | None = None
    seed: NonNegativeInt = 0
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    device: Literal["cpu", "cuda", "mps"] | None = None
    output_dir: Path
    checkpoint_every: PositiveInt = 25
    log_with: list[str] = []

    def identity(self) -> dict[str, Any]:
        """The settings that decide the result. A run resumes only with the same ones."""
        return self.model_dump(mode="json", exclude={"device", "output_dir", "checkpoint_every", "log_with"})


def load_stages(config: str, assignments: Sequence[str] = (), **overrides: Any) -> list[Settings]:
    """Read a YAML file, or a built-in config by name. One without `stages` is a single stage.

    Each stage goes on from the one before. The last is saved in `output_dir`, and the others beside it.

    Args:
        assignments: Changes to every stage, such as "steps=10" or "model.lora_rank=8", with values in YAML.
        overrides: More changes. Those that are None are left out.
    """
    path = Path(config) if Path(config).is_file() else BUILT_IN / f"{config}.yaml"
    if not path.is_file():
        names = ", ".join(sorted(each.stem for each in BUILT_IN.glob("*.yaml")))
        raise ValueError(f"{config} is neither a file nor a built-in config ({names}).")
    values = _parse_yaml(path.read_bytes(), config)
    if not isinstance(values, dict):
        raise ValueError(f"{config} must hold `name: value` lines, such as `base_model: ...`.")
    changes = values.pop("stages", [{}])
    if not (changes and isinstance(changes, list) and all(isinstance(change, dict) for change in changes)):
        raise ValueError(f"In {config}, stages must be a list of the settings in which each stage differs.")
    stages: list[Settings] = []
    for number, change in enumerate(changes, start=1):
        own = assigned(_merged(values, change), assignments, overrides)
        if stages:
            own |= {"base_model": str(stages[-1].output_dir), "base_revision": None}
        stage = Settings.parse({"output_dir": Path("runs", path.stem), **own}, config)
        if number < len(changes):
            stage = stage.model_copy(update={"output_dir": Path(f"{stage.output_dir}-stage{number}")})
        stages.append(stage)
    return stages


def _merged(values: Any, change: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(change, dict)):
        return change
    return values | {name: _merged(values.get(name), value) for name, value in change.items()}


def assigned(values: dict[str, Any], assignments: Sequence[str], overrides: dict[str, Any]) -> dict[str, Any]:
    """`values` after the assignments, and then after the overrides that are not None."""
    values = dict(values)
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}.")
        section, _, inner = name.partition(".")
        value = _parse_yaml(text, assignment)
        values[section] = {**(values.get(section) or {}), inner: value} if inner else value
    return values | {name: value for name, value in overrides.items() if value is not None}


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(f"{source} is not YAML: {error}") from None
