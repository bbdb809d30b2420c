"""The files of a run or an export. It imports no torch, so that commands which only edit them start at once."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

CHECKPOINT_NAME = "checkpoint.safetensors"
RESULTS_NAME = "results.json"
TRAINING_REPORT_NAME = "training.json"
TRAINING_REPORT_VERSION = 1


def write_json(path: Path, content: dict[str, Any], indent: int = 1) -> None:
    """A reader sees the old file or the new one, even if this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(f"{path}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps(content, ensure_ascii=False, indent=indent) + "\n")
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path, version: int) -> dict[str, Any]:
    """The object in a file of this format version, or an error that says what is wrong with it."""
    try:
        content = json.loads(path.read_bytes())
        found = content["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error
    if found != version:
        raise ValueError(f"{path} has format version {found!r}, and this release reads {version}.")
    return content


def holds_files(folder: Path) -> bool:
    """Whether the folder has more in it than the draft that a kill during its very first write leaves."""
    return folder.exists() and any(".tmp" not in entry.name for entry in folder.iterdir())


def write_training_report(folder: Path, report: dict[str, Any]) -> None:
    write_json(folder / TRAINING_REPORT_NAME, {"format_version": TRAINING_REPORT_VERSION, **report})


def read_training_report(folder: str | Path) -> dict[str, Any]:
    """What a finished run reported. It is empty where the folder has no report."""
    path = Path(folder, TRAINING_REPORT_NAME)
    return read_json(path, TRAINING_REPORT_VERSION) if path.exists() else {}
