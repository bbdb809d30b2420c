"""Symbolic trees whose constants are fitted to data. Importing this package loads numpy and nothing else."""

from . import primitives
from .builders import (
    abs,
    add,
    arcsin,
    arctan,
    const,
    cos,
    div,
    eml,
    exp,
    log,
    mul,
    neg,
    number,
    power,
    sin,
    sqrt,
    sub,
    tanh,
    tree_ref,
    var,
)
from .evaluation import predict, r2_score
from .export import to_latex, to_python, to_sympy, to_text
from .fitting import FitError, FitWarning, fit, fit_report
from .latent import encode, fit_ep, predict_ep, sigreg
from .levenberg import Stop
from .nodes import Node, TreeList, constants, trainable_count, with_constants
from .operators import OPERATORS
from .parsing import parse
from .report import FitReport
from .search import Discovery, discover, discover_report
from .storage import Formula, from_json, load, save, to_json

__all__ = [
    "OPERATORS",
    "Discovery",
    "FitError",
    "FitReport",
    "FitWarning",
    "Formula",
    "Node",
    "Stop",
    "TreeList",
    "abs",
    "add",
    "arcsin",
    "arctan",
    "const",
    "constants",
    "cos",
    "discover",
    "discover_report",
    "div",
    "eml",
    "encode",
    "exp",
    "fit",
    "fit_ep",
    "fit_report",
    "from_json",
    "load",
    "log",
    "mul",
    "neg",
    "number",
    "parse",
    "power",
    "predict",
    "predict_ep",
    "primitives",
    "r2_score",
    "save",
    "sigreg",
    "sin",
    "sqrt",
    "sub",
    "tanh",
    "to_json",
    "to_latex",
    "to_python",
    "to_sympy",
    "to_text",
    "trainable_count",
    "tree_ref",
    "var",
    "with_constants",
]
