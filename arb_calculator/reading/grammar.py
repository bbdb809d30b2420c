"""Lexemes → expression. Wherever people disagree about what a notation means, it is refused.

sum     = product {("+" | "-") product}
product = signed {("*" | "/" | "of") signed | power}
signed  = "-" signed | power
power   = atom ["!"] [exponent | "^" signed]
atom    = number | name | bracket | function argument | "\\frac" bracket bracket
"""

from collections.abc import Mapping
from fractions import Fraction

from arb_calculator.expressions import DIVIDE, MAX_NESTING, MULTIPLY, NEGATE, POWER, TOO_DEEP, Apply, Refusal

from .scanner import CONSTANTS, FUNCTIONS, LIST_FUNCTIONS, Lexeme
from .units import AS_PERCENT, NO_UNIT, PERCENT, Quantity, Terms

_END = Lexeme("end", "", -1, -1)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def unaccounted(text: str) -> Refusal:
    return Refusal(f"cannot account for {text[:20]!r}" if text else "the calculation is incomplete")


def _call(name: str, *arguments: Terms) -> Terms:
    return (*(term for argument in arguments for term in argument), Apply(name, len(arguments)))


class Parser:
    """Reads all of a list of lexemes, or refuses. `arities` holds the mounted formulas."""

    def __init__(self, lexemes: list[Lexeme], arities: Mapping[str, int], latex: bool = False) -> None:
        self.lexemes, self.arities, self.latex = lexemes, arities, latex
        self.index = self.depth = 0

    def expression(self) -> Terms:
        return self._finished(self._sum())

    def operand(self) -> Terms:
        """One operand of a phrase. It may hold no operator outside brackets, whose reach would be unclear."""
        return self._finished(self._operand())

    def _peek(self, offset: int = 0) -> Lexeme:
        index = self.index + offset
        return self.lexemes[index] if 0 <= index < len(self.lexemes) else _END

    def _take(self) -> Lexeme:
        self.index += 1
        return self._peek(-1)

    def _expect(self, kind: str) -> Lexeme:
        if self._peek().kind != kind:
            raise unaccounted(self._peek().text)
        return self._take()

    def _finished(self, terms: Terms) -> Terms:
        self._expect("end")
        return terms

    def _touches(self, offset: int = 0) -> bool:
        return not self._peek(offset).spaced

    def _at_fraction(self, offset: int = 0) -> bool:
        """Whether a fraction is written as one word here, like 3/4."""
        top, slash, bottom = self._peek(offset), self._peek(offset + 1), self._peek(offset + 2)
        shape = slash.text == "/" and top.text.isdigit() and top.unit is NO_UNIT and bottom.text.isdigit()
        return shape and not top.terms and not bottom.terms and not slash.spaced and not bottom.spaced

    def _fraction(self) -> Terms:
        top, _, bottom = self._take(), self._take(), self._take()
        if self._peek().kind in ("power", "exponent") or (self._peek().text == "/" and self._touches()):
            raise Refusal("it is unclear where a fraction ends")
        return Quantity(top.value, bottom.unit), Quantity(bottom.value), DIVIDE

    def _operand(self) -> Terms:
        if self._peek().text == "-" and self._touches(1) and self._at_fraction(1):
            self._take()
            return (*self._fraction(), NEGATE)
        return self._fraction() if self._at_fraction() else self._signed()

    def _sum(self) -> Terms:
        terms = list(self._product())
        while self._peek().kind in ("add", "subtract"):
            operation = Apply(self._take().kind, 2)
            terms += (*self._product(), operation)
        return tuple(terms)

    def _product(self) -> Terms:
        terms = list(self._factor())
        divided = False  # by more than the bar of a fraction
        while True:
            kind = self._peek().kind
            if kind == "divide":
                divided = divided or not self._at_fraction(-1)
                terms += (*self._divisor(), DIVIDE)
            elif kind == "multiply" or (kind == "of" and not divided):
                self._take()
                factor = self._factor()
                # "12/20 × 100%" asks for the same value as a percentage.
                terms += (AS_PERCENT,) if factor == (Quantity(Fraction(1), PERCENT),) else (*factor, MULTIPLY)
            elif self._at_implied_product():
                if (terms[-1] == DIVIDE and self._peek(-1).kind != "close") or divided:
                    raise Refusal("a product without a sign after a division has two readings")
                terms += (*self._power(), MULTIPLY)
            else:
                return tuple(terms)

    def _factor(self) -> Terms:
        # In "3/4 hour" the unit belongs to the whole fraction.
        return self._fraction() if self._at_fraction() and self._peek(2).unit is not NO_UNIT else self._signed()

    def _divisor(self) -> Terms:
        after_fraction, spaced = self._at_fraction(-3), not (self._touches() and self._touches(1))
        slash = self._take().text == "/"
        if slash and spaced and self._at_fraction() and not after_fraction:
            raise Refusal("a division by a fraction without brackets has two readings")
        divisor = self._signed() if slash and not spaced else self._operand()
        scaled = self._peek().kind == "multiply" and self._peek(1).text == "10"
        if scaled and self._peek(2).kind in ("power", "exponent"):
            raise Refusal("a power of ten after a division may belong to the divisor")
        if self._peek(-1).kind == "factorial" and self._peek().kind == "multiply":
            raise Refusal("it is unclear where the divisor ends")
        if spaced and self._peek().text == "/" and self._touches() and self._touches(1):
            raise Refusal("it is unclear where the divisor ends")
        return divisor

    def _at_implied_product(self) -> bool:
        previous, lexeme = self._peek(-1), self._peek()
        if previous.kind not in ("number", "close", "name") or previous.end > previous.start + len(previous.text):
            return False
        if lexeme.kind == "open":
            is_call = previous.text == "e" or (lexeme.text == "[" and previous.kind != "number")
            return lexeme.text != "{" and not is_call and (self._touches() or self.latex)
        return lexeme.kind == "function" or CONSTANTS.get(lexeme.text.strip("\\")) == "π"

    def _signed(self) -> Terms:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Refusal(TOO_DEEP)
        sign = self._peek()
        if sign.kind == "negative" or (sign.text in ("-", "–") and self._touches(1)):
            self._take()
            if self._peek(1).kind in ("power", "exponent") and self._peek(1).text[0].isalpha():
                raise Refusal("a power in words may or may not include the sign")
            terms = (*self._signed(), NEGATE)
        else:
            if sign.text == "+" and self._touches(1) and self._peek(-1).kind == "open":
                self._take()
            terms = self._power()
        self.depth -= 1
        return terms

    def _power(self) -> Terms:
        base = self._atom()
        if self._peek().kind == "factorial":
            self._take()
            base = _call("factorial", base)
        if self._peek().kind in ("exponent", "power") and self._peek(-1).unit.powers and not self._peek(-1).unit.money:
            raise Refusal("the exponent may belong to the unit")
        if self._peek().kind == "exponent":
            return (*base, Quantity(self._take().value), POWER)
        if self._peek().kind != "power":
            return base
        self._take()
        # LaTeX raises only the next digit.
        runs_on = self.latex and self._peek().kind == "number" and len(self._peek().text) > 1
        if runs_on or (self._at_fraction() and self._peek().value == 1):
            raise Refusal("it is unclear where the exponent ends")
        first, *rest = self._signed()
        ends_in_number = self._peek(-1).kind == "number"
        if ends_in_number and not self.latex and self._at_implied_product() and self._touches():
            raise Refusal("it is unclear where the exponent ends")
        if isinstance(first, Quantity) and ends_in_number and rest in ([], [NEGATE]) and not first.unit.percent:
            # In "10^3 kg" the unit belongs to the whole power.
            return (*base, Quantity(first.value), *rest, POWER, *self._outer_unit())
        return (*base, first, *rest, POWER)

    def _atom(self) -> Terms:
        if self._peek().kind == "open":
            return (*self._bracket(), *self._outer_unit())
        lexeme = self._take()
        if lexeme.kind == "number":
            return lexeme.terms or (Quantity(lexeme.value, lexeme.unit),)
        if lexeme.kind == "name":
            return (Apply(CONSTANTS.get(lexeme.text.removeprefix("\\"), lexeme.text), 0),)
        if lexeme.kind == "fraction":
            return (*self._bracket(), *self._bracket(), DIVIDE, *self._outer_unit())
        if lexeme.kind == "function":
            return self._function(lexeme)
        raise unaccounted(lexeme.text)

    def _bracket(self) -> Terms:
        first, *others = self._arguments()
        if others:
            raise unaccounted(",")
        if self._peek(-3).text == "(" and self._peek(-2).unit.money and self._peek(-4).kind not in ("number", "close"):
            raise Refusal("an amount in brackets may be negative")
        return first

    def _arguments(self) -> list[Terms]:
        opener, arguments = self._expect("open"), [self._sum()]
        while self._peek().kind == "comma":
            self._take()
            arguments.append(self._sum())
        if self._expect("close").text != _CLOSERS[opener.text]:
            raise Refusal("the brackets do not match")
        return arguments

    def _outer_unit(self) -> Terms:
        """The unit after a closing bracket or an exponent, as a factor of one."""
        unit = self._peek(-1).unit
        return () if unit is NO_UNIT else (Quantity(Fraction(1), unit), MULTIPLY)

    def _function(self, lexeme: Lexeme) -> Terms:
        name = FUNCTIONS.get(lexeme.text.removeprefix("\\"))
        if lexeme.text in self.arities or lexeme.text.removeprefix("\\") in LIST_FUNCTIONS:
            return self._call_with_list(lexeme.text.removeprefix("\\"))
        if name == "log":
            raise Refusal("log has no clear base")
        if name is None:
            if self._peek().kind == "function":
                raise unaccounted(self._peek().text)
            base = self._atom() if lexeme.text.endswith("_") else (Quantity(lexeme.value),)
            return _call("log", base, self._argument(lexeme))
        if lexeme.text == r"\sqrt" and self._peek().text == "[":
            return _call("root", self._bracket(), self._bracket())
        return _call(name, self._argument(lexeme))

    def _argument(self, function: Lexeme) -> Terms:
        if self._peek().kind == "open":
            argument = self._bracket()
            if self._outer_unit():
                raise Refusal("the unit after a function is unclear")
            return argument
        if self._peek().kind not in ("number", "name"):
            raise unaccounted(self._peek().text)
        argument = self._atom()
        is_root_sign = function.text in "√∛" and self._peek().kind in ("multiply", "divide")
        if self._peek().kind not in ("add", "subtract", "close", "end") and not is_root_sign:
            raise Refusal(f"it is unclear where the argument of {function.text} ends")
        return argument

    def _call_with_list(self, name: str) -> Terms:
        if self._peek(1).kind == "close":
            self.index += 2
            arguments = []
        else:
            arguments = self._arguments()
        least, most = (self.arities[name],) * 2 if name in self.arities else LIST_FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            raise Refusal(f"{name} takes {least} arguments, not {len(arguments)}")
        if name == "round" and name not in self.arities and len(arguments) == 1:
            arguments.append((Quantity(Fraction(0)),))
        return _call(f"{name}()" if name in self.arities else name, *arguments)
