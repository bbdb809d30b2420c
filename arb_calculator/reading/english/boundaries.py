"""Where a calculation may start in English text. Anywhere else, what comes before it may be part of it."""

from arb_calculator.reading.language import Boundary

_ENDS = "word|reserved|number|letter|close"  # what a clause can end in
_START = "start|stop|,|:|discourse|that"

BOUNDARIES = (
    Boundary("after an equals sign", ("!equals equals",), {"Area = l * w = 12 * 5 =": "60"}, signed=True),
    Boundary(
        "start of the text or a paragraph",
        ("^", "^ break", "!operator|open ¶", "stop|:|formula|ruler ⏎", "number operator number = number ⏎"),
        {"-(2 + 3) * 4 =": "-20", "1+1=2\n-3+8=": "5"},
        signed=True,
        subject=True,
    ),
    Boundary("start of a line", ("!operator|open|link|reserved ⏎",), {"Notes\n12 + 30 =": "42"}, subject=True),
    Boundary(
        "start of a sentence",
        ("word|number|letter|close stop", "word !", f"{_ENDS} ;", "start heading|quote"),
        {"It was 1999. 5 + 5 =": "10"},
        signed=True,
        subject=True,
    ),
    Boundary(
        "start of a formula",
        ("!operator|number formula", "start operator formula", "!number <<"),
        {r"The area is \(3 \times 4 =": "12"},
        signed=True,
    ),
    Boundary(
        "after a label or clause",
        (f"{_ENDS} :", "word|reserved|close ,", "equals|copula|name|preposition number ,", "start i.e. ,"),
        {"Step 1: 15 + 27 =": "42", "In total, 3 * 4 =": "12"},
        signed=True,
        subject=True,
    ),
    Boundary("after a number and a comma", ("determiner|verb|participle|of number ,",), {"Of the 40, 40 / 10 =": "4"}),
    Boundary("after an arrow or comparison", ("!start arrow|relation", "start arrow"), {"x → 3 * 4 =": "12"}),
    Boundary("in a remark", ("word|stop|start|,|: remark",), {"That is a dozen (3 * 4 =": "12"}, signed=True),
    Boundary("in a table's cell", ("start cell", "cell|word word cell"), {"| sum | 15 + 27 =": "42"}),
    Boundary(
        "after a connective",
        (
            "discourse",
            "knowing that",
            ",|start|stop and",
            "equals number and",
            "equals number word and",
            "for example|instance",
        ),
        {"We know that 12 + 30 is ": "42"},
        signed=True,
        subject=True,
    ),
    Boundary(
        "after a request",
        ("calculate|compute|evaluate", f"{_START} the outcome of|to", "subject", "subject modal", "starting by"),
        {"The result of 347 times 291 is ": "100977", "If we divide 12 by 4, we get ": "3"},
        subject=True,
    ),
    Boundary("after 'is' or 'gives'", ("copula", "copula object|to", "i.e."), {"so we get 120 - 45 =": "75"}, True),
    Boundary(
        "after a verb",
        (
            "verb",
            "subject|modal word",
            "word|numeral|number|letter|, participle",
            "proper plural",
            "plural|noun|discourse|adverb|copula|each|both|not|and stem",
        ),
        {"Natalia sold 48 / 2 =": "24", "She can chop 3 * 4 =": "12"},
    ),
    Boundary(
        "after a verb's object or adverb",
        (
            "word object",
            "giving|made|offer|fed proper",
            "adverb",
            "word particle",
            "verb|stem|copula|participle|preposition determiner",
            "word word|number )",
        ),
        {"It took him 3 * 20 =": "60", "He has only 9 - 4 =": "5"},
    ),
    Boundary(
        "after a noun",
        (
            "word|numeral thing|plural|stem|adjective",
            "determiner noun",
            "determiner word noun",
            "giving the|his|her plain",
        ),
        {"She gives her best friends 90 / 2 =": "45"},
        names=True,
    ),
    Boundary(
        "after a quantity's name",
        (
            "!number quantity of",
            "determiner|adjective thing of",
            "care|rid|short|up of",
            "an average of",
            "consists|consisted of",
        ),
        {"That makes a total of 4 + 5 =": "9"},
    ),
    Boundary(
        "after a preposition",
        ("!letter preposition|or", "!number !number word at|by", "plain and"),
        {"He works for 5 * 8 =": "40"},
    ),
)
