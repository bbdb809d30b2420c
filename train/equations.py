"""Generated training prompts that, between them, call for every symbol that the block writes."""

import random
from collections.abc import Iterator

_LEAD_INS = ("", "", "", "So ", "The total is ", "Step 2: ", "Notes.\n")


def equation_prompts(rng: random.Random, digits: tuple[int, int], plain: bool) -> Iterator[str]:
    """Endless prompts such as `So $4,816.25 * 7730 =`; only `a op b =` on integers if `plain`."""
    while True:
        left, right = (rng.randrange(10 ** (size - 1), 10**size) for size in (rng.randint(*digits) for _ in "ab"))
        operator, space = rng.choice("+-*/"), rng.choice(("", " "))
        if operator == "/" and (plain or rng.random() < 0.5):
            left *= right
        first = str(left)
        if not plain:
            currency = rng.choice(("", "", "", "$", "€", "£"))
            cents = rng.choice(("", f".{rng.randrange(100):02}"))
            first = rng.choice(_LEAD_INS) + currency + format(left, rng.choice(("", ","))) + cents
        yield space.join((first, operator, str(right), "="))
