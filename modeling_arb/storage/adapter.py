"""The adapter file: learned weights in safetensors, with a version, a checksum and a mark of their base."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

ADAPTER_NAME = "arb_adapter.safetensors"
FORMAT_VERSION = "1"

_BASE_MARK = "base_mark"


def _checksum(tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: str | os.PathLike[str], tensors: Mapping[str, torch.Tensor], **metadata: str) -> None:
    """Write the file whole or not at all."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(tensors, path, {"format_version": FORMAT_VERSION, "sha256": _checksum(tensors), **metadata})
    os.chmod(path, Path(path).parent.stat().st_mode & 0o666)  # `save_file` lets only the owner read it


def read_tensors(path: str | os.PathLike[str]) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """The tensors and metadata of a file from `write_tensors`, or an error that says what is wrong with it."""
    try:
        with safe_open(path, "pt") as file:
            tensors, metadata = ({name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata() or {})
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if (version := metadata.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}.")
    if metadata.get("sha256") != _checksum(tensors):
        raise ValueError(f"{path} is damaged: its weights do not match its checksum.")
    return tensors, metadata


def save_adapter(path: str | os.PathLike[str], module: nn.Module, base_mark: torch.Tensor | None) -> None:
    mark = {} if base_mark is None else {_BASE_MARK: base_mark}
    write_tensors(path, {**module.state_dict(), **mark})


def load_adapter(path: str | os.PathLike[str], module: nn.Module, base_mark: torch.Tensor | None) -> None:
    """Fill `module`, if the file is whole, fits it, and was made for the weights that gave `base_mark`."""
    tensors, _ = read_tensors(path)
    saved_mark = tensors.pop(_BASE_MARK, None)
    if saved_mark is not None and base_mark is not None and not _same_weights(saved_mark, base_mark):
        raise ValueError(f"{path} was trained for another base model than the one that config.json names.")
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise ValueError(f"{path} does not fit the settings in config.json: {error}") from error


def _same_weights(first: torch.Tensor, second: torch.Tensor) -> bool:
    # The tolerance is one step of bfloat16, since the base may be loaded in any dtype.
    return first.shape == second.shape and torch.allclose(first, second, rtol=2**-7, atol=1e-6)
