"""The direct suite's equations, split once and for all into those for training and those for tests."""

import random
import zlib
from collections import Counter
from collections.abc import Iterator

from hub_card.evaluation.suites import OPERATIONS, Problem, direct

_ONE_TEST_IN = 5


def _is_for_tests(problem: Problem) -> bool:
    return zlib.crc32(problem.prompt.encode()) % _ONE_TEST_IN == 0


def training_problems(rng: random.Random, max_digits: int) -> Iterator[Problem]:
    """Endless problems, in random order."""
    while True:
        problems = [problem for problem in direct(1, rng, max_digits) if not _is_for_tests(problem)]
        yield from rng.sample(problems, len(problems))


def held_out_problems(count: int, max_digits: int) -> list[Problem]:
    """`count` problems for each operation and pair of sizes, the same for every arm and seed."""
    rng = random.Random("held out")
    problems: list[Problem] = []
    counts: Counter[tuple[str, ...]] = Counter()
    while len(problems) < count * len(OPERATIONS) * max_digits**2:
        for problem in filter(_is_for_tests, direct(count, rng, max_digits)):
            counts[problem.group] += 1
            if counts[problem.group] <= count:
                problems.append(problem)
    return problems
