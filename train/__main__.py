"""`accelerate launch -m arb_train CONFIG`, which takes the arguments of `arb train`."""

import sys

from arb_cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
