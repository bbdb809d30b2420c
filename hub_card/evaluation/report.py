"""Turn a request for measurements into tables."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub_card.releases import load

from . import suites
from .problem_files import read_problems, read_text
from .questions import read_word_problems
from .tables import Table

DEFAULT_COUNT = 10
_SUITES = {
    "direct": ("Direct equations", suites.direct),
    "compound": ("Compound expressions", suites.compound),
    "long": ("Products of 100-digit numbers", suites.long_products),
}


@dataclass(frozen=True)
class Request:
    suites: Sequence[str] = ()
    files: Sequence[Path] = ()
    containment: Sequence[Path] = ()
    word_problems: Path | None = None
    count: int | None = None
    seed: int = 0
    batch_size: int = 64
    with_base: bool = True


def measure(request: Request, name: str, device: str | None = None, dtype: str = "auto") -> Iterator[Table]:
    # Files are read first, so that a bad one fails before the model loads.
    own_problems = [problem for path in request.files for problem in read_problems(path)[: request.count]]
    texts = {str(path): read_text(path) for path in request.containment}
    word_problems = read_word_problems(request.word_problems)[: request.count] if request.word_problems else []
    model, tokenizer = load(name, device, dtype)

    from .accuracy import accuracy, strict_bypasses
    from .containment import containment
    from .word_problems import compare_systems

    count = request.count or DEFAULT_COUNT
    for suite in request.suites or (() if own_problems or texts or word_problems else ("direct",)):
        rng = random.Random(f"{suite}/{request.seed}")
        if suite == "strict":
            yield strict_bypasses(model, tokenizer, list(suites.bypasses(count, rng, model.config.rules().primes)))
        else:
            title, generate = _SUITES[suite]
            yield accuracy(model, tokenizer, title, list(generate(count, rng)), request.batch_size, request.with_base)
    if own_problems:
        yield accuracy(model, tokenizer, "Problems from files", own_problems, request.batch_size, request.with_base)
    if request.word_problems:
        title = f"Word problems: {request.word_problems.name}"
        yield compare_systems(model, tokenizer, title, word_problems, request.batch_size, request.with_base)
    if texts:
        yield from containment(model, tokenizer, texts, request.count)
