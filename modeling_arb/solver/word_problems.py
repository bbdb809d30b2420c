"""Whether a user's turn is a word problem: it asks for a quantity and gives the numbers to work it out from."""

import re

MAX_PROBLEM_CHARS = 1500

_NUMBER = re.compile(
    r"(?<![a-z\d])\d[\d,.:]*|[½⅓⅔¼¾]|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand"
    r"|dozens?|half|twice|thrice|doubled?|tripled?|thirds?|quarters?)\b"
)
# "in 1969." is a date, and "in 1969 boxes" a count.
_YEAR = re.compile(
    r"\b(?:in|since|until|between|from|year) (?:1\d|20)\d\d(?: (?:and|to) (?:1\d|20)\d\d)?(?!\d| [a-z]+s\b)"
)
_QUANTITY = (
    r"total|sum|difference|product|average|(?<=the )mean|number|amount|cost|price|value|change|profit|loss|balance|bill"
    r"|percent|percentage|fraction|area|perimeter|volume|length|width|height|depth|weight|distance|speed|rate"
    r"|age|score|salary|income|earnings|pay|revenue|savings|share|time|temperature|population|capacity|size"
)
_ASKS_QUANTITY = re.compile(
    r"\bhow (?:many|much|long|far|old|tall|high|deep|wide|heavy|fast|big)\b"
    rf"|\b(?:what|find|calculate|compute|determine|work out)\b[^.?!]{{0,60}}?\b(?:{_QUANTITY})s?\b"
    r"|\bwhat (?:did|does|do|will) [^.?!]{1,40}? (?:spend|earn|owe|weigh)\b"
)
_SENTENCE_END = re.compile(r"[.?!](?!\d)")
_CONDITION = re.compile(r"\b(?:if|given|when|after|assuming)\b")
_OTHER_TASK = re.compile(
    r"```|\b(?:should (?:i|we)(?! order| charge| refund| give back)"
    r"|(?:do|would|can|could) you (?:recommend|suggest|think)|is it (?:safe|normal|ok)"
    r"|python|javascript|sql|solve for)\b|\d[xy]\b ?[-+=]|\b[xy] ?[-+=^]"
    r"|(?:^|[.?!] )(?:please )?(?:translate|rewrite|rephrase|summari[sz]e|proofread|write (?:a|an|me))\b"
)
_FIRST_PERSON = re.compile(r"\b(?:i|my)\b")
_CALCULATING = re.compile(
    r"\b(?:left|remain\w*|total|altogether|together|in all|overall|each|every|per|now|than|average|difference|change"
    r"|money|cost|price|buy|pay|paid|spen[dt]|owe|earn|make|save|profit|tip|percent\w*|area"
    r"|far|fast|old|will|did|that)\b"
)
_CONTENT_STEM = re.compile(r"\b(?!many|much|does|have|long|what|with)[a-z]{4}")
_WORD = re.compile(r"[^\W\d]{2,}")
_LEAST_GIVEN_WORDS = 3


_LAST_QUESTION = re.compile(
    r"\b(?:how (?:many|much|long)|what(?! can| could))\b(?:[^.?!]|\.\d)*[.?!]*$|(?<=[.,] )\w+(?: \w+)?\?$"
)
_LETTERS = re.compile(r"[a-z]{2,}")
_GRAMMAR_WORDS = re.compile(
    r"how|many|much|long|what|an?|the|is|are|was|were|am|be|been|do|does|did|will|would|can|could|should|must|ha(?:s|ve|d)"
    r"|we|you|s?he|it|they|me|us|him|her|them|my|our|your|his|its|their|th(?:is|at|ese|ose|ere|en)|ll|ve"
    r"|of|to|in|on|for|at|by|from|with|over|after|before|and|or|if|so|up|out|off|all|both|still|now|today|please"
)
# What a question may ask about without bringing in a new subject.
_RECKONING_WORDS = re.compile(
    rf"(?:{_QUANTITY}|saving|stock|margin|markup|discount|refund|subtotal|taking|wage|commission|damage|due|outstanding|new|final"
    r"|spend|spent|earn|owe|paid|charge|save|made|take|took|lose|lost|get|got|give|back|keep|come|left|leave|remain"
    r"|sell|sold|buy|bought|order|need|fit|last|go|went|gone|set|use|fill|bill|more|fewer|less|extra"
    r"|altogether|together|overall|combined|per|each|every(?:one|body)?|person|item|unit|piece|mileage|cash"
    r"|minute|hour|day|week|month|year|kilo|pound|litre|liter)(?:s|e?d|ly)?"
)
_MAKES_MONEY = re.compile(r"(?<=did we )make|(?<=did i )make|make(?= on| per)")  # elsewhere it asks for a recipe
_PRICE = r"(?:[$€£] ?\d|\d ?(?:[$€£]|dollars?|euros?|cents?))"
# So much of one thing for each of another, or how two prices relate.
_RATE = re.compile(
    rf"(?:\bat|@) (?:[$€£]|\d+\.\d)|^how .*{_PRICE}.*{_PRICE}|\d[^.?!]{{0,20}}\b(?:each|apiece)\b"
    r"|\b(?:pack|box|case|bag|crate|tray|carton)(?:e?s)? of \d"
    r"|^how many \d.*\b(?:from|out of|in|into) \d"
)


def is_word_problem(text: str) -> bool:
    if len(text) > MAX_PROBLEM_CHARS:
        return False
    text = _YEAR.sub("", " ".join(text.lower().replace("’", "'").split()))
    if _OTHER_TASK.search(text) or len(_NUMBER.findall(text)) < 2:
        return False
    return _asks_for_a_quantity(text) or _asks_within_the_facts(text)


def _asks_for_a_quantity(text: str) -> bool:
    """Whether a question names a quantity, and the text gives numbers beside it or a rate in it.

    "How many calories are in 2 eggs and 1 apple?" has neither, and needs knowledge. People also give numbers about
    themselves before asking for advice, so there the question must name something given, or have a word like "total".
    """
    if not (questions := list(_ASKS_QUANTITY.finditer(text))):
        return False
    start = questions[-1].start()
    rest = _CONDITION.search(text, start) or _SENTENCE_END.search(text, start)
    asked, given = text[start : rest.end() if rest else None], f"{text[:start]} {text[rest.end() :] if rest else ''}"
    if _RATE.search(asked):
        return True
    shares_a_word = set(_CONTENT_STEM.findall(asked)) & set(_CONTENT_STEM.findall(given))
    if _FIRST_PERSON.search(text) and not (_CALCULATING.search(asked) or shares_a_word):
        return False
    return _NUMBER.search(given) is not None and len(_WORD.findall(given)) >= _LEAST_GIVEN_WORDS


def _asks_within_the_facts(text: str) -> bool:
    """Whether the last question, however it is put, is only about things that were given, or about reckoning them.

    A request for advice brings in something new: "What am I doing wrong?", "What licence do I need?".
    """
    if not (question := _LAST_QUESTION.search(text)):
        return False
    asked = _MAKES_MONEY.sub("earn", question[0])
    given = text[: question.start()]
    stems = {word[:3] for word in _LETTERS.findall(given)}
    words = [word for word in _LETTERS.findall(asked) if not _GRAMMAR_WORDS.fullmatch(word)]
    if _RATE.search(asked):
        return " or " not in asked and any(map(_RECKONING_WORDS.fullmatch, words))
    is_within = all(word[:3] in stems or _RECKONING_WORDS.fullmatch(word) or _NUMBER.match(word) for word in words)
    return is_within and bool(words or asked.startswith("how")) and _NUMBER.search(given) is not None
