"""Word problems generated from the plots in stories.txt and scenes/, and the words in words.toml.

The plots of stories.txt take their wording from words.toml, so each has many tellings. A scene is worded in its
own way, which keeps the model from learning the wording in place of the relation.

In all these files, `[a|b]` is a choice made afresh at each use, and `{name}` is a word that stays the same through
a story. `{name.past}` picks one of its forms, which slashes separate, and `{name x;y}` puts x and y in place of
its `@1` and `@2`. `{P}` is the person `{A}`, by name or by pronoun. `#a` is a number.

A plot is a paragraph. `x3` makes it three times as frequent. Each fact has a line: `~` lets it change places
with its like neighbours, and `?` lets it be left out when no question needs it. `Q question => steps` asks for
the last of the steps, which `|` separates and whose results are `#x`, `#y` and `#z`.
"""

import random
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

from .templates import PLACEHOLDER, Template

STORIES, SCENES = "stories.txt", "scenes/*.txt"

_FOLDER = Path(__file__).parent
_CHOICE = re.compile(r"\[([^][]*)\]")
_WORD = re.compile(r"\{(\w+)(?:\.(\w+))?(?: ([^{}]*))?\}")
_FORMS = {None: 0, "one": 1, "past": 1, "done": 2}
_PERSON = "§"
_MOST_QUESTIONS = 2


@dataclass(frozen=True)
class Plot:
    weight: int
    facts: list[tuple[str, str]]  # the marks and the text
    questions: list[tuple[str, str]]  # the text and the steps


@cache
def plots(files: str) -> list[Plot]:
    found = []
    text = "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob(files)))
    for paragraph in text.split("\n\n"):
        weight = re.match(r"x(\d+)$", paragraph, re.MULTILINE)
        facts = re.findall(r"^(?!Q |x\d)(~?\??) ?(.+)", paragraph, re.MULTILINE)
        if questions := re.findall(r"^Q (.+) => (.+)", paragraph, re.MULTILINE):
            found.append(Plot(int(weight[1]) if weight else 1, facts, questions))
    return found


@cache
def _tables() -> dict[str, list[dict[str, str]]]:
    return tomllib.loads((_FOLDER / "words.toml").read_text(encoding="utf-8"))


class Teller:
    """One story's words, and the sentences made from them."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.words = {"P": _PERSON}
        for rows in _tables().values():
            for name, cell in rng.choice(rows).items():
                options = [cell] if re.search(r"[@\[]", cell) else cell.split(", ")
                rng.shuffle(options)
                self.words |= {f"{name}{index + 1 if index else ''}": word for index, word in enumerate(options)}

    def expand(self, text: str) -> str:
        count = 1
        while count:
            text, count = _CHOICE.subn(lambda choice: self.rng.choice(choice[1].split("|")), text)
            if not count:
                text, count = _WORD.subn(self._word, text)
        return " ".join(re.sub(r"\$some|some dollars", "some money", text).split())

    def _word(self, match: re.Match[str]) -> str:
        name, form, arguments = match.groups()
        forms = self.words[name].split("/")
        word = forms[min(_FORMS[form], len(forms) - 1)]
        return re.sub(r"@(\d)", lambda place: arguments.split(";")[int(place[1]) - 1], word)

    def aside(self, number: str) -> str:
        """A sentence about `number` that bears on no problem."""
        return _sentence(self.expand(f"{{filler {number}}}"), ".")

    def tell(self, plot: Plot) -> list[Template]:
        """One telling of the plot, with a question or two."""
        rng = self.rng
        asked = rng.sample(plot.questions, min(len(plot.questions), _MOST_QUESTIONS))
        asked = list(dict.fromkeys(asked))
        facts = self._facts(plot, needed=set(PLACEHOLDER.findall(str(asked))))
        # The last fact may become the question's condition.
        condition = facts.pop() if len(facts) > 1 and "#" in facts[-1] and rng.random() < 0.3 else None
        body = self._name_person(self._join(facts), known=False)
        layout = rng.choice(("if {c}, {q}?", "if {c}, {q}?", "if {c} {q}?", "{q} if {c}?"))
        templates = []
        for question, steps in asked:
            question = self.expand(question)
            if condition is None:
                question += "?"
            else:
                question = layout.format(c=re.sub(r"^(then|later|after that,) ", "", condition), q=question)
            question = _sentence(self._name_person(question, known=self.words["A"] in body), "")
            text = re.sub(r"(^|(?<!Mr)(?<!Mrs)\. )([a-z])", lambda m: m[1] + m[2].upper(), f"{body} {question}")
            text = re.sub(r"(?<![#\w])([Aa]) (?=[aeio])", r"\1n ", text)
            templates.append(Template(text, *work(self.expand(steps))))
        return templates

    def _facts(self, plot: Plot, needed: set[str]) -> list[str]:
        facts = []
        for shuffled, group in groupby(plot.facts, key=lambda fact: "~" in fact[0]):
            kept = [
                text
                for marks, text in group
                if "?" not in marks or needed & set(PLACEHOLDER.findall(text)) or self.rng.random() < 0.45
            ]
            facts += self.rng.sample(kept, len(kept)) if shuffled else kept
        if self.rng.random() < 0.06:
            facts.insert(self.rng.randint(0, len(facts)), "{filler #f}")
        if self.rng.random() < 0.06:
            facts.insert(0, "{opening}")
        return [self.expand(fact) for fact in facts]

    def _join(self, facts: list[str]) -> str:
        text, joined = facts[0], False
        for previous, fact in pairwise(facts):
            joined = not joined and " and " not in previous + fact and self.rng.random() < 0.3
            if not joined:
                text += f". {fact}"
            elif previous.startswith(_PERSON) and fact.startswith(_PERSON):
                # "Ann had 3 pears and 4 plums", not "... and Ann had 4 plums"
                same_verb = previous.split()[1] == fact.split()[1] and fact.split()[2].startswith("#")
                text += " and " + fact.split(maxsplit=2 if same_verb else 1)[-1]
            else:
                text += self.rng.choice((" and ", " and ", ", and ", ", ")) + fact
        return text + "."

    def _name_person(self, text: str, known: bool) -> str:
        name, pronoun = self.words["A"], self.words["he"]
        first, *rest = text.split(_PERSON)
        for piece in rest:
            first += (pronoun if (known or name in first) and self.rng.random() < 0.65 else name) + piece
        return first


def work(steps: str) -> tuple[str, dict[str, str]]:
    """Each step as a relation in words, then in numbers. Choosing the one does not depend on the other."""
    lines, results = [], {}
    for name, step in zip("xyz", steps.split(" | "), strict=False):
        terms = re.findall(r"#\w+|(?<= )[-+*/](?= )|(?<= )\d+\b", step)
        results[name] = " ".join(terms)
        lines.append(f"{_sentence(PLACEHOLDER.sub('', step), ':')} {results[name]} = #{name}.")
    return "\n".join(lines), results


def _sentence(text: str, end: str) -> str:
    return text[0].upper() + text[1:] + end


def tell_story(files: str, rng: random.Random) -> list[Template]:
    """One of the plots in `files`, once for each question that is asked about it."""
    (plot,) = rng.choices(plots(files), [plot.weight for plot in plots(files)])
    return Teller(rng).tell(plot)
