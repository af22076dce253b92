"""Masks the name in a self-introduction, a signature or a form of address, in English and Chinese."""

from collections.abc import Set

import regex

from skills.evaluation.masking.vocabulary import CHINESE_SURNAME, COMMON_GIVEN_NAMES, NAMES_THAT_ARE_WORDS, ROLES

_WORD = r"(?:\p{Lu}\.(?= )|[\p{Latin}\p{Cyrillic}\p{Greek}\p{M}]++(?:['’-]\p{Latin}++)*+(?![-_]?\d))"
_TITLE = r"(?i:(?:mrs?|ms|miss|dr|prof)\.?\s+)?+"
_WORDS = rf"{_TITLE}\K(?P<word>{_WORD})(?:[ \t]+(?P<word>{_WORD})){{0,3}}"
_ADJECTIVE = regex.compile(r"\w{3,}(?:able|ible|ous|ful|less|[ptksn]ted|[ktyr]ing)")
_PARTICLES = frozenset("al bin da de del der di la le van von".split())

_CERTAIN_CUE = (
    r"\bmy\s+(?:(?:full|first|last|family|given|real)\s+)?(?:sur)?name(?:\s+is|['’]?s|\s*[:：])[\s:：]*"
    r"|\bthe\s+name['’]s\s+|(?<=^|[,.;!?，。\n]\s*)(?:full\s+)?name\s*[:：]\s*"
    r"|\bi(?:['’]?m|\s+am)\s+(?:called|named)\s+|\bi\s+go\s+by\s+(?=(?-i:\p{Lu}))|\b(?:mrs?|miss|dr)\.\s*"
    r"|(?:我的?(?:名字|姓名|全名)(?:叫做?|是|为)?|我名?叫做?|姓名[是为]?)[\s:：]*"
)
_POSSIBLE_CUE = (
    r"\b(?:i['’]?m|i\s+am|this\s+is|(?<=\b(?:hi|hello|hey)\W*|^)it['’]?s(?=\s+\w+(?:\s\w+)?(?:[,.!]|\shere|\sfrom))|call\s+me|mrs?|ms|miss|dr|under\s+the\s+name(?:\s+of)?)\.?\s+"
    r"|\b(?:regards|sincerely|cheers|thanks|thank\s+you),\s*(?=[^,.?!]{1,40}\.?$)|(?:我是|叫我|收[件货]人|联系人)[\s:：]*"
)
_AFTER_CERTAIN_CUE = regex.compile(
    rf"(?i:{_CERTAIN_CUE})[-–—(（\"“'\s]*{_WORDS}(?P<given>, \p{{Lu}}\p{{Ll}}+(?=[,.]|$| and ))?"
)
_AFTER_POSSIBLE_CUE = regex.compile(
    rf"(?i:{_POSSIBLE_CUE}){_WORDS}"
    rf"|(?<=^|[,.!]\s)(?P<word>{_WORD})(?: (?P<word>{_WORD}))?(?= (?:here|speaking)(?:[,.!:]|$))"
)

# A given name ends before a character that starts the rest of the sentence.
_GIVEN = r"(?:(?![的了吗呢吧啊呀我你您他她是在有想要请帮给把和这那就也还能不没]|电话|手机|订单|今天|昨天|需要)\p{Han})"
_FULL_NAME = rf"{CHINESE_SURNAME}{_GIVEN}{{1,2}}"
_END = r"(?=\P{Han}|$|[我想要请就买]|电话|手机|订单|昨天|今天|上周)"
_NOT_A_NAME = r"(?![一个辆份车人过来去]|外卖|快递|出租|客服|师傅|写|错|填|打|拼|怎么|什么|被|改|可以)"
_CHINESE = regex.compile(
    rf"(?:我的?(?:名字|姓名|全名)(?:叫做?|是|为)?|我名?叫做?|姓名[是为:：]|名字[:：]|(?i:{_CERTAIN_CUE}))"
    rf"[-(（\s:：“「]*+{_NOT_A_NAME}\K(?:{CHINESE_SURNAME}\s+{_GIVEN}{{1,2}}|\p{{Han}}{{1,6}}(?:[·•]\p{{Han}}{{1,6}})+|{_FULL_NAME}|{_GIVEN}{{2,4}}{_END}|[小老阿]{_GIVEN})"
    rf"|(?:我|免贵|本人)姓(?!名)\K(?:{CHINESE_SURNAME}|\p{{Han}})(?:[，,]?(?:名|叫){_GIVEN}{{1,3}})?"
    rf"|(?:我是|叫我|本人|这里是|姓名|(?:收[件货]|联系)人[是为]?|(?i:\b(?:i['’]?m|i\s+am|this\s+is)))[\s:：]*(?:\w{{2,10}}的)??"
    rf"\K(?:{_FULL_NAME}(?<![员师生人户家商方级]|周[一二三四五六日末])|[小老]{CHINESE_SURNAME}|阿{_GIVEN}){_END}"
    rf"|{CHINESE_SURNAME}(?=先生|女士|小姐)"
)


def mask(text: str, ordinary_words: Set[str]) -> str:
    def is_name(word: str) -> bool:
        return not (word.casefold() in ordinary_words or word.casefold() in ROLES or _ADJECTIVE.fullmatch(word))

    def is_capitalised_name(word: str) -> bool:
        return word[0].isupper() and (word.casefold() in NAMES_THAT_ARE_WORDS or is_name(word) or word[-1] == ".")

    def after_certain_cue(match: regex.Match[str]) -> str:
        """Mask the words after a cue that always means a name, even in lower case: "my name is will"."""
        first, *rest = match.captures("word")
        if match.groupdict().get("given") and not rest and first[0].isupper():  # "Smith, John"
            return "[name]"
        if first[0].isupper() and not first.isupper():
            return _replace(match, [True, *(is_capitalised_name(word) for word in rest)])
        return _replace(match, [is_name(word) or word.casefold() in NAMES_THAT_ARE_WORDS for word in [first, *rest]])

    def after_possible_cue(match: regex.Match[str]) -> str:
        """Mask capitalised words and common given names only, to tell "I'm Ann" from "I'm cold"."""
        words = match.captures("word")
        if words[0].casefold() in COMMON_GIVEN_NAMES:
            return after_certain_cue(match)
        return _replace(
            match, [is_capitalised_name(word) and not (word.isupper() and word[1:].isalpha()) for word in words]
        )

    text = _AFTER_CERTAIN_CUE.sub(after_certain_cue, text)
    return _CHINESE.sub("[name]", _AFTER_POSSIBLE_CUE.sub(after_possible_cue, text))


def _replace(match: regex.Match[str], are_names: list[bool]) -> str:
    """Return the matched words, with the names at their start replaced."""
    end = None
    for word, word_end, is_name in zip(match.captures("word"), match.ends("word"), are_names, strict=True):
        if is_name:
            end = word_end
        elif word not in _PARTICLES:
            break
    return match[0] if end is None else "[name]" + match.string[end : match.end()]
