"""Use exported folders as someone without arb-lm would: `python without_project.py [--peft] FOLDER...`."""

import argparse
import sys
import tempfile

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="+")
parser.add_argument("--peft", action="store_true", help="leave peft installed, which changes how transformers loads")
args = parser.parse_args()

project = [
    "arb_calculator",
    "arb_cli",
    "arb_engines",
    "arb_train",
    "configuration_arb",
    "eml_trees",
    "hub_card",
    "modeling_arb",
]
for package in project + ["peft"] * (not args.peft):
    sys.modules[package] = None  # importing it now fails

import transformers  # noqa: E402

assert transformers.utils.is_peft_available() == args.peft


def check(folder):
    generator = transformers.pipeline("text-generation", model=folder, trust_remote_code=True)
    prompts = {"347 * 291 =": " 100977", "40649 - 78746 =": " -38097", "$1.50 * 3 =": " $4.50"}
    for prompt, answer in prompts.items():
        [reply] = generator(prompt, max_new_tokens=len(answer) + 1, return_full_text=False)
        assert reply["generated_text"].startswith(answer), reply
    if generator.tokenizer.chat_template:
        [reply] = generator([{"role": "user", "content": "What is 8123 times 977?"}], max_new_tokens=8)
        assert reply["generated_text"][-1]["content"].startswith("7936171"), reply
    return generator.model


for folder in args.folders:
    with tempfile.TemporaryDirectory() as saved:
        check(folder).save_pretrained(saved)
        check(saved)
    print(f"{folder} loads, saves and loads again with transformers {transformers.__version__}")
