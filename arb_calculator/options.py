"""The options of one call, under the names that every host and engine gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .rules import ArithmeticRules

_SWITCHES = ("use_arb", "use_solver", "arb_lookahead")
_RULE_FIELDS = {"arb_decimals": "decimals", "arb_rounding": "rounding", "arb_decimal_comma": "decimal_comma"}
_FLAGS = (*_SWITCHES, "arb_decimal_comma")

OPTION_NAMES = (*_SWITCHES, *_RULE_FIELDS)


@dataclass(frozen=True)
class Options:
    """What is in force in one call.

    Attributes:
        rules: What is computed and how it is spelled. `arb_decimals`, `arb_rounding` and `arb_decimal_comma` set
            the fields of the same names.
        use_arb: False switches the block off.
        use_solver: False switches a solver's LoRA off.
        arb_lookahead: False runs the known tokens of an answer one at a time.
    """

    rules: ArithmeticRules = field(default_factory=ArithmeticRules)
    use_arb: bool = True
    use_solver: bool = True
    arb_lookahead: bool = True

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """These options with the ones in `given`, or a `ValueError` that names a bad one. Other keys are ignored."""
        options = self
        for name in OPTION_NAMES:
            value: Any = given.get(name)
            if value is None:
                continue
            if name in _FLAGS:
                if value not in (False, True):  # 0 and 1 pass, since some engines carry no booleans
                    raise ValueError(f"{name} must be true or false, not {value!r}")
                value = bool(value)
            if name in _SWITCHES:
                options = replace(options, **{name: value})
                continue
            try:
                options = replace(options, rules=replace(options.rules, **{_RULE_FIELDS[name]: value}))
            except ValueError as error:
                raise ValueError(f"arb_{error}") from None
        return options

    def with_keywords(self, **given: Any) -> "Options":
        """As `updated`, for a function that takes these options and no others."""
        if unknown := given.keys() - OPTION_NAMES:
            raise TypeError(f"{min(unknown)!r} is not an option. The options are {', '.join(OPTION_NAMES)}.")
        return self.updated(given)
