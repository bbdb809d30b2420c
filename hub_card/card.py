"""The model card of an exported folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

from huggingface_hub import ModelCardData

from arb_calculator import solve
from configuration_arb import TRANSFORMERS, ArbConfig, ArithmeticRules
from modeling_arb import Certificate

from .evaluation.systems import SYSTEMS
from .evaluation.tables import Table, as_text

_TEMPLATE = Path(__file__).parent / "card_template.md"
_CHAT = 'generator([{"role": "user", "content": "What is 347 times 291?"}], max_new_tokens=32)\n'
_EXAMPLES = (
    "347 * 291 =",
    "(12.5 + 7.5) / 3 =",
    "2^64 =",
    "sqrt(2) =",
    "15% of 2480 =",
    "3 × $4.75 =",
    "$187.45 / 4 =",
    "25% off $79.99 is ",
    "1/3 + 1/4 =",
    "30 days after 3 March 2026 is ",
    "The sum of 1,204 and 877 is ",
    "x + 2 * 3 =",
)
_TO_DECIMAL_COMMA = str.maketrans(".,", ",.")
_CORPORA = {
    "gsm8k": "GSM8K's training set (OpenAI, MIT licence)",
    "mawps": "MAWPS (as published with SVAMP, MIT licence there), in part with model-labelled steps",
}


def render_card(name: str, config: Any, standalone: bool, has_chat: bool, sections: Sequence[str]) -> str:
    """`sections` follow the table of what is read."""
    base = str(config.base_model)
    base_is_folder = Path(base).is_absolute()
    source = "from the folder that config.json names" if base_is_folder else "by name"
    metadata = ModelCardData(
        base_model=None if base_is_folder else base,
        library_name="transformers",
        license="apache-2.0" if isinstance(config, ArbConfig) else None,  # the adapter's
        pipeline_tag="text-generation",
        tags=["arithmetic", "custom_code"],
    )
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        metadata=metadata.to_yaml(),
        name=as_text(name),
        base=as_text(Path(base).name if base_is_folder else base),
        chat=_CHAT * has_chat,
        transformers=TRANSFORMERS,
        weights="The base weights are in this folder." if standalone else f"The base weights load {source}.",
        sections="\n\n".join([_describe_reading(config.rules()), *sections]),
    )


def _describe_reading(rules: ArithmeticRules) -> str:
    """The answers come from the block with this model's settings, so the table cannot go out of date."""
    texts = [text.translate(_TO_DECIMAL_COMMA) for text in _EXAMPLES] if rules.decimal_comma else _EXAMPLES
    rows = [[text, (solve(text, rules) or "").strip() or "nothing: it stays out"] for text in texts]
    return Table("What is read", ["after", "the block writes"], rows).markdown(level=2)


def describe_results(results: Sequence[Table]) -> str:
    return "\n\n".join(["## Measured results", *(table.markdown() for table in results)])


def describe_interface(model: Any, certificate: Certificate) -> str:
    rows = [[dtype, round(min(margins.values()), 1)] for dtype, margins in certificate.margins.items()]
    note = (
        f"A learned interface of {_size(model.block)} parameters injects each symbol. The margin is its least lead "
        "in logits over every other token, in every context (`arb certify`). At a written position the logits are "
        "then set to constants, so the certificate proves that the interface agrees with the block. The exactness "
        "comes from the block."
    )
    return Table("Certificate", ["dtype", "worst-case margin"], rows, note).markdown(level=2)


def describe_solver(model: Any, results: Sequence[Table], trained_on: Mapping[str, int] | None) -> str:
    """The LoRA, how often it is wrong by `results`, and the data that its training report names."""
    rates = [
        f"- {as_text(table.title)}: {1 - row[2] / row[1]:.0%} of {as_text(row[1])} answers are wrong"
        for table in results
        for row in table.rows
        if row[0] == SYSTEMS["solver"].title
    ]
    parts = [
        "## Word problems",
        f"In the reply to a word problem, a LoRA of {_size(model.solver)} parameters makes the model write short steps "
        "whose calculations the block computes. It acts in no other turn, and `use_solver=False` switches it off.",
        "It often picks the wrong calculation, so check the steps before you rely on an answer.",
        "\n".join(rates) or "How often has not been measured: see `arb eval --word-problems`.",
    ]
    if trained_on is not None:
        sources = [
            f"- {as_text(n)} problems from {_CORPORA.get(name) or as_text(name)}" for name, n in trained_on.items()
        ]
        generated = "- problems that arb-lm generates from model-written templates"
        parts += ["Its training examples were drawn from:", "\n".join([*sources, generated])]
    return "\n\n".join(parts)


def _size(module: Any) -> str:
    return as_text(sum(parameter.numel() for parameter in module.parameters()))
