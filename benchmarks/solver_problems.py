"""Write the solvers' test and development sets, for `arb eval MODEL --word-problems FILE`.

python benchmarks/solver_problems.py FOLDER --svamp SVAMP.json --gsm8k train.jsonl --mawps MAWPS_FOLDER
"""

import argparse
import json
import random
import re
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

from arb_train.solver.corpora import read_gsm8k, read_mawps
from arb_train.solver.templates import Template, Worked, draw_numbers, evaluate, parse, substitute

NUMBER = re.compile(r"\d+(?:\.\d+)?")


def with_long_numbers(problem: dict[str, Any], rng: random.Random) -> Worked | None:
    """A SVAMP problem with numbers of four to seven digits, or more where a division must come out even."""
    text = f"{problem['Body']} {problem['Question']}"
    names = {value: f"#n{index}" for index, value in enumerate(dict.fromkeys(map(Fraction, NUMBER.findall(text))))}
    question, equation = (
        NUMBER.sub(lambda number: names.get(Fraction(number[0]), number[0]), each)
        for each in (text, problem["Equation"])
    )
    if (numbers := draw_numbers([Template(question, "", {"r": equation})], rng, (4, 7))) is None:
        return None
    answer = evaluate(parse(equation), {name: Fraction(number) for name, number in numbers.items()})
    return Worked(substitute(question, {name: str(number) for name, number in numbers.items()}), str(answer))


def write(path: Path, problems: Iterable[Worked | None]) -> None:
    lines = [json.dumps({"question": each.question, "answer": each.reply}) + "\n" for each in problems if each]
    path.write_text("".join(lines))
    print(f"{path}: {len(lines)} problems")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name in ("--svamp", "--gsm8k", "--mawps"):
        parser.add_argument(name, type=Path, required=True)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)

    rng, gsm8k = random.Random(0), read_gsm8k(args.gsm8k)
    svamp = [(each, with_long_numbers(each, rng)) for each in json.loads(args.svamp.read_bytes())]
    write(args.folder / "svamp-long.jsonl", (long for _, long in svamp))
    originals = (Worked(f"{each['Body']} {each['Question']}", str(each["Answer"])) for each, long in svamp if long)
    write(args.folder / "svamp-original.jsonl", originals)
    write(args.folder / "gsm8k-held-out.jsonl", gsm8k["held_out"])
    write(args.folder / "gsm8k-development.jsonl", gsm8k["development"])
    write(args.folder / "mawps-development.jsonl", (each.original for each in read_mawps(args.mawps)["development"]))


if __name__ == "__main__":
    main()
