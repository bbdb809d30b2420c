"""English words for the totals of lists and tables."""

from arb_calculator.reading.everyday.wording import Totals

_POLITE = r"(?:(?:hi|hey|hello|ok|please|kindly|can you|could you|would you|and|so|just|quickly)[,!]? )*"
_ASK = "(?:what(?:'s|s| is| are)|find|calculate|compute|give me|tell me|work out|i need)"
_THESE = r"(?:all )?(?:of )?(?:these|those|this|that|them|they|it|the|my|our)(?: following| whole| monthly| weekly)?"
_ROWS = (
    "(?:receipt|bill|list|table|invoice|order|basket|cart|numbers|amounts|items|prices|costs|expenses|bills|values"
    "|[a-z]+ list|(?<=these )[a-z]+s|figures|rows|lot|amount column|scores|sales|purchases|groceries|spending)"
)
_OBJECT = rf"(?: {_THESE}(?: {_ROWS})?| everything)?"
TOTALS = Totals(
    label=r"(?:(?:so|therefore|thus),? )?(?:the |your )?(?:grand |sub-? ?)?totals?\b(?:[^\n|:=0-9]{0,60})(?:[0-9]\))?",
    request=rf"{_POLITE}(?:(?:{_ASK} (?:the|my) )?(?:grand )?(?:total|sum)"
    rf"(?: cost| amount| price| bill| due| spent| sales| expenses)?(?: (?:of|for|on){_OBJECT}| here)?"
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
    "|nights|weeks|months|years|guests|people|date|time|table|order|invoice|receipt|id|no|x|ebitda|all"
    "|due|pay|tender|eftpos|void|voided|waived|free|cancell?ed|estimate|option|low|high|both|sets|reps"
    "|debit|mastercard|amex|paypal|contactless|register|items|points|code|ref|quarters|dimes|nickels|pennies"
    r"|(?:year|account|room|store|page)\Z",
    deduction="less|minus|discounts?|coupons?|vouchers?|refunds?|rebates?|credits?|off|paid|payments?|deposits?"
    "|returns?|returned|savings?|saved|promo|sold|lost|used|ate|gave|spent|withdrawals?|deductions?"
    "|scholarships?|aid|grants?|trade-in|chargebacks?|cashback|depreciation|allowances?|cogs|cost of sales"
    "|liabilities|rewards?|clubcard|loyalty",
    no_sum="average|avg|mean|median|weighted|rates?|ratio|margins?|percent(?:age)?s?|per|each|apiece|unit price|max|min"
    "|maximum|minimum|age|temperature|speed|rank|rating|index|term|life|range|cumulative|running|some|top|largest"
    "|selected|highlights|examples?|such as|menu|options|price list|exercise price|unique|distinct"
    "|ytd|to date|balance|id|year(?=\\Z)",
    numbered=r"[A-Z]{1,3}[0-9]+|(?:19|20)[0-9]{2}|(?:item|day|week|month|quarter|year|part|room|row|line|store|class"
    r"|team|trip|entry|product|payment|expense|shop|branch) #?[0-9]+|[0-9]+(?:st|nd|rd|th)",
    quantity=r"qty\.?|quantity|count|units|pcs|hours|nights",
    cost=r"(?:unit )?price(?: each| per (?:unit|item))?|unit cost|cost (?:each|per (?:unit|item))|rate|each|cost",
    price="price",
    amount="(?:line |sub)?total(?: cost| price)?|amount",
    multiplied=r"(?:qty\.?|quantity|count|pcs|units)\|(?:unit )?price.*|.*\|(?:unit .*|.*\b(?:rate|each|per .*))",
    income="paychecks?|revenues?|wages?|bonus|earned|proceeds",
    basis="daily|weekly|monthly|quarterly|yearly|annual|annually|km|m|cm|miles|kg|g|lbs|ml|l|usd|eur|gbp|minutes|mins|hrs",
    additive=r"(?:19|20)[0-9]{2}|[qh][1-4]|(?-i:[A-Za-z][a-z]+[^isu\W]s)|amount|(?:sub)?total|cost|price|revenue|expense"
    "|qty|quantity|(?:head)?count|number|value|spend|spent|fee|tax|vat|budget|actual|income|profit|weight|distance|pay|net|gross"
    "|deposit|debit|credit|stock|sold|usd|eur|gbp|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|january|february|march"
    "|april|june|july|august|september|october|november|december",
    kind="currency|units?|type|status|credit|debit|frequency|period|billing",
)
