"""Check that a solver answers ordinary prompts as its base does.

python benchmarks/solver_ordinary.py tests/modeling/ordinary.txt --model smollm2-360m-solver
"""

import argparse
from pathlib import Path

from hub_card.evaluation.replies import complete
from hub_card.releases import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path, help="one a line")
    parser.add_argument("--model", default="smollm2-360m-solver")
    parser.add_argument("--max-new-tokens", type=int, default=48)
    args = parser.parse_args()

    model, tokenizer = load(args.model)
    turns = args.prompts.read_text(encoding="utf-8").splitlines()
    chats = [[{"role": "user", "content": turn}] for turn in turns]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    ours, base = (
        complete(model, tokenizer, prompts, args.max_new_tokens, 64, use_arb=use, use_solver=use)
        for use in (True, False)
    )
    different = [replies for replies in zip(turns, ours, base, strict=True) if replies[1] != replies[2]]
    for turn, own, other in different:
        print(f"{turn}\n  solver: {own!r}\n  base:   {other!r}")
    print(f"{len(turns) - len(different)} of {len(turns)} replies are the base's")


if __name__ == "__main__":
    main()
