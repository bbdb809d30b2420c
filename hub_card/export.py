"""Write a hub folder: code, config, tokenizer, adapter and model card."""

import random
import shutil
import tempfile
from pathlib import Path

from hub_card.evaluation import suites
from hub_card.evaluation.accuracy import accuracy
from hub_card.evaluation.tables import read_tables, write_json, write_tables
from modeling_arb import certify
from modeling_arb.block.certificate import REQUIRED_MARGIN
from modeling_arb.storage.adapter import ADAPTER_NAME

from .card import render_card
from .releases import RESULTS_NAME, TRAINING_REPORT_NAME, load, locate, trained_on


def export(source: str, folder: Path, standalone: bool = False, overwrite: bool = False) -> None:
    """Export a released model, a training run or an earlier export. A failure leaves `folder` as it was.

    With `overwrite`, the files of an earlier export are replaced, and any others stay.
    """
    if folder.exists() and any(folder.iterdir()):
        if not (folder / ADAPTER_NAME).exists():
            raise ValueError(f"{folder} is not empty and is not an earlier export. Choose another folder.")
        if not overwrite:
            raise ValueError(f"{folder} holds a model already. Pass --overwrite to replace it.")
    model, tokenizer = load(source, device="cpu")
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
    sources = trained_on(source)

    # A standalone source may hold changed base weights, which a thin folder would lose.
    standalone = standalone or model.config.standalone
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent, prefix=".arb-export-") as name:
        staging = Path(name)
        (model.save_pretrained if standalone else model.save_thin)(staging)
        write_tables(staging / RESULTS_NAME, results)
        if model.solver is not None:  # without the run's settings, which hold the user's paths
            write_json(staging / TRAINING_REPORT_NAME, {"format_version": 1, "problems": sources})
        card = render_card(Path(source).resolve().name, model, certificate, results, standalone, sources)
        (staging / "README.md").write_text(card, encoding="utf-8")
        folder.mkdir(exist_ok=True)
        for path in staging.iterdir():
            shutil.move(path, folder / path.name)
