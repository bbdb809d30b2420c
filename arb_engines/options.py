"""The block's options, among an engine's own."""

from collections.abc import Mapping
from typing import Any

from arb_calculator import OPTION_NAMES, Options


def split_options(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The block's options and the rest. Raises a `ValueError` for a bad option, or a misspelled one."""
    ours = {name: value for name, value in given.items() if name in OPTION_NAMES or name.startswith("arb_")}
    try:
        Options().with_keywords(**ours)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return ours, {name: value for name, value in given.items() if name not in ours}
