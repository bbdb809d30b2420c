"""English words by what they do in or beside a calculation."""

import re

from arb_calculator.reading.language import phrases, words

_SPELLINGS = {
    "add": "plus, added to",
    "subtract": "minus, take away",
    "multiply": "times, multiplied by",
    "divide": "divided by, divided buy",
    "power": "to the power of, to the power, raised to the power of, raised to the power, raised to",
    "exponent": "squared, cubed",
    "negative": "negative",
    "factorial": "factorial",
    "of": "of",
}
LEXEMES = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in phrases(spellings)}
VALUES = {"squared": 2, "cubed": 3}

EQUALS_WORDS = phrases("""
    is, is:, equals, equal, is equal to, is approximately, is about, is exactly, is simply, equals approximately, is
    approximately equal to, gives, gives us, gives you, makes, to get, results in, comes to, would be, will be, which
    is, which equals, which gives, which gives us, which gives you, which results in, which comes to, we get, you get
""")
ANSWER_LABELS = ("A", "Answer", "ANSWER")


def _with_s(text: str) -> frozenset[str]:
    """Each word, and its plural or third person."""
    stems = words(text)
    return stems | {re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|x|z|ch|sh|o)$", r"\1e", stem)) + "s" for stem in stems}


# Verbs that take a quantity. Without an ending or a subject, many are also nouns that name a thing: "order 55".
_VERBS = """
    accommodate add bake bark borrow bring build burn buy carry catch charge climb collect complete consume contain
    contribute cook cost cover create cut deliver do donate drink drive earn eat expect fill find finish fit gain get
    give grow harvest have hold include invest jump keep last lay leave lift lose make measure move need offer order owe
    own pack paint pay perform pick plant play practice produce provide purchase raise read receive release remove
    represent require ride rise run save score see sell send serve sleep spend swim take teach total travel type use add
    mean live press seat hunt show form lack melt place chop draw throw wash fold walk want watch wear weigh win work
    write yield
"""
_QUANTITIES = _with_s("""
    total cost price profit loss discount bonus tip fee charge commission payment pay salary income revenue expense
    saving interest balance budget loan tax change difference sum product remainder increase decrease maximum minimum
    speed pace rate distance length width height depth radius diameter perimeter area volume weight mass capacity
    elevation population consumption usage duration amount rent wage subtotal bill score time age equivalent pressure
    size
""")
_CONTAINERS = _with_s("pair pack packet box bag carton crate")
_THINGS = _with_s("""
    adult animal apple ball balloon banana batch bead bed bike bird block boat book bottle bowl boy brick brother bus
    cake can candle candy car card case cat chair chicken class coat coffee coin cookie cow crayon cupcake customer desk
    dog doll dollar dress drink egg employee episode family floor flower friend fruit game girl glass goal group guest
    hat horse house item jar job kid lap leg lesson letter line load machine marble meal member message nail neighbor
    notebook nut orange package page part passenger pen pencil person pet photo pie piece pizza plant plate player point
    pot problem question rock roll room rose round row sandwich screw seat section seed serving session set sheet shell
    shift shirt shoe side sister slice sock song stamp step stick sticker student table task teacher team ticket tile
    tire toy train tray tree trip truck unit user vote wall weekday weekend wheel window word worker morning afternoon
    evening account ad apartment aunt baby band bank bar basket bear bench berry bin board bone boss bracelet branch
    break bucket building bunch business camp carrot cart cashier church city client club coach company computer cone
    cousin dad daughter doctor donut door drive duck farm farmer father fence field flag flight frog garden gift grandma
    gym hill home hotel husband kitchen lake lawn level library list market meeting mom money mother mountain movie
    muffin necklace nephew niece office owner painting parent park party peach pear pepper picture pig pill pool potato
    puppy rabbit race rest restaurant road sale school scoop shop shot show snack soda son spot station store story
    street tank test tomato tool town turtle uncle van video visitor way wife work monday tuesday wednesday thursday
    friday saturday sunday today lunch dinner hand hole pocket project system driver value
""")
_UNCOUNTED = words("""
    people children men women man woman child fish sheep deer mice geese teeth leaves loaves shelves knives photos water
    milk flour sugar food corn gas oil paper bread rice coal juice cheese shipping labor overtime vat gold silver wood
    rain chocolate
""")
_NOUNS = _THINGS | _UNCOUNTED | _CONTAINERS | _QUANTITIES
# A number after one of these names it.
_NAMES = words("step day week month year part round problem question page line room table item level ticket case")

CLASSES = {
    "reserved": words("""
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
        eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred hundreds thousand thousands
        million millions billion billions trillion trillions lakh lakhs crore crores mil mln bln bil grand half halves
        thirds fourths fifths sixths sevenths eighths ninths tenths hundredths thousandths twice thrice double doubled
        doubles doubling triple tripled triples tripling quadruple quadrupled halved halving negated plus minus times
        negative divided multiplied squared squaring cubed cubing root roots factorial factorials choose mod modulo div
        xor percent percents reciprocal inverse inverted log logs logarithm lg ln sin cos tan cot csc sine cosine
        tangent sqrt exp abs pi alpha beta gamma delta theta lambda sigma omega phi rho tau epsilon infinity than less
        fewer rounded rounding truncated truncating floored reversed nearest base binary hex decimal decimals digits am
        pm bc ad converted expressed fig eq vol pp lac lacs mio myriad nautical metric imperial troy factors divisors
        multiples millones millionen milliards
    """),
    "aside": words("off who that which when"),  # these may stand in a remark, but not in a unit
    "numeral": words("one two three four five six seven eight nine ten"),
    "joining": words("plus minus"),
    "link": words("of by to and over per with from into"),
    "discourse": words("""
        so then thus hence therefore because since now also first next finally namely meaning means well yes here simply
        just indeed while but altogether together
    """),
    "knowing": _with_s("know note notice see find mean get have follow recall imply show observe remember")
    | words("given so found us out"),
    "copula": words("""
        is are was were be been that's it's there's he's she's they're equals equal become becomes became get gets got
        have has give gives giving obtain yields yielding leaves leaving totaling totalling
    """),
    "verb": (_with_s(_VERBS) - words(_VERBS))
    | words("""
        cost weigh earn spend make take need pay buy sell save eat use receive contain had spent bought made paid sold
        ate eaten took taken gave given lost won caught drove driven wrote written read did done saw seen sent kept
        brought ran drank drunk drew put found grew grown broke threw taught rode built stole slept held went swam left
        cut earnt burnt shed laid bore broken comes fed gotten sewn knit ridden fell goes withdrew hit sang flew dug
        spun worn wore
    """),
    "stem": words(_VERBS),
    "giving": _with_s("give take cost pay charge owe save earn bring leave send buy")
    | words("gave took paid charged owed saved earned brought left sent bought giving costing"),
    "common": words("""
        there at or if when how what which many much all some any both not no out number same left per after before
    """),
    # These change what the amount before them is.
    "qualifying": words("gross inclusive including included incl inc net excluding off discount annually compounded"),
    "numbering": words("quantity count qty"),
    "negative": words("loss losses deficit shortfall overdraft"),  # brackets around these amounts may be a sign
    "asking": words("""
        calculate calc compute evaluate solve subtract multiply divide convert split simplify please what's whats
    """),
    "subject": words("he she it they we you i who that"),
    "modal": words("to can could will would must should may might did does do let's he'll she'll they'll it'll he'd"),
    "object": words("him her them it us me you himself herself"),
    "adverb": words("""
        initially originally both only still already further far currently worth another additional extra remaining
        exactly about approximately
    """),
    "particle": words("up out away down back least most aside home through past"),
    "determiner": words("the a an his her their its my your our each every this these those"),
    "preposition": words("for to with in on into from after as"),
    "per": words("/ per a an each every"),
    "each": words("each apiece"),
    "adjective": words("""
        more extra additional total new old large small medium big long short tall wide high full empty red blue green
        yellow white black left remaining first second third other male female daily weekly monthly wooden open busy
        initial original
    """),
    "square": words("square sq"),
    "cubic": words("cubic cu"),
    "times": words("times"),
    "quantity": _QUANTITIES,
    "outcome": words("result value answer solution calculation expression product sum quotient"),
    "container": _CONTAINERS,
    "noun": _NOUNS,
    "uncounted": _UNCOUNTED,
    "thing": _NOUNS - _NAMES,
    "name": _NAMES,
    "relative": words("which"),
    "equating": words("is equals"),
    "equality": words("equals equal"),
    "starting": words("start begin"),
    "hedge": words("about approximately"),
}
SHAPES = {
    "word": "[A-Za-z][A-Za-z'-]+|[aAI]",
    "proper": "[A-Z][a-z]+(?:'s)?",
    "plural": "[A-Za-z][A-Za-z-]*[^isu']s",
    "participle": "[a-z]{2,}(?:ed|ing)",
}
