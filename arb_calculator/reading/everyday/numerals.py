"""Numbers that take several lexemes: "forty-two", "2.5 million", "45k", "two and a half", "1 1/2"."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from arb_calculator.expressions import Refusal
from arb_calculator.reading.language import Language
from arb_calculator.reading.scanner import BINARY, Lexeme
from arb_calculator.reading.units import PERCENT

from .wording import Numerals

# Each word has a letter: u a digit, n ten to nineteen, t tens, h hundred, s a larger scale, f a denominator,
# a an article, & "and", p "point". A number in digits is d, and a measure m.
_SMALL = "(?:tu?|n|u)"
_GROUP = f"(?:(?:{_SMALL}|a)h(?:&?{_SMALL})?|{_SMALL})"
_WHOLE = f"(?:(?:{_GROUP}|a)s(?:{_GROUP}s)*(?:&?{_GROUP})?|{_GROUP})"
_NUMBER = re.compile(
    rf"(?:{_WHOLE}|d)(?<![sh])&[au]fs?|{_SMALL}pu+s?|[au]f(?:a(?=m))?|fa(?:s|(?=m))|{_WHOLE}|d(?:hs?|s(?:{_GROUP}(?![sf]))?)"
    r"|(?<![dunt])a(?=m)"
)


def _letter(word: str, language: Language) -> str:
    numerals = language.everyday.numerals
    if (value := numerals.values.get(word)) is not None:
        return "u" if value < 10 else "n" if value < 20 else "t" if value < 100 else "h" if value == 100 else "s"
    return "f" if word in numerals.parts else numerals.particles.get(word, "m" if word in language.measures else "?")


def _whole(values: list[Fraction]) -> Fraction:
    total = group = Fraction(0)
    for place, value in enumerate(values):
        if not place or value < 100:
            group += value
        elif value == 100:
            group *= value
        else:
            total, group = total + group * value, Fraction(0)
    return total + group


def _value(letters: str, words: list[str], first: Lexeme, numerals: Numerals) -> Fraction:
    values = [Fraction(numerals.values.get(word, numerals.parts.get(word, 1))) for word in words]
    values[0] = first.value if letters[0] == "d" else values[0]
    scale = values[-1] if letters[-1] == "s" else 1
    if (part := letters.find("f")) >= 0:
        whole = _whole(
            [value for value, letter in zip(values, letters[: max(0, part - 1)], strict=False) if letter != "&"]
        )
        return (whole + (values[part - 1] if part else 1) / values[part]) * scale
    if (point := letters.find("p")) >= 0:
        digits = values[point + 1 : point + 1 + letters[point:].count("u")]
        return (sum(values[:point]) + sum((digit / 10**n for n, digit in enumerate(digits, 1)), Fraction(0))) * scale
    return _whole([value for value, letter in zip(values, letters, strict=True) if letter != "&"])


def _in_words(lexemes: list[Lexeme], language: Language) -> list[tuple[int, int, Fraction]]:
    """The first and last lexeme of each number that has words in it, and its value."""
    words: list[str] = []
    owners: list[int] = []
    letters = ""
    for index, lexeme in enumerate(lexemes):
        is_digits = lexeme.kind == "number" and not lexeme.unit.percent
        for word in lexeme.text.lower().split("-") if lexeme.kind == "word" else [""]:
            words.append(word)
            owners.append(index)
            letters += "d" if is_digits else _letter(word, language)
    found, numerals = [], language.everyday.numerals
    for match in _NUMBER.finditer(letters):
        start, end = match.span()
        first, last = owners[start], owners[end - 1]
        cuts_a_word = owners[start - 1 : start] == [first] or owners[end : end + 1] == [last]
        # "Three quarters" are coins, unless they are a part of something.
        is_coins = words[end - 1] in language.measures and "&" not in match[0] and letters[end : end + 1] != "m"
        is_coins = is_coins and all(lexeme.kind != "of" for lexeme in lexemes[last + 1 : last + 2])
        # In "$3 a day" the article means "per".
        is_per = match[0] == "a" and re.search("[dunths]m?$", letters[max(0, start - 2) : start]) is not None
        scales = [numerals.values[words[place]] for place in range(start, end) if letters[place] == "s"]
        if not (cuts_a_word or is_coins or is_per or any(first <= second for first, second in pairwise(scales))):
            found.append((first, last, _value(match[0], words[start:end], lexemes[first], numerals)))
    return found


def _is_operand(lexemes: list[Lexeme], first: int, last: int, numbers: set[int], is_share: bool) -> bool:
    """In running text, number words count only where an operator joins them to another number."""
    for sign, other in ((first - 1, first - 2), (last + 1, last + 2)):
        if 0 <= other < len(lexemes) and (other in numbers or lexemes[other].kind == "number"):
            joins = lexemes[sign].kind in BINARY and (lexemes[sign].text.isalpha() or lexemes[sign].text not in "-–/")
            if joins or (lexemes[sign].kind == "of" and (is_share or sign < first)):
                return True
    return False


def _merged(parts: list[Lexeme], value: Fraction, line: str) -> Lexeme:
    first, end = parts[0], parts[-1].end
    is_scaled = value >= 1000 and (first.kind == "number" or not value % 1000)
    return replace(first, kind="number", text=line[first.start : end], end=end, value=value, is_scaled=is_scaled)


def _short_forms(
    lexemes: list[Lexeme], language: Language, asked: bool, is_plain: bool
) -> list[tuple[int, int, Fraction]]:
    """As `_in_words`, for "45k" and for mixed numbers."""
    found, numerals = [], language.everyday.numerals
    for index, (number, suffix) in enumerate(pairwise(lexemes)):
        if number.kind != "number" or number.unit.percent:
            continue
        scale = None if suffix.spaced else numerals.suffixes.get(suffix.text.lower())
        # Elsewhere k may be a variable.
        if scale and (number.unit.money or (suffix.text == "k" and (asked or (is_plain and number.value >= 10)))):
            found.append((index, index + 1, number.value * scale))
        elif (
            asked
            and number.text.isdigit()
            and (part := numerals.parts.get(suffix.text))
            and suffix.text not in language.measures
        ):
            # "2 fifths", unlike "2 fifth graders"
            found += (
                [(index, index + 1, number.value / part)] if (number.value == 1) != suffix.text.endswith("s") else []
            )
        elif (asked or not index) and number.text.isdigit() and suffix.text.isdigit() and index + 3 < len(lexemes):
            slash, bottom = lexemes[index + 2 : index + 4]
            is_tight = slash.text == "/" and not slash.spaced and not bottom.spaced and bottom.text.isdigit()
            if is_tight and 0 < suffix.value < bottom.value <= 64:
                found.append((index, index + 3, number.value + suffix.value / bottom.value))
    return found


def fold_numerals(lexemes: list[Lexeme], line: str, language: Language, asked: bool, is_plain: bool) -> list[Lexeme]:
    """Make each such number one lexeme. A text is plain if it shows no algebra."""
    numerals = language.everyday.numerals
    spoken = (word for lexeme in lexemes if lexeme.kind == "word" for word in lexeme.text.lower().split("-"))
    has_words = any(
        word in numerals.values or word in numerals.parts or (asked and word in numerals.particles) for word in spoken
    )
    worded = _in_words(lexemes, language) if has_words else []
    short = _short_forms(lexemes, language, asked, is_plain)
    if not worded and not short:
        return lexemes
    ends = {index for first, last, _ in worded for index in (first, last)}
    folded, taken = list[Lexeme](), 0
    for first, last, value in sorted(worded + short):
        is_percent = last + 1 < len(lexemes) and bool(re.fullmatch(language.percent, lexemes[last + 1].text))
        last += is_percent
        is_operand = lexemes[first].kind == "number" or _is_operand(lexemes, first, last, ends, is_percent or value < 1)
        is_article = first == last and lexemes[first].text.lower() in numerals.particles
        if first >= taken and (asked or (is_operand and not is_article)):
            number = _merged(lexemes[first : last + 1], value / 100 if is_percent else value, line)
            folded += [*lexemes[taken:first], replace(number, unit=PERCENT) if is_percent else number]
            taken = last + 1
    return folded + lexemes[taken:]


def check_reach(run: list[Lexeme], operations: set[str]) -> None:
    """Words may reach further than signs do, as in "2 + 3 million" and "a third of 9 + 3"."""
    if all(lexeme.text.isdigit() for lexeme in run if lexeme.kind == "number"):
        return
    kinds = " ".join("part" if lexeme.text[0].isalpha() and lexeme.kind == "number" else lexeme.kind for lexeme in run)
    if re.search("part of .*(?:add|subtract)", kinds):
        raise Refusal("it is unclear of how much the part is taken")
    numbers = [lexeme for lexeme in run if lexeme.kind == "number" and not lexeme.unit.percent]
    letters = [number for number in numbers if number.label == "m"]
    if letters and any(number.is_scaled or number.unit.money for number in numbers):
        raise Refusal("m may be metres or millions")
    largest = max((number.value for number in numbers if number.is_scaled), default=0)
    has_small = any(not number.is_scaled and number.value < 1000 and number.value * 200 < largest for number in numbers)
    if has_small and not operations <= {"multiply", "divide", "negate", "power"}:
        raise Refusal("a scale such as million may belong to several numbers")
