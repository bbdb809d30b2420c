"""Mount a fitted formula in an exported model, as text in its config."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unicodedata import normalize

import eml_trees
from arb_calculator.reading.formulas import check_formula, is_free_name
from arb_calculator.rules import Formula

from .files import write_json

_SIGNATURE = re.compile(r"(?P<name>[^()]*)\((?P<parameters>[^()]*)\)")


def to_block_formula(signature: str, fitted: eml_trees.Formula) -> Formula:
    """Spell a tree in the block's grammar. `signature` is a name, or a name with parameters: `drag(v, c)`."""
    name, parameters = signature.strip(), fitted.inputs
    if match := _SIGNATURE.fullmatch(name):
        name, parameters = match["name"].strip(), tuple(match["parameters"].replace(",", " ").split())
        if len(parameters) != len(fitted.inputs):
            raise ValueError(
                f"{signature} has {len(parameters)} argument(s), but the formula takes "
                f"{len(fitted.inputs)}: {', '.join(fitted.inputs)}"
            )
    else:
        parameters = _as_parameters(fitted.inputs)
    return Formula(name, parameters, eml_trees.to_text(fitted.tree, parameters))


def _as_parameters(columns: Sequence[str]) -> tuple[str, ...]:
    """Names that the grammar takes, close to those of the columns: `Dose (mg/L)` becomes `Dose`, and `e` `e_`."""
    names: list[str] = []
    for index, column in enumerate(columns):
        plain = normalize("NFKD", re.sub(r"(?<=.)[(\[].*[)\]]$", "", column)).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"\w+", plain)).lstrip("_0123456789")
        options = (*[stem, f"{stem}_"] * bool(stem), *(f"x{index + step}" for step in range(2 * len(columns))))
        free = (name for name in options if name not in (*names, *{*columns} - {column}) and is_free_name(name))
        if (name := next(free, None)) is None:
            raise ValueError(f"the column {column!r} gives no name for a parameter; name them, as in 'law(a, b)'")
        names.append(name)
    return tuple(names)


def mount(folder: str | Path, signature: str, formula_file: str | Path, *, replace: bool = False) -> Formula:
    """Add the formula to the folder's config.json. After any error the folder is as it was."""
    path = Path(folder) / "config.json"
    config, mounted = _read_config(path)
    formula = to_block_formula(signature, eml_trees.load(formula_file))
    others = [other for other in mounted if not (replace and other.name == formula.name)]
    check_formula(formula, others)
    config["formulas"] = [asdict(entry) for entry in (*others, formula)]
    write_json(path, config, indent=2)
    return formula


def _read_config(path: Path) -> tuple[dict[str, Any], list[Formula]]:
    if not path.is_file():
        raise ValueError(f"{path.parent} has no config.json: make a model folder with `arb export`")
    try:
        config = json.loads(path.read_bytes())
        if not isinstance(config, dict) or config.get("model_type") not in ("arb", "arb_attached"):
            raise ValueError('its model_type is not "arb"')
        return config, [Formula(**entry) for entry in config.get("formulas") or ()]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not the config of an ARB model: {error}") from None
