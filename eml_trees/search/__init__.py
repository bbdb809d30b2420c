"""Discover a formula from data. `discovery.py` is the entry point, and `strategy.py` the order of the search."""

from .discovery import Discovery, Ending, Option, discover, discover_report

__all__ = ["Discovery", "Ending", "Option", "discover", "discover_report"]
