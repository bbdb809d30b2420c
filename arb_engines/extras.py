"""The engines and servers are optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Give a failed import the command that installs what it needs."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f'This needs {package}: pip install "arb-lm[{extra}]" ({error})') from error
