"""Trains proposed formulas, keeps those worth editing, and remembers the best answer at each complexity."""

import math
from collections.abc import Callable
from contextlib import suppress

from ..arrays import Array
from .forms import Form, Free, free_numbers, map_numbers, release, simplify
from .numbers import complexity
from .rewrites import normalize, shorten
from .rounding import round_off
from .sample import Candidate, Sample

_STEPS = 20
_MOST_NUMBERS = 45
_MOST_COMPLEXITY = 130.0
_ROUGH_ROWS = 24  # Unfinished formulas are rounded as boldly as this many rows would allow.
_CONTENDER_NATS = 12.0
_HOPELESS = 30.0  # times the loss of a simpler formula
_FEW_ROWS = 40
_SHORT = 50.0
_PATIENCE = 200  # fits


class Pool:
    def __init__(self, sample: Sample, before_fit: Callable[[], None]) -> None:
        self.sample, self.before_fit = sample, before_fit
        self.best = sample.constant()
        self.visits = {self.best: 0}  # each candidate's turns at being edited
        self.answers = [self.best]
        self._tried: set[Form] = set()
        self._kept: dict[Form, Candidate] = {}
        self._fits_since_best = 0

    def is_new(self, form: Form) -> bool:
        return _outline(release(simplify(form)), starts=True) not in self._tried

    def offer(self, form: Form, weights: Array, to_beat: float = 0.0) -> Candidate | None:
        """Train the form, prune and round it, and keep it. None if it is known, too large or not finite.

        A fit that is far behind a simpler formula is dropped too, unless its loss is below `to_beat`.
        """
        # Wild starting values can overflow in the algebra on coefficients.
        with suppress(ArithmeticError, ValueError):
            form = release(simplify(form))
            if (outline := _outline(form, starts=True)) in self._tried:
                return None
            self._tried.add(outline)
            is_fit_to_try = len(free_numbers(form)) <= _MOST_NUMBERS and self.sample.allows(form)
            if not is_fit_to_try or not (fitted := self._fit(form, weights)):
                return None
            return self._keep(fitted) if fitted.loss < to_beat or not self._is_hopeless(fitted) else None
        return None

    def _fit(self, form: Form, weights: Array) -> Candidate | None:
        self.before_fit()
        self._fits_since_best += 1
        return self.sample.fit(form, weights, _STEPS)

    def _is_hopeless(self, fitted: Candidate) -> bool:
        least = complexity(fitted.form, free_cost=0.0)
        return any(fitted.loss > _HOPELESS * other.loss and other.complexity < least for other in self.answers)

    def _keep(self, fitted: Candidate) -> Candidate | None:
        rough = fitted
        while form := round_off(rough, self.sample, min(_ROUGH_ROWS, self.sample.rows), coefficients=False):
            rounded = self._fit(release(form), rough.weights)
            if not rounded or rounded.length(_ROUGH_ROWS) > rough.length(_ROUGH_ROWS) + 3:
                break
            rough, was_loose = rounded, any(is_exponent for _, is_exponent in free_numbers(rounded.form))
            if not was_loose:
                break
        if rough.complexity > _MOST_COMPLEXITY and not self.sample.is_exact(rough.loss):
            return None
        known = self._kept.get(_outline(rough.form))
        if known and known.loss < 1.01 * rough.loss:
            return None
        self._kept[_outline(rough.form)] = rough
        if all(rough.loss < 1.5 * other.loss for other in self.answers if other.complexity < rough.complexity - 10):
            rough = self._shortened(rough)
            for candidate in dict.fromkeys((rough, fitted)):
                self._answer(candidate)
        self.visits[rough] = 0
        return rough

    def _shortened(self, candidate: Candidate) -> Candidate:
        form = release(normalize(shorten(candidate.form, self.sample.positive)))
        if _outline(form) == _outline(candidate.form):
            return candidate
        shorter = self._fit(form, candidate.weights)
        if not shorter or shorter.loss > 1.1 * candidate.loss:
            return candidate
        self._kept[_outline(shorter.form)] = shorter
        return shorter

    def _answer(self, candidate: Candidate) -> None:
        rows = self.sample.rows
        hope = rows / 2 * math.log(candidate.loss) + complexity(candidate.form, free_cost=0.0)
        if hope < self.best.length(rows) + _CONTENDER_NATS:
            candidate = polish(candidate, self.sample, self._fit)
        self.record(candidate)

    def record(self, candidate: Candidate) -> None:
        rows = self.sample.rows
        # Between many rows a pole is rare and dear to look for, so that is left to the verdict.
        if not self.sample.admits(candidate) or (rows <= _FEW_ROWS and not self.sample.is_sound(candidate)):
            return
        if candidate.length(rows) < self.best.length(rows) - 0.01:
            self.best, self._fits_since_best = candidate, 0
        self.answers.append(candidate)
        if len(self.answers) > 60:
            close = sorted(self.answers, key=lambda answer: answer.length(rows))[:15]
            self.answers = list(dict.fromkeys(close + undominated(self.answers)))

    def is_settled(self) -> bool:
        """Whether the best formula is exact, and either short or unbeaten for a while.

        Enough free constants can fit anything smooth, so a long exact formula may still not be the law.
        """
        patience = 0 if self.best.complexity < _SHORT and len(free_numbers(self.best.form)) <= 3 else _PATIENCE
        return self._fits_since_best >= patience and self.sample.is_law(self.best)

    def pick(self, ceiling: float) -> Candidate:
        """The formula to edit next: the best fit up to this complexity, unless it has had many turns."""

        def rank(candidate: Candidate) -> float:
            excess = max(candidate.complexity - ceiling, 0)
            return math.log(candidate.loss) + 0.08 * candidate.complexity + excess + 1.5 * self.visits[candidate]

        return min(self.visits, key=rank)


def polish(candidate: Candidate, sample: Sample, fit: Callable[[Form, Array], Candidate | None]) -> Candidate:
    """Round every number that the whole sample allows."""
    while (form := round_off(candidate, sample, sample.rows, coefficients=True)) is not None:
        rounded = fit(form, candidate.weights)
        if not rounded or rounded.length(sample.rows) > candidate.length(sample.rows) + 2:
            break
        if len(free_numbers(rounded.form)) >= len(free_numbers(candidate.form)):
            return rounded
        candidate = rounded
    return candidate


def undominated(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates that fit better than all simpler ones, simplest first."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: (candidate.complexity, candidate.loss)):
        if not front or candidate.loss < 0.99 * front[-1].loss:
            front.append(candidate)
    return front


def _outline(form: Form, starts: bool = False) -> Form:
    """The form without its free numbers, or with only their signs and rough sizes, since starts matter."""

    def blur(number: float, _: bool) -> float:
        if not isinstance(number, Free):
            return number
        return math.copysign(2000 + math.frexp(number)[1], number) if starts else math.inf

    return map_numbers(form, blur)
