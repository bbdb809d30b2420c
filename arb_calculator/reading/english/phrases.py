"""Calculations in English words, and the words around a question."""

from arb_calculator.reading.language import Phrase, Questions

from .everyday_phrases import MEASURES_AND_TIMES, OF_LIST, PERCENTAGES, PRICES, WHOLE_NUMBERS

_AREA = "(area of|how many square (feet|meters|metres) (is|in))"
_RECTANGLE = "(room|rectangle|floor|garden|field|wall|rug|yard|lot)"

# The first template that fits decides, so "add 19% to $80" comes before "add 19 to 80".
PHRASES = (
    *PERCENTAGES,
    Phrase(
        "sum",
        ("(sum|total)" + OF_LIST, "(sum|add|adding|add together|add up|put together) {list}"),
        "sum(list)",
        {"The sum of 123, 456, and 789 is ": "1368"},
    ),
    Phrase(
        "addition", ("(add|adding) {b} to {a}", "{b} (more|greater) than {a}"), "a + b", {"Add 2 to 9 to get ": "11"}
    ),
    Phrase(
        "subtraction",
        (
            "(subtract|subtracting|take) {b} (away )?from {a}",
            "- {b} from {a}",
            "{b} (less than|fewer than|subtracted from) {a}",
        ),
        "a - b",
        {"3 less than 10 is ": "7"},
    ),
    Phrase(
        "product", ("(product of|multiply|multiplying) {list}",), "product(list)", {"The product of 3 and 4 is ": "12"}
    ),
    Phrase("multiplication", ("(multiply|multiplying) {a} (by|with) {b}",), "a * b", {"Multiply 3 by 4 to get ": "12"}),
    Phrase(
        "division",
        ("(divide|dividing) {a} by {b}", "quotient of {a} and {b}"),
        "a / b",
        {"Q: Divide 12 by -3.\nA:": "-4"},
    ),
    Phrase(
        "difference",
        ("(difference|distance) between {a} and {b}",),
        "abs(a - b)",
        {"The difference between 5 and 12 is ": "7"},
    ),
    Phrase("mean", ("(average|mean)" + OF_LIST,), "mean(list)", {"The average of 2, 4 and 9 is ": "5"}),
    Phrase("half", ("half of {a}", "halve {a}"), "a / 2", {"Half of 90 is ": "45"}),
    Phrase("twice", ("(twice|double( of)?) {a}", "{a} doubled"), "a * 2", {"Twice 21 is ": "42"}),
    Phrase("thrice", ("triple {a}", "{a} tripled"), "a * 3", {"Triple 21 is ": "63"}),
    Phrase(
        "ratio",
        ("(i (scored|got) )?{a} (over|out of) {b}( [,.] (what's|what is) that)?",),
        "a / b",
        {"What is 18 out of 24 as a percentage?": "75%"},
        "question",
    ),
    Phrase("sum", ("(sum|total) of E",), "added(list)", {"What is the sum of 3 plus 5?": "8"}, "question"),
    Phrase(
        "area",
        (f"{_AREA} an? {{count}} by {{divisor}}( {_RECTANGLE})?", f"{_AREA} an? E {_RECTANGLE}"),
        "area(list)",
        {"What is the area of a 13 by 74 room?": "962"},
        "question",
    ),
    Phrase("squaring", ("square {a}",), "a^2", {"Square 12": "144"}, "question"),
    Phrase("square", ("square of {a}",), "a^2", {"The square of 12 is ": "144"}),
    Phrase("cube", ("cube of {a}",), "a^3", {"The cube of 3 is ": "27"}),
    Phrase("square root", ("(square root|sqrt) (of )?{a}",), "sqrt(a)", {"The square root of 144 is ": "12"}),
    Phrase("cube root", ("cube root of {a}",), "cbrt(a)", {"The cube root of 27 is ": "3"}),
    Phrase("natural logarithm", ("natural log(arithm)? of {a}",), "ln(a)", {"The natural log of 1 is ": "0"}),
    Phrase("logarithm", ("log(arithm)? base {b} of {a}",), "ln(a) / ln(b)", {"Log base 2 of 32 is ": "5"}),
    Phrase("sine", ("sine of {a}",), "sin(a)", {"The sine of 30 degrees is ": "0.5"}),
    Phrase("cosine", ("cosine of {a}",), "cos(a)", {"The cosine of 60° is ": "0.5"}),
    Phrase("tangent", ("tangent of {a}",), "tan(a)", {"The tangent of 45° is ": "1"}),
    *PRICES,
    *WHOLE_NUMBERS,
    *MEASURES_AND_TIMES,
)

QUESTIONS = Questions(
    label=r"(?:q|question|problem)(?: ?[0-9]{1,3})? *[:.](?![0-9])",
    courtesy="(?:hi|hello|hey)(?: there| again)?|hiya|yo|howdy|(?:good )?(?:morning|afternoon|evening)|please|pls|plz"
    "|kindly|ok|okay|alright|right|so|and|but|now|then|also|next|um|oh|thanks|thank you|cheers|great|cool|nice|perfect"
    "|(?:a |another |N more )?(?:quick |simple |easy )?(?:maths? )?(?:question|calculation)|quick(?:ly| N)?|excuse me"
    "|just(?: the (?:number|answer))?|(?:can|could|would|will) (?:you|u)(?: mind)?|help(?: me(?: out)?)?"
    "|sorry(?: to bother you)?|let's see|mate|for (?:my )?homework",
    request="what is|what's|whats|wats|what (?:does|would|will|are)|what do (?:you|i) get (?:when|if|for)(?: you| i)?"
    "|how much (?:is|would|will)|how much's|how many is|calculate|calculating|calc|compute|computing|evaluate"
    "|(?:work|working|figure|figuring) out|find(?: out)?|solve|determine|provide|do|give(?: me)?|gimme"
    "|(?:tell|telling|show|remind) me(?: what| how much)?|(?:do you|let me) know(?: what"
    "| how much)?|i wanna know(?: what)?|any idea(?: what)?"
    "|(?:i need|need|i want|i'd like|i would like)(?:(?: you)? to(?: know(?: what)?)?|(?= the | [A-Z] worked out))"
    "|(?:i wonder|i was wondering) what|(?:the )?(?:exact )?(?:result|value|answer|solution) (?:of|to|for)"
    "|what (?:date|time) (?:is|was|will)(?: it)?(?: be)?|(?:the )?(?:date|time)|(?:this|the following)(?= :)",
    about="|.*what(?: is|'s|s)?|.*(?:date|time|do|provide|gimme|give)",
    article="the",
    closing=r"=|equals?(?: to)?|is|be|would be|comes? to|works? out (?:to|at)|worked out|_{2,9}|what|please|pls|plz"
    "|for (?:me|us)|exactly|again|thanks(?: a lot| in advance)?|thank you|thx|ty|cheers|ta|lol|mate"
    "|(?:real )?quick(?:ly)?"
    "|(?:would|could|will) you|then",
    equals="=|equal|is|be|come|out|_|what",
    asks=r"\?|:\s*\Z|\b(?:please|tell me|give me|let me know|enter|provide|type|need (?:your|the))\b",
    offers_help=r"\b(?:help|assist|calculat\w+|do for you)\b[^.?!]*\?\s*\Z|anything else",
)
