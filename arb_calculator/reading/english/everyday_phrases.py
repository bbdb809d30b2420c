"""Percentages, prices, whole numbers, units and dates in English words."""

from arb_calculator.reading.language import Phrase

OF_LIST = "( of( (these|the following|the)( numbers| values)?)?|(?= :)) {list}"
_VAT = "(vat|gst|sales tax)"
_FEE = f"({_VAT}|tax|tip|gratuity|service( charge| fee)?|markup|surcharge|fee|commission)"
_PERCENT = "(percent|percentage|per cent|%)"
_BILL = "( {thing})??"
_COSTS = "((my|the|a|an) )?{thing} (is|was|costs|came to|comes to)"
_MOVED = "(went( up| down)?|rose|grew|fell|dropped|increased|decreased)"
_WENT = f"((my|the|our) )?{{thing}} {_MOVED} from {{amount}} to {{other}} [,.]"
_PAY = "[,.] ((what|how much) (do|will|would) i pay|(what's|what is) the (new|sale|final) price|what's the total)"
_AMOUNT = "((a|an|my|the) )?((bill|price) of )?{amount}" + _BILL
_TOTAL = "((total|final) ((cost|price|bill|amount) )?|(price|cost) )(of|for|on)"
_FEE_RATE = "((a|an|the) )?{rate} " + _FEE

PERCENTAGES = (
    Phrase(
        "surcharge",
        (
            f"({_TOTAL} )?((a|an) )?{{subtotal}}{_BILL} (\\+|with|after adding"
            f"|after(?! (an? )?P (tax|fee|commission))) {_FEE_RATE}( added)?( in total)?",
            f"(add|adding) ((a|an) )?{{rate}}( {_FEE})? (to|on|onto|on top of) ((a|an) )?{{subtotal}}{_BILL}",
            f"total (with|after) {_FEE_RATE} (on|for) ((a|an) )?{{subtotal}}{_BILL}",
            "(increase|increasing|raise|mark up) {subtotal} by {rate}",
            "{subtotal} (increased|marked up|raised) by {rate}",
            "{subtotal} (with|after) (a|an) {rate} (increase|raise|rise)",
            "{rate} (more|higher|greater) than {subtotal}",
        ),
        "subtotal * (1 + rate)",
        {"Add 19% VAT to €249.90": "€297.38", "Increase 1,250 by 4%": "1,300", "$80 + 10% tip =": "$88"},
    ),
    Phrase(
        "surcharge",
        (r"{subtotal} \+ {rate}", "{rate} on {subtotal}"),
        "subtotal * (1 + rate)",
        {"$80 + 10%": "$88"},
        "question",
    ),
    Phrase(
        "surcharge",
        (
            f"{_COSTS} {{subtotal}} (and|,) (it's|it is|it) (going|goes|went) up (by )?{{rate}} [,.] "
            "(what's|what is|what will) the new [a-z]+",
            f"{_COSTS} {{subtotal}} (\\+|with) {_FEE_RATE} {_PAY}",
        ),
        "subtotal * (1 + rate)",
        {"My rent is $1,640 and it's going up by 6%. What will the new rent be?": "$1,738.40"},
        "question",
    ),
    Phrase(
        "tax taken out",
        (
            f"(remove|take out|back out|take|strip) (the )?{{rate}} {_VAT} (from|out of) {{amount}}",
            f"((net )?price of )?{{amount}} (without|before|excluding|net of) (the )?{{rate}} ({_VAT}|tax)",
            f"price before ({_VAT}|tax) (if|when) the total is {{amount}} (with|including) {{rate}} ({_VAT}|tax)",
            f"{{amount}} (includes|including) {{rate}} ({_VAT}|tax) [,.] (what is|what's) the "
            f"(net( price| amount)?|price (before|without) ({_VAT}|tax))",
        ),
        "amount / (1 + rate)",
        {"Remove 19% VAT from €119": "€100"},
        "question",
    ),
    Phrase(
        "tax included",
        (f"(how much )?{_VAT} (is )?(included )?in {{amount}} at {{rate}}",),
        "amount * rate / (1 + rate)",
        {"How much VAT is included in £120 at 20%?": "£20"},
        "question",
    ),
    Phrase(
        "discount",
        (
            "((take|taking|knock) )?{rate} off (of )?((a|an) )?{subtotal}" + _BILL,
            "(subtract|deduct|take) {rate} from {subtotal}",
            "(decrease|decreasing|reduce|lower|discount|cut) {subtotal} by {rate}",
            "{subtotal} (decreased|reduced|discounted) by {rate}",
            f"({_TOTAL} )?((a|an) )?{{subtotal}}{_BILL} (with|after|less|at|-) ((a|an) )?{{rate}} (discount|off)",
            "{rate} (less|lower) than {subtotal}",
        ),
        "subtotal * (1 - rate)",
        {"What is 25% off $79.99?": "$59.99", "$80 with a 25% discount is ": "$60"},
    ),
    Phrase(
        "discount",
        ("{subtotal} (-|less) {rate}", f"{_COSTS} {{subtotal}} (with|,|and( it's| it is| is)?) {{rate}} off {_PAY}"),
        "subtotal * (1 - rate)",
        {"200 - 15%": "170"},
        "question",
    ),
    Phrase(
        "saving",
        ("how much (do|will|would) (i|you) save (with|at|on) {rate} off {amount}",),
        "amount * rate",
        {"How much do I save with 40% off £87.50?": "£35"},
        "question",
    ),
    Phrase(
        "tip or tax",
        (
            f"{_FEE_RATE}( be)? (on|for|of) {_AMOUNT}",
            f"(how much )?{_FEE}( is( there| due)?)? (on|for) {{amount}}( net)? at {{rate}}",
            f"how much (should|do) i tip (on|for) {_AMOUNT} at {{rate}}",
        ),
        "amount * rate",
        {"What is an 18% tip on $86.40?": "$15.55"},
    ),
    Phrase(
        "change",
        (
            f"{_PERCENT} (change|increase|growth|gain|rise) from {{amount}} to {{other}}",
            f"{_WENT} (what|what's the|what is the) {_PERCENT} (change|increase|rise)( is that)?",
            f"(change|increase|growth) from {{amount}} to {{other}} (in|as a) {_PERCENT}",
        ),
        "(other - amount) / positive(amount) * 100%",
        {"What is the percent change from 80 to 92?": "15%"},
    ),
    Phrase(
        "decrease",
        (
            f"{_PERCENT} (decrease|drop|reduction|decline) from {{amount}} to {{other}}",
            f"{_WENT} (what|what's the|what is the) {_PERCENT} (decrease|drop)( is that)?",
        ),
        "(amount - other) / positive(amount) * 100%",
        {"The percentage decrease from 80 to 60 is ": "25%"},
    ),
    Phrase(
        "share",
        (
            f"{{amount}} (as a|is what|is how many|as) {_PERCENT} of {{other}}",
            f"(i (scored|got) )?{{amount}} out of {{other}} (is|[,.]) what {_PERCENT}( is that)?",
            f"what {_PERCENT} of {{other}} is {{amount}}",
            f"what {_PERCENT} is {{amount}} (out of|of) {{other}}",
        ),
        "amount / other * 100%",
        {"What percent of 240 is 54?": "22.5%", "54 as a percentage of 240 is ": "22.5%"},
    ),
    Phrase(
        "whole from a share",
        ("{amount} is {rate} of what( number)?", "{rate} of what( number)? is {amount}"),
        "amount / rate",
        {"54 is 20% of what number?": "270"},
        "question",
    ),
)

_EACH = "( (each|apiece)| (per|a|an|/) [a-z_]+)"
_ITEM = f"[NQ] ([a-z'-]+ ){{0,4}}?((at|@) M{_EACH}?|@ N|(for|costing) M{_EACH})"
_ORDER = rf"{_ITEM}( (, and|,|and|\+) {_ITEM})*"
_HOW_MUCH = (
    "((what is|what's|whats) (the|my) total( cost| price| bill)?|total|in total|altogether|cost|come to"
    "|how much( is (that|it)| do i (owe|pay)| did i (spend|pay))?( in total| altogether)?)"
)
PRICES = (
    Phrase(
        "order",
        (
            f"(({_TOTAL}|how much (for|are|do|does|would)|i (bought|ordered|want|need|had)) )?"
            f"{_ORDER}( [.,?])? {_HOW_MUCH}",
            f"({_TOTAL}|how much (for|are)) {_ORDER}",
        ),
        "order(list)",
        {"3 coffees at $4.75 and 2 bagels at $3.40. What's the total?": "$21.05"},
        "question",
    ),
    Phrase(
        "order",
        (_ORDER,),
        "order(list)",
        {"24 @ $3.85 =": "$92.40", "how much is 350g of cheese at $18.90 per kg": "$6.62"},
        "subject",
    ),
    Phrase(
        "split with a tip",
        (f"split (an? )?{{amount}}( bill)? (\\+|with) {_FEE_RATE} (between|among) {{count}}( people)?",),
        "amount * (1 + rate) / count",
        {"Split $156.80 plus 18% tip between 4 people": "$46.26"},
        "question",
    ),
    Phrase(
        "change due",
        ("change from {amount} (for|on|after spending) (an? )?{other}( purchase| bill)?",),
        "positive(amount - other)",
        {"What's the change from $100 for $63.47?": "$36.53"},
        "question",
    ),
    Phrase(
        "split",
        (
            f"(split|divide|share) {_AMOUNT} ((evenly|equally) )?(between|among|amongst|across|by) {{count}}"
            "( (people|ways|friends|of us|equal parts))?( (evenly|equally))?",
            "split (a )?(?=M){amount}( bill)? {count}( ways)?( (evenly|equally))?",
            f"{_COSTS} {{amount}} (and|,) there are {{count}} of us [,.] how much (each|per person"
            "|does each (of us )?pay)",
            "{amount} (split|shared|divided) ((evenly|equally) )?((between|among|by) )?{count}( (people|ways))?",
        ),
        "amount / count",
        {"Split $187.45 between 4 people": "$46.86"},
        "question",
    ),
)

WHOLE_NUMBERS = (
    Phrase("factorial", ("factorial of {count}",), "factorial(count)", {"The factorial of 5 is ": "120"}),
    Phrase(
        "remainder",
        (
            "remainder when {count} is / {divisor}",
            "remainder (of|when|if|after|from) ((you|i) )?(dividing|divide) {count} by {divisor}",
            "{count} (mod|modulo) {divisor}",
        ),
        "remainder(count, divisor)",
        {"What is the remainder when 1253 is divided by 7?": "0", "17 mod 5 =": "2"},
        "subject",
    ),
    Phrase(
        "remainder", ("remainder (of|for|from|in) [NE]",), "remainder(list)", {"remainder of 17 / 5": "2"}, "question"
    ),
    Phrase(
        "times it goes",
        ("how many times (does|can|will) {divisor} (go|fit) into {count}",),
        "whole(count / divisor)",
        {"How many times does 8 go into 2000?": "250"},
        "question",
    ),
    Phrase(
        "greatest common divisor",
        ("(gcd|gcf|hcf|(greatest|highest) common (divisor|factor))" + OF_LIST,),
        "gcd(list)",
        {"gcd of 84 and 126": "42"},
    ),
    Phrase(
        "least common multiple",
        ("(lcm|(least|lowest) common multiple)" + OF_LIST,),
        "lcm(list)",
        {"lcm of 4 and 6": "12"},
    ),
    Phrase("median", ("median" + OF_LIST,), "median(list)", {"The median of 3, 9, 4 and 12 is ": "6.5"}),
    Phrase(
        "minimum",
        ("(min|minimum|smallest|lowest)( number| value)? (of|out of|among) {list}",),
        "min(list)",
        {"The smallest of 3, -9 and 4 is ": "-9"},
        "subject",
    ),
    Phrase(
        "maximum",
        ("(max|maximum|largest|biggest|highest)( number| value)? (of|out of|among) {list}",),
        "max(list)",
        {"max of 3, 9 and 4": "9"},
        "subject",
    ),
)

_MEASURED = "[QE]( and Q)?( of [a-z]+)?"
_SPAN = "Q( and Q)?"
_INTERVAL = "(between [DT] and [DT]|from [DT] (to|until|till) [DT])"
MEASURES_AND_TIMES = (
    Phrase(
        "later",
        (rf"[DT] \+ {_SPAN}", f"{_SPAN} (after|from|past) [DT]", f"add {_SPAN} to [DT]"),
        "later(list)",
        {"30 days after 2026-03-14 is ": "2026-04-13", "9:45 am + 3 hours 30 minutes": "1:15 pm"},
        "subject",
    ),
    Phrase(
        "earlier",
        (f"[DT] - {_SPAN}", f"{_SPAN} before [DT]", f"subtract {_SPAN} from [DT]"),
        "earlier(list)",
        {"What date is 2 weeks before March 3, 2026?": "February 17, 2026"},
        "subject",
    ),
    Phrase(
        "interval",
        (
            "[DT] - [DT]( in {unit})?",
            f"(how long( is it)?|how much time( is there)?|time|duration) {_INTERVAL}",
            f"((how many|number of) )?{{unit}}( (are|is)( there| it)?)? {_INTERVAL}",
        ),
        "interval(list)",
        {"17:45 - 9:15 =": "8:30", "How many days between 3 March 2026 and 18 April 2026?": "46"},
        "subject",
    ),
    Phrase(
        "interval",
        (f"(i worked )?{_INTERVAL} ([,.]|is) how many {{unit}}( is that)?", "T to T (in|is how many) {unit}"),
        "interval(list)",
        {"I worked from 8:30am to 4:15pm, how many hours is that?": "7.75"},
        "question",
    ),
    Phrase("durations", (r"T \+ T",), "durations(list)", {"1:45 + 2:30 =": "4:15"}, "subject"),
    Phrase(
        "conversion",
        (
            f"((my|the) )?{{thing}} (is|weighs|holds|measures) {_MEASURED}( [,.])? (what is|what's) that in {{unit}}",
            f"if i have {_MEASURED} (, )?how many {{unit}} (is that|do i have)",
            f"(how many|how much|what amount of) {{unit}} ((are|is) (there )?(in )?|in |make (up )?|equals? |to |"
            "(go|goes|fit) into |per |for )"
            f"{_MEASURED}( equal to)?",
            f"{_MEASURED} (is|are|equals|is equal to|makes|=) how (many|much) {{unit}}",
            f"((how do i )?convert|change|turn|what (are|would)) {_MEASURED} (be )?(in|to|into) {{unit}}",
        ),
        "conversion(list)",
        {"how many ounces are in 4 pounds": "64", "Convert 26.2 miles to km": "42.1648128"},
        "question",
    ),
    Phrase(
        "conversion",
        (f"{_MEASURED} (in|to|into|converted (to|into)) {{unit}}", f"number of {{unit}} in {_MEASURED}"),
        "conversion(list)",
        {"350°F in Celsius is ": "176.666667", "What is 2 hours + 30 minutes in minutes?": "150"},
        "subject",
    ),
)
