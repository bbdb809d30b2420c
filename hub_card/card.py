"""The model card of an exported folder."""

from collections.abc import Sequence
from pathlib import Path
from string import Template

from huggingface_hub import ModelCardData

from modeling_arb import ArbForCausalLM, Certificate

from .tables import Table, as_text

_TEMPLATE = Path(__file__).parent / "card_template.md"


def render_card(
    name: str, model: ArbForCausalLM, certificate: Certificate, results: Sequence[Table], standalone: bool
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
        tables="\n\n".join(table.markdown() for table in (margins, *results)),
    )
