"""Run lm-eval's ten arithmetic tasks on local copies of GPT-3's files (`pip install lm-eval`).

python benchmarks/lm_eval_arithmetic.py EXPORTED_FOLDER DATA_FOLDER --limit 200
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

HUB_FOLDER = "hf://datasets/EleutherAI/arithmetic/data"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", default="200")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(str(files("lm_eval") / "tasks" / "arithmetic"), folder, dirs_exist_ok=True)
        for task in Path(folder).glob("*.yaml"):
            task.write_text(task.read_text().replace(HUB_FOLDER, str(args.data.resolve())))
        tasks = ",".join(sorted(map(str, Path(folder).glob("*.yaml"))))
        model = ["--model=hf", f"--model_args=pretrained={args.model},trust_remote_code=True", "--device=cpu"]
        options = [f"--tasks={tasks}", f"--limit={args.limit}", "--batch_size=32"]
        subprocess.run([sys.executable, "-m", "lm_eval", *model, *options], check=True)


if __name__ == "__main__":
    main()
