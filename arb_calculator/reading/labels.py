"""The words after a number. They are its unit only where there is evidence that they name one."""

import re
from collections import Counter
from itertools import compress, pairwise

from .language import Language, Measure, classes_of
from .scanner import BINARY, Lexeme
from .units import NO_UNIT, Unit

MAX_LABEL_WORDS = 12

# A label is matched by the roles of its words: m measure, s "square" or "cubic", ² an exponent, n noun, a adjective,
# g a participle, w another word of the language, t "times", o "of", p "per", e "each", r preposition, d determiner,
# v a verb or connective.
# Its head is the evidence. What follows the head describes it, unless it asks for another measure.
_MEASURE = r"(?:s\.?)?m\.?²?"
_HEAD = rf"[angw]*(?:{_MEASURE}|s?n)|a+|t(?![^pe])"
_TAIL = rf"(?:[pe][angw]*{_MEASURE}|[ro][dae][angw]*m|[angwdorpes])*(?<![dorp])"
_REMARK = r"\((?:(?!rm)[angwdorpesvm])+\)"
_LABEL = re.compile(rf"(?:{_HEAD}|[pe][angw]*{_MEASURE}|r[dpe]?[angw]*n){_TAIL}(?:{_REMARK})?|{_REMARK}")
_AFTER_PRICE = re.compile(
    rf"(?:{_HEAD}|g|[pe](?:[angw]*{_MEASURE}|[angws])|e|r[dpe]?[angw]+){_TAIL}(?:{_REMARK})?|{_REMARK}"
)
_ALONE = re.compile(rf"a?{_MEASURE}(?:[pe]{_MEASURE})?(?![nm])|[ang]*n")
_ROLES = {
    "times": "t", "reserved": "?", "each": "e", "per": "p", "square": "s", "cubic": "s", "measure": "m", "noun": "n",
    "adjective": "a", "preposition": "r", "determiner": "d", "copula": "v", "aside": "v", "discourse": "v", "link": "r",
}  # fmt: skip


def _role(lexeme: Lexeme, language: Language, nouns: frozenset[str], in_language: bool) -> str:
    text, classes = lexeme.text, classes_of(lexeme.text, language)
    if lexeme.kind != "word":
        return {"/": "p", "²": "²", "³": "²"}.get(text, text if text in "()." else "?")
    if language.lexemes.get(text) == "of":
        return "o"
    if (len(text) == 1 and text.isupper() and text != "L") or text in language.other_units:
        return "?"  # a variable, unlike the units g, h, m and s
    if role := next((role for name, role in _ROLES.items() if name in classes), ""):
        return role
    if "word" not in classes or (len(text) < 3 and "known" not in classes):
        return "?"
    if text.lower() in nouns or (in_language and "plural" in classes):
        return "n"
    return "?" if not in_language else "w" if classes.isdisjoint(("participle", "verb")) else "g"


def _roles(label: list[Lexeme], language: Language, nouns: frozenset[str], in_language: bool) -> str:
    """Each word's role. Before another word "in" is no inch, and "degrees" before a scale no angle."""
    roles = [_role(lexeme, language, nouns, in_language) for lexeme in label]
    for index, (lexeme, following) in enumerate(pairwise(label)):
        measure, next_measure = (language.measures.get(item.text.lower()) for item in (lexeme, following))
        if "preposition" in classes_of(lexeme.text, language) and following.kind == "word":
            roles[index] = "r" if index or "preposition" not in classes_of(following.text, language) else roles[index]
        elif measure and next_measure and (measure.family, next_measure.family) == ("angle", "temperature"):
            roles[index] = "a"
    return "".join(roles)


def _unit(owner: Unit, label: list[Lexeme], roles: str, language: Language) -> Unit:
    """The unit that a label gives its number: what is named before "per", over what is named after it."""
    powers: Counter[Measure] = Counter(dict(owner.powers))
    for part in re.finditer("(?:^|[pe])[^per]*", re.split("r|(?<=.)\\(", roles)[0]):
        names = [lexeme.text.lower() for lexeme in label[part.start() : part.end()]]
        places = [place for place, role in enumerate(part[0].partition("o")[0]) if role == "m"]
        if not places or (part.start() == 0 and part[0][0] not in "pe" and owner.powers):
            continue
        name, sign = names[places[-1]], -1 if part[0][0] in "pe" else 1
        cubed = "³" in names or "3" in names or any("cubic" in classes_of(word, language) for word in names)
        above, below = language.rates.get(name, (name, ""))
        powers[language.measures[above]] += sign * (3 if cubed else 2 if re.search("[s²]", part[0]) else 1)
        powers.subtract([language.measures[below]] if below else [])
    is_counted = not powers and "n" in roles and not re.search("[pr(]", roles)
    noun = label[roles.index("n")].text.lower() if is_counted and not owner.percent else ""
    holds = "container" in classes_of(noun, language)
    letter = roles[0] == "m" and len(label[0].text) == 1 and label[0].text.isalpha()
    return Unit(tuple(item for item in powers.items() if item[1]), owner.percent, noun, holds, roles[-1] == "e", letter)


def _candidates(lexemes: list[Lexeme], index: int) -> list[Lexeme]:
    """The lexemes from `index` on that could be a label, with the "^2" of "m^2" as one."""
    label: list[Lexeme] = []
    while index < len(lexemes) and len(label) <= MAX_LABEL_WORDS:
        lexeme, following = lexemes[index], lexemes[min(index + 1, len(lexemes) - 1)]
        after_word = bool(label) and label[-1].kind == "word"
        if after_word and lexeme.text == "^" and following.text in ("2", "3"):
            lexeme, index = Lexeme("exponent", "²³"[int(following.text) - 2], lexeme.start, following.end), index + 1
        elif not (
            lexeme.kind == "word"
            or (lexeme.text in ("/", "(") and following.kind == "word")
            or (
                after_word
                and (lexeme.text in ("²", "³", ".") or (lexeme.text == ")" and any(item.text == "(" for item in label)))
            )
        ):
            break
        label.append(lexeme)
        index += 1
    return label


def is_year(lexeme: Lexeme) -> bool:
    return lexeme.kind == "number" and len(lexeme.text) == 4 and 1900 <= lexeme.value <= 2050


def _counts(owner: Lexeme, roles: str, classes: frozenset[str], is_last: bool, years: int) -> bool:
    """Whether a number counts its label's nouns, unlike "2023 sales" and the last number of "3 x 4 room area"."""
    if "n" not in roles and roles[0] != "(":
        return True
    if is_year(owner) and ("quantity" in classes or (owner.value % 50 and (years > 1 or "plural" not in classes))):
        return False
    agrees = owner.value == 1 or owner.unit != NO_UNIT or not classes.isdisjoint(("plural", "uncounted", "measure"))
    return agrees or not is_last


def attach_labels(lexemes: list[Lexeme], language: Language, in_language: bool) -> list[Lexeme]:
    """Fold each label into its number or closing bracket.

    A word is a noun if the language lists it, or if it is a plural in text of that language or after two numbers.
    """
    counted = [
        word.text.lower() for number, word in pairwise(lexemes) if number.kind == "number" and word.kind == "word"
    ]
    stems = Counter(lexeme.text.lower()[:5] for lexeme in lexemes if lexeme.kind == "word")
    is_evidence = [in_language or "plural" in classes_of(word, language) for word in counted]
    nouns = frozenset(word for word in compress(counted, is_evidence) if stems[word[:5]] > 1 or word + "s" in counted)
    years = sum(map(is_year, lexemes)) if counted else 0
    attached: list[Lexeme] = []
    index = 0
    while index < len(lexemes):
        owner, index = lexemes[index], index + 1
        in_calculation = bool(attached) and attached[-1].kind in BINARY | {"of"}
        attached.append(owner)
        if owner.kind not in ("number", "close") or not (label := _candidates(lexemes, index)):
            continue
        is_added = len(attached) > 1 and attached[-2].kind in ("add", "subtract")
        if owner.unit.percent and is_added and not any(item.kind in BINARY for item in lexemes[index : index + 20]):
            continue  # the words of "$80 + 10% tip" are a phrase's
        roles = _roles(label, language, nouns, in_language)
        following = next((item.kind for item in lexemes[index : index + 20] if item.start >= label[-1].end), "close")
        in_calculation = following in BINARY or (following == "close" and (in_calculation or owner.kind == "close"))
        whole = (_AFTER_PRICE if owner.unit.powers else _LABEL).fullmatch(roles) if in_calculation else None
        match = whole or (None if owner.unit.percent else _ALONE.match(roles))
        may_touch = "p" if owner.unit.money else "mp"  # "5cm" and "$5/day", but not "3x" or "$2m"
        if not match or not (label[0].spaced or roles[0] in may_touch):
            continue
        classes = frozenset().union(*(classes_of(lexeme.text, language) for lexeme in label[: match.end()]))
        is_first_label = following == "close" and all(item.unit is NO_UNIT for item in attached)
        if not _counts(owner, match[0], classes, is_first_label and in_calculation, years):
            continue
        last = classes_of(label[match.end() - 1].text, language)
        if not whole and not last.isdisjoint(("verb", "copula", *(["preposition"] * (following == "number")))):
            continue  # "3 boys cost", "40 in 40 - 36"
        owner.unit, owner.end = _unit(owner.unit, label, match[0], language), label[match.end() - 1].end
        owner.label = "".join(" " * item.spaced + item.text for item in label[: match.end()])
        while index < len(lexemes) and lexemes[index].start < owner.end:
            index += 1
    return attached
