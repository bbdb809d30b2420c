"""The ways to answer a word problem that `arb eval` compares."""

from typing import NamedTuple


class System(NamedTuple):
    title: str
    use_arb: bool = False
    use_solver: bool = False
    use_tool: bool = False


SYSTEMS = {
    "base": System("base"),
    "tool": System("base with a calculator tool", use_tool=True),
    "block": System("base with the block", use_arb=True),
    "lora": System("LoRA without the block", use_solver=True),
    "solver": System("LoRA with the block", use_arb=True, use_solver=True),
}
