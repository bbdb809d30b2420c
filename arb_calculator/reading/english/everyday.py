"""English words for everyday calculations."""

from fractions import Fraction

from arb_calculator.expressions import Manner
from arb_calculator.reading.everyday.wording import Everyday, Fields, FollowUps, MannerRule, Numerals, Totals
from arb_calculator.reading.language import phrases, words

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
    completions=(
        (r"(?P<sign>[+*/×÷^]|[-x] |x(?=[0-9])|times|plus|minus|(?:multiplied|divided) by|mod) ?" + _STEP, r"it \1 \2"),
        (r"(squared|cubed|to the power of .*|(?:as|in|to|into|rounded) .*)", r"it \1"),
        (r"(add)(?: on)? (?!.*\b(?:to|and)\b|.*, )(.*?)(?: for (?:delivery|shipping|postage))?", r"\1 \2 to it"),
        (r"(subtract|remove|deduct) (?!.*\bfrom\b)(.*)", r"\1 \2 from it"),
        (r"take (?:away|off) (?!.*\bfrom\b)(.*)", r"take \1 from it"),
        (r"(?:take )?(\S+) off", r"\1 off it"),
        (r"(multiply|divide|increase|decrease|reduce|split|round|convert) ((?:by|between|among|to) .*)", r"\1 it \2"),
    ),
)

_POLITE = r"(?:(?:hi|hey|hello|ok|please|kindly|can you|could you|would you|and|so|just|quickly)[,!]? )*"
_THESE = r"(?:all )?(?:of )?(?:these|those|this|that|them|they|it|the|my|our)(?: following| whole| monthly| weekly)?"
_ROWS = (
    "(?:receipt|bill|list|table|invoice|order|basket|cart|numbers|amounts|items|prices|costs|expenses|bills|values"
    "|[a-z]+ list|(?<=these )[a-z]+s|figures|rows|lot|amount column|scores|sales|purchases|groceries|spending)"
)
_OBJECT = rf"(?: {_THESE}(?: {_ROWS})?| everything)?"
TOTALS = Totals(
    label=r"(?:(?:so|therefore|thus),? )?(?:the |your )?(?:grand |sub-? ?)?totals?\b(?:[^\n|:=0-9]{0,60})(?:[0-9]\))?",
    request=rf"{_POLITE}(?:(?:(?:what(?:'s|s| is| are)|find|calculate|compute|give me|tell me"
    r"|work out|i need) (?:the|my) )?"
    rf"(?:grand )?(?:total|sum)(?: cost| amount| price| bill| due| spent| sales"
    rf"| expenses)?(?: (?:of|for|on){_OBJECT}| here)?"
    rf"|(?:total|tot|sum|add)(?: up)?{_OBJECT}(?: all)?(?: up| together)?"
    rf"|(?:how much|what) (?:is|does|do){_OBJECT}(?: all)? (?:in total|altogether|come to|add up to|total)"
    r"|how much is the whole (?:order|bill|lot)|(?:how much|what) (?:do i owe|did i spend)(?: in total| altogether)?)"
    r"(?: for me)?(?:,? (?:please|pls|thanks))?[.:?]?",
    title=r"(?:here(?:'s| is| are) )?(?:(?:my|our|the|a|monthly|weekly|shopping|grocery|travel|trip|today's) )*"
    rf"{_ROWS}[:.]?|here(?:'s| is| are) [a-z' ]{{1,40}}:|i (?:bought|spent|ordered|paid):?",
    whole="the|your|due|payable|overall|spent|bill|expenses|costs|monthly|sum",
    separator=",? and |[,;] ",
    opening="sub-? ?total",
    subtotal="(?:sub-? ?)?totals?|sum",
    no_part="net|gross|including|incl|included|includes|of which|thereof|excluding|balance|beginning|ending|opening"
    "|closing|income|salary|budget|profit|earnings|cash|change|card|visa|tendered|remaining|left|before|after|original"
    "|new|final|optional|or|if|quantity|qty|count|number|length|width|height|depth|rows|columns|boxes|packs|hours|days"
    "|nights|weeks|months|years|guests|people|date|time|table|order|invoice|receipt|id|no|x|ebitda|all",
    deduction="less|minus|discounts?|coupons?|vouchers?|refunds?|rebates?|credits?|off|paid|payments?|deposits?"
    "|returns?|returned|savings?|saved|promo|sold|lost|used|ate|gave|spent|withdrawals?|deductions?",
    no_sum="average|avg|mean|median|weighted|rates?|ratio|margins?|percent(?:age)?s?|per|each|apiece|unit price|max|min"
    "|maximum|minimum|age|temperature|speed|rank|rating|index|term|life|range|cumulative|running|some|top|largest"
    "|selected|highlights|examples?|such as|menu|options|price list|exercise price|unique|distinct",
    numbered=r"[A-Z]{1,3}[0-9]+|(?:19|20)[0-9]{2}|(?:item|day|week|month|quarter|year|part|room|row|line|store|class"
    r"|team|trip|entry|product|payment|expense|shop|branch) #?[0-9]+|[0-9]+(?:st|nd|rd|th)",
    quantity=r"qty\.?|quantity|count|units|pcs|hours|nights",
    price=r"(?:unit )?price(?: each| per (?:unit|item))?|unit cost|cost (?:each|per (?:unit|item))|rate|each|cost",
    amount="(?:line |sub)?total(?: cost| price)?|amount",
)

_FORMATS = r"json|xml|yaml|toml|csv|html"
FIELDS = Fields(
    cue=rf"\b(?:{_FORMATS}|schema|template|(?:this|following|the|a) (?:exact )?form(?:at)?|format(?:ted)? (?:your|as)"
    r"|step.by.step|(?:full|complete|whole|one|a) sentences?|in words|as a (?:markdown )?(?:table|list)|bullet"
    r"|(?:start|begin|prefix|end|wrap) (?:each|every|all|your)|(?:show|explain) your|boxed)\b|\{ ?\"|</[a-z]+>",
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
    rescaled=r"\bcents\b|\bround|decimal|precision|\"units?\"|thousands|millions|\bhex|binary|remainder",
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
