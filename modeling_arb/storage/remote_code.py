"""The model's code as a hub folder holds it: flat, since only imports of sibling files load there."""

import re
from importlib.util import find_spec, resolve_name
from pathlib import Path

_ENTRY = "modeling_arb.storage.auto_classes"
_PROJECT_IMPORT = re.compile(
    r"^( *)from (\.[\w.]*|(?:arb_calculator|configuration_arb|modeling_arb)[\w.]*) import (\([^)]*\)|[^#\n]*)",
    re.MULTILINE,
)
_IMPORTED_NAME = re.compile(r"(\w+)(?: as (\w+))?")
_FLAT_IMPORT = re.compile(r"^ *from \.(?: import )?(\w+)", re.MULTILINE)
_FILE_LIST = "\nif False:  # transformers 4 copies only the files named here, and would not reach the version check\n"
_IS_FLAT = __package__ != "modeling_arb.storage"


def _flat_name(module: str) -> str:
    """The prefix keeps a file from hiding a module of the same name from a script run in the folder."""
    return "arb_" + re.sub(r"^(?:arb_|modeling_arb\.)|_arb", "", module).replace(".", "_")


def _is_submodule(parent: str, name: str) -> bool:
    spec = find_spec(parent)
    return bool(spec and spec.submodule_search_locations and find_spec(f"{parent}.{name}"))


def _flatten(module: str) -> tuple[str, set[str]]:
    """A module's source with its imports of the project made flat, and the modules that they name."""
    spec = find_spec(module)
    assert spec and spec.origin, module
    imported = set()

    def flatten_import(match: re.Match[str]) -> str:
        indent, target, names = match[1], resolve_name(match[2], spec.parent), _IMPORTED_NAME.findall(match[3])
        if not any(_is_submodule(target, name) for name, _ in names):
            imported.add(target)
            return f"{indent}from .{_flat_name(target)} import {match[3]}"
        imported.update(f"{target}.{name}" for name, _ in names)
        files = (f"{_flat_name(f'{target}.{name}')} as {alias or name}" for name, alias in names)
        return "\n".join(f"{indent}from . import {file}" for file in files)

    return _PROJECT_IMPORT.sub(flatten_import, Path(spec.origin).read_text(encoding="utf-8")), imported


def _sibling(name: str) -> tuple[str, set[str]]:
    source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return source, set(_FLAT_IMPORT.findall(source))


def remote_code() -> dict[str, str]:
    """The model's modules, by file name. A hub folder's copy gives itself unchanged."""
    read, pending = (_sibling, {_flat_name(_ENTRY)}) if _IS_FLAT else (_flatten, {_ENTRY})
    code: dict[str, str] = {}
    while pending:
        module = pending.pop()
        code[module], imported = read(module)
        pending |= imported - code.keys()
    if not _IS_FLAT:
        others = sorted(code.keys() - {_ENTRY})
        code[_ENTRY] += _FILE_LIST + "".join(f"    from .{_flat_name(name)} import _\n" for name in others)
    return {f"{module if _IS_FLAT else _flat_name(module)}.py": source for module, source in code.items()}


def save_remote_code(folder: Path) -> None:
    for name, source in remote_code().items():
        (folder / name).write_text(source, encoding="utf-8")
