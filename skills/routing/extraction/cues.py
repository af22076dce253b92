"""Tells which parameter the words around a value point to: its name, its unit, a direction or a known phrasing."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

import regex

from skills.routing.extraction import units, values
from skills.routing.extraction.parameters import Kind, Parameter, SkillVocabulary
from skills.routing.extraction.tokens import TextToken, TokenRole, after, before, inside, keys_of, neighbours, tokenize
from skills.routing.extraction.values import FoundValue

_LINKS = frozenset("of is are was as at be to being named called titled number the a an 是 为 叫 号".split())
_DIRECTIONS = {
    r"(?:\b(?:from|between|since)|从|自)\s*['\"]?$": {
        "from",
        "source",
        "origin",
        "start",
        "departure",
        "since",
        "base",
    },
    r"(?:\b(?:to|into|until|till)|\bbetween \S+ and|[到至去成往])\s*['\"]?$": {
        *("to", "target", "destination", "end", "arrival", "until", "return")
    },
}
_MONEY = keys_of("amount price cost budget fee salary income dollars USD money 金额 价格 预算 费用")
# The words before a name that say what sort of thing it is, and the names of the parameters that take such a thing.
PLACES = keys_of("location city town country region area place county state 城市 地点")
_PREPOSITIONS = {
    ("in", "at", "near", "around", "在"): PLACES,
    ("named", "called", "titled"): keys_of("name title"),
    ("by",): keys_of("author artist singer director composer creator"),
}
_LIMITS = keys_of("top limit number num count results")
_STATES_A_FACT = regex.compile(
    r"\b(?:i['’]?m|i am|we['’]re|we are|(?:my|his|her|our) \w+(?: \w+)? (?:is|are)) $", regex.IGNORECASE
)
_COUNTS_A_FEATURE = regex.compile(r"(?<=个)\p{Han}{1,4}的")
_CURRENCY = regex.compile(r"[$¥￥€£] ?$")
_CURRENCY_WORD = regex.compile(r" ?(?:元|块|yuan\b|dollars?\b|euros?\b|rmb\b)", regex.IGNORECASE)


class Cues:
    def __init__(self, skill: SkillVocabulary, text: str) -> None:
        self.skill, self.text = skill, text
        self.tokens = tokenize(text, skill.words)
        self.spent: list[FoundValue] = []
        """The words that have named a value. Each names only one: "2 adults 3 children", "width 2 height 3"."""

    def owner(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        """The one parameter that the words around the value point to."""
        ways = (self._by_direction, self._by_name, self._by_unit, self._by_preposition, self._by_form)
        return next(filter(None, (way(value, parameters) for way in ways)), None)

    def _by_direction(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        for (direction, names), check in zip(_DIRECTIONS.items(), ("in", "out"), strict=True):
            if regex.search(direction, self.text[: value.start], regex.IGNORECASE):
                pointed = [
                    parameter
                    for parameter in parameters
                    if names & {*parameter.name_words} or parameter.name_words[:2] == ["check", check]
                ]
                return pointed[0] if len(pointed) == 1 else None
        return None

    def _by_name(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        """A word of a parameter's name counts double, and one of its description counts only beside a number."""
        leading = list(dropwhile(lambda token: token.word in _LINKS, before(self.tokens, value)[:7]))
        within = inside(self.tokens, value)  # "Orange County" and "Battle of Hastings" say what they are.
        ends = [within[-1:], within[:1]] if len(within) > 1 and not within[0].is_character else []
        for words in (self._phrase(leading, value), self._phrase(after(self.tokens, value), value), *ends):
            scores = {parameter: self._naming_score(parameter, words) for parameter in parameters}
            best = [parameter for parameter, score in scores.items() if score and score == max(scores.values())]
            if len(best) == 1:
                keys = best[0].label_keys | best[0].description_keys
                naming = next((at for at, word in enumerate(words) if not word.keys & keys), len(words))
                self.spent += [FoundValue(None, word.start, word.end) for word in words[:naming]]
                return best[0]
        return None

    def _phrase(self, side: Sequence[TextToken], value: FoundValue) -> list[TextToken]:
        """The nearest words on one side of a value, up to punctuation or a word that has named another value."""

        def is_near(token: TextToken) -> bool:
            between = self.text[token.end : value.start] or self.text[value.end : token.start]
            is_spent = any(span.start == token.start for span in self.spent)
            return not is_spent and not regex.search(r"[,;.?!\[，。；？！\d]", between)

        words = [token for token in side[:5] if token.word not in values.COUNTERS]
        return list(takewhile(is_near, words[: 4 if words and words[0].is_character else 2]))

    @staticmethod
    def _naming_score(parameter: Parameter, words: Sequence[TextToken]) -> int:
        described = parameter.description_keys if parameter.kind is Kind.NUMBER else set()
        scores = [
            2 if (word.keys | {word.word}) & parameter.label_keys else 1 if word.keys & described else 0
            for word in words
        ]
        is_number_first = parameter.kind is Kind.NUMBER and len(words) > 1 and words[0].start < words[1].start
        if is_number_first and scores[:2] == [0, 2] and words[0].role is TokenRole.SKILL_WORD:  # "3 theatre seats"
            return 2
        return 2 * scores[0] + sum(scores[1:]) if scores and scores[0] else 0

    def _by_unit(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        unit = units.unit_at(self.text, value.end)
        fitting = [p for p in parameters if unit and p.kind is Kind.NUMBER and unit[0] in p.units]
        return fitting[0] if len(fitting) == 1 else None

    def _by_preposition(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        """A name after "in" is a place, and one after "by" is whoever made the thing."""
        left = next((token for token in before(self.tokens, value) if token.word != "the"), None)
        names = next((names for words, names in _PREPOSITIONS.items() if left and left.word in words), set())
        if not names and regex.fullmatch(r"[\p{L} ]+, [\p{L} ]+", self.text[value.start : value.end]):  # "Austin, TX"
            names = PLACES
        fitting = [p for p in self.skill.parameters if p.kind is Kind.TEXT and p.label_keys & names]
        is_proper_name = regex.match(r"\p{Lu}\D+$", self.text[value.start : value.end])
        return fitting[0] if is_proper_name and len(fitting) == 1 and fitting[0] in parameters else None

    def _by_form(self, value: FoundValue, parameters: Sequence[Parameter]) -> Parameter | None:
        """A number can show what it is by itself: a year, a sum of money or a count of things."""
        numeric = [parameter for parameter in parameters if parameter.kind is Kind.NUMBER]
        currency = _CURRENCY_WORD.match(self.text, value.end)
        if currency or _CURRENCY.search(self.text[: value.start]):
            fitting = [p for p in numeric if p.label_keys & _MONEY] or [
                p for p in numeric if p.description_keys & _MONEY
            ]
            self.spent += [FoundValue(None, *currency.span())] if currency and len(fitting) == 1 else []
        elif regex.fullmatch(r"1[5-9]\d\d|20\d\d", self.text[value.start : value.end]):
            fitting = [parameter for parameter in parameters if "year" in parameter.name_words]
        elif regex.search(r"(?i)\b(?:top|first) $|前$", self.text[: value.start]):
            fitting = [parameter for parameter in numeric if parameter.label_keys & _LIMITS]
        else:
            fitting = [p for p in numeric if (p.is_count and self._counts(value)) or self._is_phrased_as(p, value)]
        return fitting[0] if len(fitting) == 1 else None

    def _counts(self, value: FoundValue) -> bool:
        """Whether a number says how many: "3 hats", 三件 or "for 3", but not "size 42", "in 42" or "for 2 people"."""
        if self._describes(value):
            return False
        if values.COUNTER.search(self.text[value.start : value.end]):
            return True
        left, right = neighbours(self.text, self.tokens, value)
        if self.is_named_otherwise(value, left) or self.text[value.end : value.end + 1] in ("%", "-"):
            return False
        if right is None or right.role is not TokenRole.LEFTOVER or not right.text.isalpha():
            return True
        # What follows is what is counted, unless the message has named its subject elsewhere.
        earlier = [token for token in before(self.tokens, value) if token.role is TokenRole.LEFTOVER]
        ids = [p for p in self.skill.parameters if p.kind is Kind.ID and p.find_ids(self.text)]
        return not right.is_character and not ids and not (earlier and left and left.word == "for")

    def _describes(self, value: FoundValue) -> bool:
        """Whether a number describes someone or something: "I'm 42", "my size is 42", 两个人, 三个口袋的外套."""
        if _STATES_A_FACT.search(self.text[: value.start]):
            return True
        described = _COUNTS_A_FEATURE.match(self.text, value.end)
        following = after(self.tokens, FoundValue(None, *described.span()))[:1] if described else []
        return self.text[value.end - 1 : value.end + 1] == "个人" or any(
            token.role is TokenRole.LEFTOVER for token in following
        )

    @staticmethod
    def is_named_otherwise(value: FoundValue, left: TextToken | None) -> bool:
        if left is None:
            return False
        is_label = left.role is TokenRole.LEFTOVER and left.text.isalpha()
        return is_label or left.word in ("in", "at", "on", "by", "under", "over", "below", "above", "than", "a", "the")

    def _is_phrased_as(self, parameter: Parameter, value: FoundValue) -> bool:
        """Whether a number follows the same word as in one of the skill's examples, and has no unit of its own."""
        left, right = neighbours(self.text, self.tokens, value)
        if left is None or parameter.is_count or (right and right.role is TokenRole.LEFTOVER):
            return False
        return left.word in self._words_before(parameter)

    def _words_before(self, parameter: Parameter) -> set[str]:
        return {
            token.word for phrasing in self.skill.phrasings[parameter.name] for token in tokenize(phrasing.before)[-1:]
        }

    def is_placed_as(self, parameter: Parameter, name: FoundValue) -> bool:
        """Whether a name stands where the skill's examples put this parameter's: "in Oslo", or 南京 before the rest."""
        left, right = neighbours(self.text, self.tokens, name)
        if not inside(self.tokens, name)[0].is_character:
            return name.value[0].isupper() and left is not None and left.word in self._words_before(parameter)
        opens = any(not phrasing.before for phrasing in self.skill.phrasings[parameter.name])
        return opens and right is not None and (left is None or right.text == "的") and 2 <= len(name.value) <= 4
