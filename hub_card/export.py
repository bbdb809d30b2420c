"""Write a hub folder: code, config, tokenizer, adapter and model card."""

import json
import random
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import get_relative_import_files

from configuration_arb import AttachedConfig
from modeling_arb import ArbConfig, certify
from modeling_arb.block.certificate import REQUIRED_MARGIN
from modeling_arb.storage import attached
from modeling_arb.storage.folders import Folder

from .card import describe_interface, describe_results, describe_solver, render_card
from .evaluation import suites
from .evaluation.accuracy import accuracy
from .evaluation.tables import read_tables, write_tables
from .files import CHECKPOINT_NAME, RESULTS_NAME, read_training_report, write_training_report
from .releases import load, load_config, load_tokenizer, locate

# What one export may hold and the next not. Left in place, it would be loaded with the new model.
_MODEL_FILES = re.compile(
    r"(?:arb_adapter|arb_solver|model(?:-\d+-of-\d+)?)\.safetensors(?:\.index\.json)?|chat_template\.jinja"
    r"|(?:training|generation_config|special_tokens_map|added_tokens|tokenizer)\.json|tokenizer\.model"
)


def export(source: str, folder: Path, standalone: bool = False, overwrite: bool = False) -> None:
    """Export a released model, a training run, an export or any language model.

    With `overwrite`, the files of an earlier export are replaced, and any others stay. A failure leaves `folder` as
    it was.
    """
    earlier = _earlier_export(folder)
    if earlier and not overwrite:
        raise ValueError(f"{folder} holds a model already. Pass --overwrite to replace it.")
    model, tokenizer = load(source, device="cpu")
    config = _block_config(locate(source))
    # A standalone source may hold changed base weights, which a thin folder would lose.
    standalone = standalone or config.standalone
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent, prefix=".arb-export-") as name:
        staging = Path(name, "folder")  # unlike its parent, it has the user's usual permissions
        sections: list[str] = []
        if isinstance(config, ArbConfig):
            sections = _write_adapter(source, model, tokenizer, staging, standalone)
        else:
            _write_attached(source, model, config, staging, standalone)
        card = render_card(Path(source).resolve().name, config, standalone, bool(tokenizer.chat_template), sections)
        (staging / "README.md").write_text(card, encoding="utf-8")
        folder.mkdir(exist_ok=True)
        stale = [path for path in earlier if not (staging / path.name).exists()]
        for path in staging.iterdir():
            shutil.move(path, folder / path.name)
        for path in stale:
            path.unlink(missing_ok=True)


def _earlier_export(folder: Path) -> set[Path]:
    """The model's files in `folder`, which must be empty or made by `export`, and so hold no one's only weights."""
    if not (folder.exists() and any(folder.iterdir())):
        return set()
    try:
        module = json.loads((folder / "config.json").read_bytes())["auto_map"]["AutoConfig"].partition(".")[0]
        entry = folder / f"{module}.py"
        code = {entry, *map(Path, get_relative_import_files(entry))}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        code = set()
    if not (code and (folder / RESULTS_NAME).exists()) or (folder / CHECKPOINT_NAME).exists():
        raise ValueError(f"{folder} is not empty and is not an earlier export. Choose another folder.")
    return {path for path in folder.iterdir() if path in code or _MODEL_FILES.fullmatch(path.name)}


def _block_config(location: str) -> Any:
    """The config of a folder that has the block, or a new one that names a plain model at its present commit."""
    config = load_config(location)
    if isinstance(config, ArbConfig | AttachedConfig):
        return config
    if Path(location).is_dir():
        return AttachedConfig(base_model=str(Path(location).resolve()))
    return AttachedConfig(base_model=location, base_revision=Path(Folder(location).require("config.json")).parent.name)


def _write_attached(source: str, model: Any, config: AttachedConfig, folder: Path, standalone: bool) -> None:
    """Save a model with the block attached. Nothing was learned, so nothing is measured."""
    tokenizer = load_tokenizer(locate(source), config)
    (attached.save_standalone if standalone else attached.save_thin)(model, tokenizer, config, folder)
    write_tables(folder / RESULTS_NAME, [])


def _write_adapter(source: str, model: Any, tokenizer: Any, folder: Path, standalone: bool) -> list[str]:
    """Save a model that has an adapter, and return its sections of the card."""
    certificate = certify(model)
    if not certificate.holds:
        raise ValueError(
            f"{source} is not certified: its worst-case margin is {certificate.worst:.1f}, and "
            f"{REQUIRED_MARGIN:g} is required. Train it for more steps."
        )
    measured = Path(locate(source), RESULTS_NAME)
    if measured.exists():
        results = read_tables(measured)
    else:
        problems = list(suites.direct(2, random.Random(0)))
        results = [accuracy(model, tokenizer, "Direct equations", problems, batch_size=64)]
    (model.save_pretrained if standalone else model.save_thin)(folder)
    write_tables(folder / RESULTS_NAME, results)
    sections = [describe_interface(model, certificate), describe_results(results)]
    if model.solver is None:
        return sections
    trained_on = read_training_report(locate(source)).get("problems")
    write_training_report(folder, {"problems": trained_on})  # without the run's settings, which hold the user's paths
    return [describe_solver(model, results, trained_on), *sections]
