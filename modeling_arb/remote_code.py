"""This package as a hub folder holds it, where only imports of sibling files load."""

import inspect
import re
from pathlib import Path

from configuration_arb.config import ArbConfig

_ENTRY = "llama"
_PREFIX = "arb_"  # so that no file hides a module of the same name from a script run in the folder
_PROJECT_IMPORT = re.compile(rf"^( *from )(?:configuration_arb)?\.(?:{_PREFIX})?(\w+) import", re.MULTILINE)


def remote_code() -> dict[str, str]:
    """The model's module and all that it imports, by file name. A hub folder's copy gives itself unchanged."""
    folders = {Path(__file__).parent, Path(inspect.getfile(ArbConfig)).parent}
    sources = {path.stem.removeprefix(_PREFIX): path for folder in folders for path in folder.glob("*.py")}
    code: dict[str, str] = {}
    pending = {_ENTRY}
    while pending:
        name = pending.pop()
        code[name] = sources[name].read_text(encoding="utf-8")
        pending |= {match[2] for match in _PROJECT_IMPORT.finditer(code[name])} - code.keys()
    return {f"{_PREFIX}{name}.py": _PROJECT_IMPORT.sub(rf"\1.{_PREFIX}\2 import", code[name]) for name in code}
