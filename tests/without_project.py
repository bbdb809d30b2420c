"""Use an exported folder as someone without arb-lm would: `python without_project.py FOLDER`."""

import sys
import tempfile

for package in (
    "arb_calculator",
    "arb_cli",
    "arb_train",
    "configuration_arb",
    "eml_trees",
    "hub_card",
    "modeling_arb",
    "peft",
):
    sys.modules[package] = None  # importing it now fails

import transformers  # noqa: E402


def check(folder):
    generator = transformers.pipeline("text-generation", model=folder, trust_remote_code=True)
    assert type(generator.model).__module__.startswith("transformers_modules")
    prompts = {"347 * 291 =": " 100977", "40649 - 78746 =": " -38097", "$1.50 * 3 =": " $4.50"}
    for prompt, answer in prompts.items():
        [reply] = generator(prompt, max_new_tokens=len(answer) + 1, return_full_text=False)
        assert reply["generated_text"].startswith(answer), reply
    return generator.model


with tempfile.TemporaryDirectory() as saved:
    check(sys.argv[1]).save_pretrained(saved)
    check(saved)
print(f"{sys.argv[1]} loads, saves and loads again with transformers {transformers.__version__}")
