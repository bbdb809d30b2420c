"""English contexts in which a well-formed calculation does not mean what it says."""

from arb_calculator.reading.language import Context, words

_LANGUAGES = "python|java|javascript|typescript|rust|golang|sql|bash|php|ruby|perl|kotlin|haskell|fortran|matlab"
_FALSE = "false|untrue|mistake|mistakenly|wrongly|incorrect|incorrectly|erroneous|erroneously|myth|pretend"

CONTEXTS = (
    Context(
        "a string",
        "line",
        r"""\A(?:[0-9]"|[^"“]|["“][^"”]*+["”])*+["“][^"”]*+\Z|(?<![\w'])[frb]?'(?!s\b)[^']*+\Z""",
        ('print("The total is 2 + 3 =', "label = 'so 2 + 3 ="),
    ),
    Context(
        "code",
        "sight",
        r"```(?!text|plain|math|latex|markdown)[a-z+#]++\n(?:(?!```).)*+\Z",
        ("```python\nsize = 2 + 3 =",),
    ),
    Context(
        "a programming language's arithmetic",
        "sight",
        rf"\b(?:{_LANGUAGES}|xor|bitwise|floating.point|floats?|ints?|longs|def|nums|array)\b"
        r"|  return\b|\n(?:input|output):|\bin c\b|c\+\+|[=!]=|\w\[i\]",
        ("In Python, 5^3 =", "In C we get 7 / 2 =", "int half;\nhalf = 7 / 2 ="),
        affects=frozenset({"caret", "whole division", "next line", "round"}),
    ),
    Context(
        "whole-number division",
        "sight",
        r"\bremainders?\b(?! of (?:the|his|her|their))|quotient|mixed number"
        r"|(?:integer|floor|long|euclidean) (?:div|math|arith)|round(?:ed|s|ing)? (?:down|up|toward)|truncat",
        ("Give the quotient and remainder: 17 / 5 =",),
        affects=frozenset({"whole division"}),
    ),
    Context(
        "a defined operator",
        "sight",
        r"\b(?:define[sd]?|let|denotes?|means?|operat(?:ion|or))\b[^.=]{0,60}?(?<![a-z\\])[a-z] ?[-+*×^] ?[a-z]\b"
        r"\$? ?(?:=|as\b|to be|by\b|denote|mean|be\b|is defined)(?! ?-?[0-9.]+(?:[$,. ]|\\\)))"
        r"|(?<![^ $(])([a-z]) ?\* ?([a-z])\$? ?(?:=|means|denotes)(?=[^.=]*\1)(?=[^.=]*\2)"
        r"|[-+*×÷/]['\"$]? (?:means|denotes|stands for|represents|is defined)\b"
        r"|\b(?:new|custom|special|binary) operat|\bredefin|\btropical\b"
        r"|\bif \$?[0-9]+ ?[-+*x×] ?[0-9]+ ?= ?[0-9]+\$?(?:,| and )[^.]*\Z",
        ("Define a * b = a + 2b. Then 3 * 4 =", "If + means times, then 3 + 4 ="),
        cues=words("""define defines defined let denote denotes mean means operation operator stands represents
            redefine redefined tropical if suppose"""),
    ),
    Context(
        "another number system",
        "sight",
        r"\b(?:in|is|are|use|using) (?:base[ -]\$?(?!10\b|ten\b)|hex(?:adecimal)?\b|octal|ternary)|\bpositive base\b"
        r"|\b(?:work|working|arithmetic|everything|operations?|computations?)\b[^.]{0,20}\bmod(?:ulo)?\b"
        r"|\b(?:clock|boolean|modular) (?:arithmetic|algebra)[,:]|(?:12|24)-hour clock|concatenat"
        r"|\b(?:z\}?/|(?:in|over) \$?(?:\\mathbb ?\{?)?[zf]\}?_\{?)[0-9]|\bgf\(|finite field",
        ("We work in base 8. So 7 + 1 =", "Working mod 12: 9 + 5 =", "Take the ring Z/7Z. Then 5 + 4 ="),
        cues=words("""base hex hexadecimal octal ternary mod modulo clock boolean modular concatenation concatenate
            concatenating z f gf field"""),
    ),
    Context(
        "another number system",
        "sentence",
        r"\bmod(?:ulo)?\b|(?<!log )(?<!logarithm )\bbase[ -](?!10\b)[0-9]|\bhex(?:adecimal)?\b|octal|on a clock"
        r"|\boverflow\b|'s complement|left to right|[≡ℤ𝔽]",
        ("Modulo 7 we have 5 * 3 =",),
    ),
    Context(
        "binary numbers",
        "sight",
        r"\bbinary\b|\bbase[ -](?:2|two)\b|\bboolean\b|\bbits\b",
        ("Add the binary numbers: 101 + 11 =",),
        affects=frozenset({"bits"}),
    ),
    Context(
        "a negated or reported claim",
        "sentence",
        rf"\b(?:{_FALSE}|claim(?:s|ed)? that|say|says|insists?|believes?|thinks|thought|lie|error)\b"
        r"|\byou (?:wrote|said|put|typed)\b|\bwrote that|according to (?:the|his|her|my) (?:student|friend|answer)"
        r"|\bbuggy\b|\b(?:answered|stated|showed|displayed|(?<!united )states):? [^a-z]*\Z"
        r"|\bwrong(?= ?:| to\b| answer| equation)|\bif [^,]*\?"
        r"|(?:\bnot|n't|\bnever) (?:true|the case|correct|right|say|mean|write|think|claim|follow|imply)\b",
        ("It is false that 2 + 2 =", "A common mistake: 2 + 3 * 4 =", "Wrong:\n2 + 2 ="),
    ),
    Context(
        "a stated rounding or form",
        "sentence",
        r"\bround(?:ed|ing)\b|\bround (?:up|down|off|it|the)\b|\bnearest\b|truncat|decimal places?|significant"
        r"|lowest terms|simplest form|scientific notation",
        ("After rounding, 1.7 * 5 =",),
    ),
    Context(
        "an unknown setting",
        "sentence",
        r"\A\W*(?:in|using|under|over|as|working|ignoring|counting|expressed|written|converted|measured) "
        r"(?![0-9$\\]|(?:the|an?|each|every|this|that|these|those|his|her|their|total|all|sum|short|fact|addition"
        r"|other|order|mid|round|class|grade|week|year|game|one|two|three|four|five|six|seven|eight|nine|ten"
        r"|half|both|comparison|of|s?he|they|we|it|there"
        r"|jan|febr|march|april|may|june|july|august|septem|octob|novem|decem)(?:uary|ber|er)?\b)[^,:'-]{1,30}[,:]"
        r"|\bas a (?:percent|fraction|ratio)|\(in [a-z]+s\)",
        ("In percent: 45/50 =", "In Elixir, 5 + 3 =", "In minutes, 2 + 3 ="),
    ),
    Context(
        "an angle that may be in degrees",
        "sight",
        r"degree|°|\\circ",
        ("The angle in degrees is arctan(1) =",),
        affects=frozenset({"bare angle"}),
    ),
    Context(
        "e as a variable", "sight", r"(?<![\w^])[a-e] ?=|\blet e\b", ("Let e = 5. Then e^2 =",), affects=words("e")
    ),
    Context(
        "another system of measures",
        "sight",
        r"\b(?:uk|british|britain|england|imperial|australian?|canad(?:a|ian)|metric|troy|gold|silver|nautical|dry"
        r"|london|ireland|pub|beer|guinness)\b",
        ("I live in the UK. 2 pints in ml is ",),
        affects=frozenset(f"size of {unit}" for unit in words("gallon quart pint cup floz tablespoon teaspoon ounce")),
    ),
    Context(
        "about the discount, and not the price after it",
        "sentence",
        r"(?<!after )(?<!after the )\b(?:discount(?! applied)|savings?|saves?|saved|amount off)\b",
        ("Discount amount = 25% off $80 =",),
        affects=words("discount"),
    ),
    Context(
        "a ratio", "sight", r"\bratios?\b|\bodds\b", ("Ratios: 3:20 + 1:10 =",), affects=words("interval durations")
    ),
    Context(
        "a request for an exact form",
        "sentence",
        r"\bexact (?:value|form)",
        ("Q: What is the exact value of sin(45°)?\nA:",),
        affects=words("sin cos tan cot sec csc asin acos atan sqrt cbrt π"),
    ),
    Context(
        "an exercise without answers",
        "sight",
        r"(?:n't|not|without|no) (?:include |give |show |write )?(?:the |any )?(?:answers|solutions)\b"
        r"|\bquiz me\b|\b(?:create|make|write|generate)\b[^.\n]{0,30}\b(?:worksheet|quiz)\b|fill in the blank",
        ("Write sums, without the answers.\n6 * 7 =",),
        cues=words("answers solutions quiz worksheet blank blanks"),
    ),
    Context("a perimeter", "sentence", "perimeter", ("Perimeter: 4 m x 6 m =",), affects=frozenset({"two measures"})),
    Context("a stated value of π", "sight", r"3\.14\b|22/7", ("Use 3.14 for pi. Then pi * 5^2 =",), affects=words("π")),
    Context("several solutions", "sight", r"±|\\pm", ("x = 3 ± 2\nx = 3 + 2\nx = ",), affects=words("repeat")),
)
