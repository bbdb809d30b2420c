"""`accelerate launch -m arb_train.studies NAME`, which takes the arguments of `arb study`."""

import sys

from arb_cli.main import main

if __name__ == "__main__":
    sys.exit(main(["study", *sys.argv[1:]]))
