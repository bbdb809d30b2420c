"""A calculator as a tool: the usual remedy for a model's arithmetic, which `arb eval` compares with the block."""

import ast
import operator
import re
from decimal import Context
from fractions import Fraction
from typing import Any

SCHEMA = {
    "type": "function",
    "function": {
        "name": "calculator",
        "description": "Evaluate an arithmetic expression exactly.",
        "parameters": {
            "type": "object",
            "properties": {"expression": {"type": "string", "description": "For example: (12 + 30) * 4"}},
            "required": ["expression"],
        },
    },
}

# Chat formats differ in how they wrap a call, and agree on its argument: as JSON, a keyword or an XML element.
_ARGUMENT = re.compile(r"""\bexpression\\?["']?\s*(?:[:=]\s*\\?["']|>|</\w+>\s*<\w+>)\s*([^"'<\\\n]{1,1000})""")
_NOT_ARITHMETIC = re.compile(r"[$€£]|(?<=\d),(?=\d{3}\b)")
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_MAX_POWER_BITS = 10_000
_FRACTION_DIGITS = Context(prec=16)


def takes_tools(tokenizer: Any) -> bool:
    """Whether the chat template shows tools to the model."""
    chat = [{"role": "user", "content": "?"}]
    return "calculator" in tokenizer.apply_chat_template(chat, tools=[SCHEMA], tokenize=False)


def tool_turns(reply: str) -> list[dict[str, Any]]:
    """The calls in a model's reply and their results, as chat messages. A reply without a call gives none."""
    expressions = _ARGUMENT.findall(reply) if "calculator" in reply else []
    calls, results = [], []
    for number, expression in enumerate(expressions):
        id_ = f"call{number:05}"  # Mistral's templates want nine characters
        function = {"name": "calculator", "arguments": {"expression": expression}}
        calls.append({"type": "function", "id": id_, "function": function})
        results.append({"role": "tool", "tool_call_id": id_, "name": "calculator", "content": calculate(expression)})
    return [{"role": "assistant", "content": "", "tool_calls": calls}, *results] if calls else []


def calculate(expression: str) -> str:
    """The tool's answer. It shares no code with the block, whose reader would refuse some of what a tool accepts."""
    try:
        text = _NOT_ARITHMETIC.sub("", expression).translate(_SIGNS).strip()
        value = Fraction(_value(ast.parse(text, mode="eval").body))
        return str(value) if value.denominator == 1 else f"{_FRACTION_DIGITS.divide(*value.as_integer_ratio()):f}"
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError):
        return "Error: the expression cannot be evaluated. Use numbers, brackets and + - * / ** only."


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            first, second = _value(left), _value(right)
            bits = (first.numerator * first.denominator).bit_length()
            if not isinstance(sign, ast.Pow) or bits * abs(second) <= _MAX_POWER_BITS:
                return Fraction(_OPERATORS[type(sign)](first, second))
    raise ValueError(ast.unparse(node))
