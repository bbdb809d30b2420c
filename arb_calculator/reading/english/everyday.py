"""English words for everyday calculations."""

from fractions import Fraction

from arb_calculator.expressions import Manner
from arb_calculator.reading.everyday.wording import Everyday, Fields, FollowUps, MannerRule, Numerals
from arb_calculator.reading.language import phrases, words

from .totals import TOTALS

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_SCALES = "thousand million billion trillion"
_PARTS = "half third quarter fifth sixth seventh eighth ninth tenth"
_MONTHS = "January February March April May June July August September October November December"

NUMERALS = Numerals(
    values={
        **{word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())},
        **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
        **{word: 1000**power for power, word in enumerate(_SCALES.split(), 1)},
    },
    parts={
        word + plural: size for size, word in [*enumerate(_PARTS.split(), 2), (4, "fourth")] for plural in ("", "s")
    },
    suffixes={"k": 1000, "m": 10**6, "mn": 10**6, "bn": 10**9},
    particles={"a": "a", "an": "a", "and": "&", "point": "p"},
)

_GIVE = (
    r"(?:(?:and )?(?:please )?(?:give|express|write|show|leave) (?:it|me|(?:the|your) (?:answer|result)) "
    r"|answer |written |expressed |converted )?"
)
_ROUND = (
    r"(?:(?:and |then )?(?:please )?round(?:ed|ing)?(?: it| (?:the|your) (?:answer|result))? "
    rf"|{_GIVE}(?:correct |accurate )?)(?:(?P<up>up) |(?P<down>down) |off )?"
)
_COUNT = "|".join(["[0-9]+", *_SMALL.split()])

MANNERS = (
    MannerRule(
        "decimal places",
        rf"{_ROUND}(?:to|with) (?P<places>{_COUNT}) ?(?:decimal places?|decimals?|places?|d\.?p\.?)",
        Manner(),
        {"What is 10/7 to 2 decimal places?": "1.43", "3.14159 rounded to two decimals is ": "3.14"},
    ),
    MannerRule(
        "significant figures",
        rf"{_ROUND}(?:to|with) (?P<digits>{_COUNT}) ?(?:significant (?:figures?|digits?)|sig\.? ?figs?|s\.?f\.?)",
        Manner(),
        {"sqrt(2) to 3 significant figures": "1.41"},
    ),
    MannerRule(
        "nearest percent",
        rf"{_ROUND}to the nearest (?:whole )?percent",
        Manner("percent", step=Fraction(1)),
        {"What is 1/3 to the nearest percent?": "33%"},
    ),
    MannerRule(
        "nearest",
        rf"{_ROUND}(?:(?:to (?:the )?)?nearest|to a(?= whole)) "
        r"(?P<step>whole number|ten thousand|[a-z]+|[$€£]?[0-9](?:[.,]?[0-9])*)",
        Manner(),
        {"Rounded to the nearest whole number, 17 / 5 =": "3", "Round 1234 to the nearest ten": "1230"},
    ),
    MannerRule(
        "rounded up or down",
        r"(?:and )?round(?:ed)? (?:(?P<up>up)|(?P<down>down))(?= *(?:[?.]|\Z))",
        Manner(step=Fraction(1)),
        {"What is 17 / 5, rounded up?": "4"},
    ),
    MannerRule(
        "as a fraction",
        rf"{_GIVE}(?:(?:as|to|into) an? (?:simplified |reduced |improper )?fraction(?! of)|in fraction form)"
        r"(?: in (?:its )?(?:lowest terms|simplest form))?|(?:in|to) (?:its )?(?:lowest terms|simplest form)"
        r"|(?:simplify|reduce)(?: the fraction)?(?= -?[0-9]+/[-+*/×÷() 0-9]+[ ,.?]*(?:please|for me)?[.?]*\Z)",
        Manner("fraction"),
        {"Simplify 6/9": "2/3", "What is 0.375 as a fraction?": "3/8", "Reduce 84/126 to lowest terms": "2/3"},
    ),
    MannerRule(
        "as a percentage",
        rf"{_GIVE}(?:as|to|into|in) (?:a )?(?:percentage|percent|%)(?! of|age|:)",
        Manner("percent"),
        {"What is 7/16 as a percentage?": "43.75%"},
    ),
    MannerRule(
        "as a decimal",
        rf"{_GIVE}(?:(?:as|to|into) (?:a )?decimal(?: number)?|in decimal form)",
        Manner("decimal"),
        {"Write 1/3 + 1/4 as a decimal": "0.583333"},
    ),
)

_STEP = r"(?P<step>[-$€£(]*[0-9a-z].*)"
FOLLOW_UPS = FollowUps(
    pronouns="(?:that|this|the)(?: last| previous)? (?:result|answer|total|number|amount)|that|this(?!:)|it|ans",
    correction="sorry|actually|instead|wait|oops|meant",
    completions=(
        (r"(?P<sign>[+*/×÷^]|[-x] |x(?=[0-9])|times|plus|minus|(?:multiplied|divided) by|mod) ?" + _STEP, r"it \1 \2"),
        (r"(squared|cubed|to the power of .*|(?:as|in|to|into|rounded) .*)", r"it \1"),
        (r"(add)(?: on)? (?!.*\b(?:to|and)\b|.*, )(.*?)(?: for (?:delivery|shipping|postage))?", r"\1 \2 to it"),
        (r"(subtract|remove|deduct) (?!.*\bfrom\b)(.*)", r"\1 \2 from it"),
        (r"take (?:away|off) (?!.*\bfrom\b)(.*)", r"take \1 from it"),
        (r"take (\S+) off", r"\1 off it"),
        (r"(multiply|divide|increase|decrease|reduce|split|round|convert) ((?:by|between|among|to) .*)", r"\1 it \2"),
    ),
)

_FORMATS = r"json|xml|yaml|toml|csv|html"
FIELDS = Fields(
    cue=rf"\b(?:{_FORMATS}|schema|template|(?:this|following|the|a) (?:exact )?form(?:at)?|format(?:ted)? (?:your|as)"
    r"|step.by.step|(?:full|complete|whole|one|a) sentences?|in words|as a (?:markdown )?(?:table|list)|bullet"
    r"|(?:start|begin|prefix|end|wrap) (?:each|every|all|your)|(?:show|explain) your|boxed"
    r"|from now on|(?:all|every) (?:your )?answers?)\b|\{ ?\"|</[a-z]+>",
    task=r"\b(?:translat|classif|categor|repeat|rewrit|rephras|paraphras|proofread|grammar|extract|summar|pars(?:e|ing)"
    r"|round|decimal|fraction|hint|quiz|socratic|rate (?:the|each)|label (?:the|each))"
    r"|(?:never|not|n't) (?:\w+ )?(?:give|reveal|tell|state|provide|answer|solve"
    r"|do) (?:\w+ ){0,3}(?:answer|solution|math)",
    instruction=rf"(?:\A|(?:(?:and|please) )?(?:(?:reply|respond|answer|return|output|give"
    rf"|format)\b[a-z ]{{0,30}} |in |as ))"
    rf"(?:{_FORMATS})(?: only| format| object| please)*(?:(?: with| of the form| like|:)[^0-9\n]*\Z|[.:,])?",
    source="expression|expr|calculation|question|problem|equation|input|query|formula|operation",
    results={
        **dict.fromkeys(("result", "answer", "final_answer", "value", "output"), ".*"),
        **dict.fromkeys(("total", "total_cost", "total_price"), "add|multiply|sum|product|order|surcharge|discount"),
        "sum": "add|sum|addition",
        "product": "multiply|product|multiplication",
        "difference": "subtract|subtraction|difference",
        "average": "mean",
        "tip": "tip or tax",
    },
    rescaled=r"\bcents\b|\bround|decimal|precision|\"(?:units?|base|type|step|description|name|label)\"|extract|thousands|millions|\bhex|binary|remainder",
)

EVERYDAY = Everyday(
    numerals=NUMERALS,
    manners=MANNERS,
    manner_cues=phrases("""
        decimal, place, dp, d.p, sf, s.f, fig, significant, nearest, round, fraction, lowest, simplif, simplest, reduce,
        percent, a %, to %, in %
    """),
    manner_verbs="(?:round|convert|express|turn|simplify)(?:ing)?|write|writing|change|reduce|reducing|put|show",
    steps={
        **dict.fromkeys(("whole number", "whole", "integer", "unit", "dollar", "euro"), Fraction(1)),
        **dict.fromkeys(("hundredth", "cent", "penny"), Fraction(1, 100)),
        "tenth": Fraction(1, 10),
        "thousandth": Fraction(1, 1000),
        "ten thousand": Fraction(10_000),
    },
    months=tuple(_MONTHS.split()),
    halves=("am", "pm"),
    clock_words={"noon": 12, "midday": 12},
    between_names={"times": "multiply", "less": "subtract"},
    any_item=words("piece unit item"),
    follow_ups=FOLLOW_UPS,
    totals=TOTALS,
    fields=FIELDS,
)
