"""The reader's vocabulary. To teach it a spelling, add a row here; units have their own table."""

from typing import NamedTuple


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CURRENCY_SIGNS = "$€£¥₹"

# Look-alikes, each replaced by one character so that places in the text stay the same.
NORMAL_FORMS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\t\r\u00a0\u2002\u2003\u2009\u202f\u3000"), ord(" ")),
    **str.maketrans("−’。⁄∕￥", "-'.//¥"),
}

OPERATORS = {
    "add": ("+", "➕", "plus", "added to"),
    "subtract": ("-", "–", "➖", "minus", "take away"),
    "multiply": (*"*×·⋅∙•∗✕✖", r"\*", r"\times", r"\cdot", "times", "multiplied by"),
    "divide": ("/", "÷", "➗", r"\div", "divided by"),
    "power": ("^", "**", "to the power of", "to the power", "raised to the power of", "raised to the power",
              "raised to"),
}  # fmt: skip
EXPONENT_WORDS = {"squared": 2, "cubed": 3}
# "3 less than 10": the second number comes first in the calculation.
COMPARISONS = {
    **dict.fromkeys(("less than", "fewer than", "subtracted from"), "subtract"),
    **dict.fromkeys(("more than", "greater than"), "add"),
}


class Phrase(NamedTuple):
    """An operation named before its operands, which the joiners separate."""

    operation: str
    joiners: tuple[str, ...] = ()


PHRASES = {
    **dict.fromkeys(("sum of", "sum", "total of"), Phrase("sum", ("and",))),
    **dict.fromkeys(("add together", "add up", "put together"), Phrase("sum", ("and",))),
    **dict.fromkeys(("add", "adding"), Phrase("sum", ("and", "to"))),
    **dict.fromkeys(("subtract", "subtracting", "take"), Phrase("from", ("from",))),
    **dict.fromkeys(("multiply", "multiplying"), Phrase("product", ("and", "by", "with"))),
    **dict.fromkeys(("divide", "dividing"), Phrase("quotient", ("by",))),
    **dict.fromkeys(("difference between", "distance between"), Phrase("distance", ("and",))),
    **dict.fromkeys(("average of", "mean of"), Phrase("mean", ("and",))),
    **dict.fromkeys(("natural log of", "natural logarithm of"), Phrase("ln")),
    **dict.fromkeys(("log base", "logarithm base"), Phrase("log", ("of",))),
    "product of": Phrase("product", ("and",)),
    "quotient of": Phrase("quotient", ("and",)),
    "half of": Phrase("half"),
    "twice": Phrase("twice"),
    "square of": Phrase("square"),
    "cube of": Phrase("cube"),
    "square root of": Phrase("sqrt"),
    "cube root of": Phrase("cbrt"),
    "sine of": Phrase("sin"),
    "cosine of": Phrase("cos"),
    "tangent of": Phrase("tan"),
}  # fmt: skip

TRIGONOMETRIC = words("sin cos tan cot sec csc")
INVERSE_TRIGONOMETRIC = words("asin acos atan")
FUNCTIONS = {
    **{name: name for name in TRIGONOMETRIC | INVERSE_TRIGONOMETRIC},
    **{name: name for name in words("sqrt cbrt exp ln log abs sinh cosh tanh")},
    **{"arc" + name[1:]: name for name in INVERSE_TRIGONOMETRIC},
    "√": "sqrt",
    "∛": "cbrt",
}
CONSTANTS = {"π": "π", "pi": "π", "e": "e"}
FRACTION_COMMANDS = words(r"\frac \dfrac \tfrac")

# What announces a result.
EQUALS_SIGNS = "=＝≈"
EQUALS_WORDS = (
    "is", "equals", "equal", "is equal to", "is approximately", "is about", "is exactly", "is simply",
    "equals approximately", "is approximately equal to", "gives", "gives us", "gives you", "makes",
    "to get", "results in", "comes to", "would be", "will be", "which is", "which equals", "which gives",
    "which gives us", "which gives you", "which results in", "we get", "you get", "is:",
)  # fmt: skip
ANSWER_LABELS = ("A", "Answer", "ANSWER")
QUESTION_LABELS = ("Q", "Question", "Problem")
REQUESTS = (
    "what is", "what's", "whats", "what does", "what do you get when you", "what do you get if you",
    "how much is", "how many is", "calculate", "compute", "evaluate", "work out", "find", "solve", "simplify",
    "determine", "tell me", "tell me what", "give me",
)  # fmt: skip
COURTESIES = ("hi", "hello", "hey", "please", "ok", "okay", "so", "and", "now", "can you", "could you")

# Words that change the number beside them in a way that the grammar does not follow.
ARITHMETIC_WORDS = words("""
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred hundreds
    thousand thousands million millions billion billions trillion trillions lakh lakhs crore crores mil
    mln bln bil grand half halves third thirds fourth fourths fifth fifths sixths eighths tenth tenths
    hundredth hundredths thousandth thousandths twice thrice double doubled triple tripled quadruple halved
    plus minus negative divided multiplied squared cubed root factorial choose mod modulo div xor percent
    reciprocal inverse log logarithm lg ln sin cos tan cot sec csc sine cosine tangent sqrt exp abs
    pi alpha beta gamma delta theta lambda sigma omega phi rho tau epsilon infinity
""")
# "the <word> of 3 + 4" is not 7.
FUNCTION_NOUNS = words("""
    square cube power powers opposite derivative integral factor factors multiple multiples digit digits
    quarter fraction percentage floor ceiling complement negation exponential magnitude out
""")
# Words that cannot be part of a unit, because they start a new clause or qualify the calculation.
CLAUSE_WORDS = words("""
    is are was were be been has have had will would can could should must do does did equals equal makes
    make gives give gets get got means so then thus therefore hence because since if when while
    where which but or as he she they we you it there that's it's there's he's she's they're needs need
""")
QUALIFIERS = words("""
    and than less fewer off rounded rounding nearest approximately about not base binary hex decimal
    am pm o'clock bc ad bce ce converted expressed over
""")
# A number after one of these names a thing.
LABEL_WORDS = words("""
    step problem question exercise example page pages pp chapter chapters section sections figure table
    version line lines verse verses no isbn room option part day week year grade level item case phase round
""")
# "per day 3 * 4": here the word is no label.
DETERMINERS = words("a an the per each every this that one first second third fourth fifth last next")
MONTHS = words("january february march april may june july august september october november december")
# Only after these may a calculation be the subject of "is": "the last digit of 7^100 is" says something else.
SUBJECT_LEADS = words("""
    that now first next finally well yes know here also calculate compute example instance simply just
""")
RESULT_NOUNS = words("result value answer solution calculation expression equation product sum quotient")
