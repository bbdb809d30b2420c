"""The model card of an exported folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from huggingface_hub import ModelCardData

from hub_card.evaluation.tables import Table, as_text
from modeling_arb import ArbForCausalLM, Certificate

_TEMPLATE = Path(__file__).parent / "card_template.md"
_SOLVER = """## Word problems

In the reply to a word problem, a LoRA makes the model write short steps whose calculations the block computes. It
acts in no other turn, and `use_solver=False` switches it off.
"""
_CORPORA = {
    "gsm8k": "GSM8K's training set (OpenAI, MIT licence)",
    "mawps": "MAWPS (as published with SVAMP, MIT licence there), in part with model-labelled steps",
}


def _describe_solver(trained_on: Mapping[str, int] | None) -> str:
    """The card's section on the LoRA, with the data that its training report names."""
    if trained_on is None:
        return f"{_SOLVER}\n"
    sources = [
        f"- {as_text(count)} problems from {_CORPORA.get(name) or as_text(name)}\n"
        for name, count in trained_on.items()
    ]
    generated = "- problems that arb-lm generates from model-written templates"
    return f"{_SOLVER}\nIts training examples were drawn from:\n\n{''.join(sources)}{generated}\n\n"


def render_card(
    name: str,
    model: ArbForCausalLM,
    certificate: Certificate,
    results: Sequence[Table],
    standalone: bool,
    trained_on: Mapping[str, int] | None,
) -> str:
    base = str(model.config.base_model)
    base_is_folder = Path(base).is_absolute()
    metadata = ModelCardData(
        base_model=None if base_is_folder else base,
        library_name="transformers",
        license="apache-2.0",
        pipeline_tag="text-generation",
        tags=["arithmetic", "custom_code"],
    )
    margins = Table(
        "Certificate",
        ["dtype", "worst-case margin"],
        [[dtype, round(min(margins.values()), 1)] for dtype, margins in certificate.margins.items()],
        "The least lead in logits of a written symbol over every other token, in every context (`arb certify`).",
    )
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        metadata=metadata.to_yaml(),
        name=as_text(name),
        base=as_text(Path(base).name if base_is_folder else base),
        parameters=as_text(sum(parameter.numel() for parameter in model.block.parameters())),
        weights="The base weights are in this folder." if standalone else "The base weights load by name.",
        solver=_describe_solver(trained_on) if model.solver is not None else "",
        tables="\n\n".join(table.markdown() for table in (margins, *results)),
    )
