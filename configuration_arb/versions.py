"""The releases of transformers that the model runs on. Importing this module checks the installed one."""

from transformers.utils.versions import require_version

TRANSFORMERS = "transformers>=5.17"

require_version(TRANSFORMERS, f"An ARB model needs it: pip install --upgrade '{TRANSFORMERS}'")
