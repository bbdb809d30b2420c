"""Lexemes → expression. Wherever people disagree about what a notation means, it is refused.

whole   = phrase | operand comparison operand | sum
sum     = product {("+" | "-") product}
product = signed {("*" | "/" | "of") signed | power}
signed  = "-" signed | power
power   = atom [exponent | "^" signed]
atom    = number | name | bracket | function argument | "\\frac" bracket bracket
"""

from collections.abc import Callable, Mapping
from fractions import Fraction

from arb_calculator.expressions import (
    ADD,
    DIVIDE,
    MAX_NESTING,
    MULTIPLY,
    NEGATE,
    PI,
    POWER,
    SUBTRACT,
    TOO_DEEP,
    Apply,
    Expression,
    Number,
    Refusal,
    literal,
)

from .lexicon import COMPARISONS, CONSTANTS, FUNCTIONS, TRIGONOMETRIC, Phrase
from .scanner import Lexeme
from .units import MEASURES, PERCENT

AS_PERCENT = Apply("as percent", 1)
_END = Lexeme("end", "", -1, -1)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def _chain(operands: list[Expression], operation: Apply) -> Expression:
    return (*operands[0], *(item for operand in operands[1:] for item in (*operand, operation)))


def _call(name: str, *arguments: Expression) -> Expression:
    return (*(item for argument in arguments for item in argument), Apply(name, len(arguments)))


def _in_radians(angle: Expression) -> Expression:
    converted: list[Number | Apply] = []
    for item in angle:
        measure = MEASURES.get(item.label[0]) if isinstance(item, Number) and len(item.label) == 1 else None
        if isinstance(item, Number) and measure == MEASURES["°"]:
            converted += [Number(item.value / 180), PI, MULTIPLY]
        elif isinstance(item, Number) and measure == MEASURES["rad"]:
            converted += [Number(item.value)]
        else:
            converted.append(item)
    return tuple(converted)


_OF_MANY: dict[str, Callable[[list[Expression]], Expression]] = {
    "sum": lambda operands: _chain(operands, ADD),
    "product": lambda operands: _chain(operands, MULTIPLY),
    "mean": lambda operands: (*_chain(operands, ADD), literal(len(operands)), DIVIDE),
}
_OF_TWO: dict[str, Callable[[Expression, Expression], Expression]] = {
    "from": lambda a, b: (*b, *a, SUBTRACT),
    "quotient": lambda a, b: (*a, *b, DIVIDE),
    "distance": lambda a, b: _call("abs", (*a, *b, SUBTRACT)),
    "log": lambda a, b: _call("log", a, b),
}
_OF_ONE: dict[str, Expression] = {
    "half": (literal(2), DIVIDE),
    "twice": (literal(2), MULTIPLY),
    "square": (literal(2), POWER),
    "cube": (literal(3), POWER),
}


class Parser:
    """Reads all of a list of lexemes, or refuses.

    `arities` holds the mounted formulas. `radians` says that a bare angle is known to be in radians.
    """

    def __init__(self, lexemes: list[Lexeme], arities: Mapping[str, int], radians: bool = False) -> None:
        self.radians = radians
        self.lexemes = lexemes
        self.arities = arities
        self.index = 0
        self.depth = 0

    def expression(self) -> Expression:
        if not any(lexeme.kind == "comparison" for lexeme in self.lexemes):
            return self._finished(self._sum())
        amount = self._operand()
        operation = Apply(COMPARISONS[self._expect("comparison").text.lower()], 2)
        return self._finished((*self._operand(), *amount, operation))

    def phrase(self, phrase: Phrase) -> Expression:
        """What follows "the sum of" and its like. No operand may hold an operator: its reach is unclear."""
        operands = [self._operand()]
        if not phrase.joiners:
            tail = _OF_ONE.get(phrase.operation)
            return self._finished((*operands[0], *tail) if tail else self._apply(phrase.operation, operands[0]))
        while self._peek().kind == "comma":
            self._take()
            if self._peek().text not in phrase.joiners:
                operands.append(self._operand())
        if len(operands) < 3 or self._peek() is not _END:
            if self._take().text not in phrase.joiners:
                raise Refusal("the phrase is incomplete")
            operands.append(self._operand())
        if phrase.operation in _OF_MANY:
            return self._finished(_OF_MANY[phrase.operation](operands))
        if len(operands) != 2:
            raise Refusal("the phrase takes two numbers")
        return self._finished(_OF_TWO[phrase.operation](*operands))

    def _peek(self, offset: int = 0) -> Lexeme:
        index = self.index + offset
        return self.lexemes[index] if 0 <= index < len(self.lexemes) else _END

    def _take(self) -> Lexeme:
        self.index += 1
        return self._peek(-1)

    def _expect(self, kind: str) -> Lexeme:
        if self._peek().kind != kind:
            raise self._unexpected()
        return self._take()

    def _unexpected(self) -> Refusal:
        text = self._peek().text
        return Refusal(f"{text[:20]!r} does not fit here" if text else "the calculation is incomplete")

    def _finished(self, expression: Expression) -> Expression:
        self._expect("end")
        return expression

    def _touches(self, offset: int = 0) -> bool:
        """Whether no space comes before a lexeme."""
        return self._peek(offset - 1).end == self._peek(offset).start

    def _at_fraction(self, offset: int = 0) -> bool:
        """Whether a fraction is written as one word here, like 3/4."""
        top, slash, bottom = (self._peek(offset + step) for step in range(3))
        shape = top.text.isdigit() and not top.label and slash.text == "/" and bottom.text.isdigit()
        return shape and self._touches(offset + 1) and self._touches(offset + 2)

    def _fraction(self) -> Expression:
        top, _, bottom = self._take(), self._take(), self._take()
        if self._peek().kind in ("power", "exponent") or (self._peek().text == "/" and self._touches()):
            raise Refusal("it is unclear where a fraction ends")
        return Number(top.value, bottom.label), Number(bottom.value), DIVIDE

    def _operand(self) -> Expression:
        if self._peek().text == "-" and self._touches(1) and self._at_fraction(1):
            self._take()
            return (*self._fraction(), NEGATE)
        return self._fraction() if self._at_fraction() else self._signed()

    def _sum(self) -> Expression:
        items = list(self._product())
        while self._peek().kind in ("add", "subtract"):
            operation = Apply(self._take().kind, 2)
            items += (*self._product(), operation)
        return tuple(items)

    def _product(self) -> Expression:
        items = list(self._factor())
        divided = False  # by more than the bar of a fraction
        while True:
            kind = self._peek().kind
            if kind == "divide":
                divided = divided or not self._at_fraction(-1)
                items += (*self._divisor(), DIVIDE)
            elif kind == "multiply":
                self._check_letter_x()
                self._take()
                factor = self._factor()
                # "12/20 × 100%" asks for the same value as a percentage.
                items += (AS_PERCENT,) if factor == (Number(Fraction(1), (PERCENT,)),) else (*factor, MULTIPLY)
            elif kind == "of" and not divided:
                self._take()
                items += (*self._factor(), MULTIPLY)
            elif self._at_implied_product():
                if (items[-1] == DIVIDE and self._peek(-1).kind != "close") or divided:
                    raise Refusal("a product without a sign after a division has two readings")
                items += (*self._power(), MULTIPLY)
            else:
                return tuple(items)

    def _factor(self) -> Expression:
        # In "3/4 hour" the unit belongs to the whole fraction.
        return self._fraction() if self._at_fraction() and self._peek(2).label else self._signed()

    def _divisor(self) -> Expression:
        after_fraction, spaced = self._at_fraction(-3), not (self._touches() and self._touches(1))
        sign = self._take()
        if sign.text == "/" and not spaced:
            return self._signed()
        if sign.text == "/" and self._at_fraction() and not after_fraction:
            raise Refusal("a division by a fraction without brackets has two readings")
        divisor = self._operand()
        if self._peek().text == "/" and self._touches() and self._touches(1):
            raise Refusal("it is unclear where the divisor ends")
        return divisor

    def _check_letter_x(self) -> None:
        """The letter x is a variable in "3x-4" and "2x(1+2)", and marks hexadecimal in "0x10"."""
        if self._peek().text != "x":
            return
        before, after = self._touches(), self._touches(1)
        if self._peek(1).kind != "number" and (after or before) and self._peek(-1).kind != "close":
            raise Refusal("x may be a variable")
        if before and after and self._peek(-1).text == "0":
            raise Refusal("the number may be hexadecimal")

    def _at_implied_product(self) -> bool:
        previous, lexeme = self._peek(-1), self._peek()
        if (previous.label and previous.label != ("$",)) or previous.kind not in ("number", "close", "name"):
            return False
        if lexeme.kind == "open":
            indexed = previous.kind == "name" and (lexeme.text == "[" or previous.text == "e")
            return lexeme.text != "{" and not indexed and (self._touches() or previous.text == ")")
        return lexeme.kind == "function" or (lexeme.kind == "name" and CONSTANTS.get(lexeme.text.strip("\\")) == "π")

    def _signed(self) -> Expression:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Refusal(TOO_DEEP)
        sign = self._peek()
        if sign.kind == "negative" or (sign.text in ("-", "–") and self._touches(1)):
            self._take()
            if self._peek(1).kind in ("power", "exponent") and self._peek(1).text[0].isalpha():
                raise Refusal("a power in words may or may not include the sign")
            result = (*self._signed(), NEGATE)
        else:
            if sign.text == "+" and self._touches(1) and self._peek(-1).kind == "open":
                self._take()
            result = self._power()
        self.depth -= 1
        return result

    def _power(self) -> Expression:
        base = self._atom()
        if self._peek().kind == "exponent":
            return (*base, Number(self._take().value), POWER)
        if self._peek().kind != "power":
            return base
        self._take()
        if self._at_fraction() and self._peek().value == 1:
            raise Refusal("the exponent may be the whole fraction")
        exponent = self._signed()
        if self._peek(-1).kind == "number" and self._at_implied_product() and self._touches():
            raise Refusal("it is unclear where the exponent ends")
        first = exponent[0]
        if isinstance(first, Number) and self._peek(-1).kind == "number" and exponent[1:] in ((), (NEGATE,)):
            # In "10^3 kg" the unit belongs to the whole power.
            unit = () if PERCENT in first.label else self._outer_unit()
            return (*base, Number(first.value), *exponent[1:], POWER, *unit)
        return (*base, *exponent, POWER)

    def _atom(self) -> Expression:
        kind = self._peek().kind
        if kind == "open":
            return self._bracket()
        if kind not in ("number", "name", "fraction", "function"):
            raise self._unexpected()
        lexeme = self._take()
        if kind == "number":
            return (Number(lexeme.value, lexeme.label),)
        if kind == "name":
            return (Apply(CONSTANTS.get(lexeme.text.removeprefix("\\"), lexeme.text), 0),)
        if kind == "fraction":
            top, bottom = self._bracket(), self._bracket(outer_unit=False)
            return (*top, *bottom, DIVIDE, *self._outer_unit())
        return self._function(lexeme)

    def _bracket(self, outer_unit: bool = True) -> Expression:
        opener = self._expect("open")
        inside = self._sum()
        self._close(opener)
        return (*inside, *self._outer_unit()) if outer_unit else inside

    def _close(self, opener: Lexeme) -> None:
        if self._expect("close").text != _CLOSERS[opener.text]:
            raise Refusal("the brackets do not match")

    def _outer_unit(self) -> Expression:
        """The unit after a closing bracket or an exponent, as a factor of one."""
        label = self._peek(-1).label
        return (Number(Fraction(1), label), MULTIPLY) if label else ()

    def _function(self, lexeme: Lexeme) -> Expression:
        if lexeme.text in self.arities:
            return self._formula(lexeme.text)
        name = FUNCTIONS.get(lexeme.text.removeprefix("\\"))
        if name == "log":
            raise Refusal("log has no clear base")
        if name is None:
            if self._peek().kind == "function":
                raise self._unexpected()
            base = self._atom() if lexeme.text.endswith("_") else (Number(lexeme.value),)
            return _call("log", base, self._argument(lexeme))
        if lexeme.text == r"\sqrt" and self._peek().text == "[":
            return _call("root", self._bracket(), self._bracket())
        return self._apply(name, self._argument(lexeme))

    def _apply(self, function: str, argument: Expression) -> Expression:
        if function not in TRIGONOMETRIC:
            return _call(function, argument)
        first = argument[0]
        bare = argument[1:] in ((), (NEGATE,)) and not self.radians
        if bare and isinstance(first, Number) and not first.label and first.value and first.value % 15 == 0:
            raise Refusal(f"an angle of {first.value} may be meant in degrees")
        return _call(function, _in_radians(argument))

    def _argument(self, function: Lexeme) -> Expression:
        if self._peek().kind == "open":
            argument = self._bracket(outer_unit=False)
            if self._peek(-1).label:
                raise Refusal("the unit after a function is unclear")
            return argument
        if self._peek().kind not in ("number", "name"):
            raise self._unexpected()
        argument = self._atom()
        followers = (
            "add",
            "subtract",
            "close",
            "end",
            *(("multiply", "divide") if function.text in "√∛" else ()),
        )
        if self._peek().kind not in followers:
            raise Refusal(f"it is unclear where the argument of {function.text} ends")
        return argument

    def _formula(self, name: str) -> Expression:
        opener = self._expect("open")
        arguments = [] if self._peek().kind == "close" else [self._sum()]
        while self._peek().kind == "comma":
            self._take()
            arguments.append(self._sum())
        self._close(opener)
        if len(arguments) != self.arities[name]:
            raise Refusal(f"{name} takes {self.arities[name]} arguments, not {len(arguments)}")
        return _call(name, *arguments)
