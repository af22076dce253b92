"""Messages that are about the conversation itself, and so want no skill. Each pattern has to fit a whole message."""

import regex

from skills.routing.words import terms

_SMALL_TALK = regex.compile(
    r"(?:\b(?:hi|hiya|hello|hey|there|good|great|nice|cool|morning|afternoon|evening|night|day|thanks?|thx|cheers"
    r"|you|so|very|much|a lot|bye|goodbye|see|later|ok(?:ay)?|yes|no|sure|lol|haha|how(?:'s| is) it going|how are"
    r"|who are|what's up|doing|today|have a|got it|never mind|test|for (?:your|the) help|that's all|perfect|awesome)\b"
    r"|[你您]们?好|早上好|晚上好|下午好|早安|晚安|嗨|哈喽|在吗|谢谢[你您]?|多谢|非常感谢|辛苦了"
    r"|再见|拜拜|好的|没事了?|你是谁|[嗯哈哦呀啊啦吗]|\W)*+",
    regex.IGNORECASE,
)
_ABILITIES = regex.compile(
    r"help(?: me)?|what (?:else )?(?:can|do) you (?:do|help(?: me)? with)(?: for me)?|what can i ask(?: you)?"
    r"|帮助|[你您]?都?(?:能|会|可以)(?:帮我)?[做干]些?(?:什么|啥)|[你您]?有(?:什么|哪些)功能",
    regex.IGNORECASE,
)
_PERSON = regex.compile(
    r"(?:(?:please|hi,?|hello,?|i(?:'d| would)?(?: just| really)? (?:want|need|like)"
    r"|(?:can|could|may) (?:i|you)|let me|get|give|connect|transfer|put|me|through|to|with"
    r"|talk|speak|chat|contact|reach|call|an?|the|your|real|live|actual|human|customer) )*+"
    r"(?:person|human(?: being)?|agent|someone|somebody|rep(?:resentative)?|operator"
    r"|staff|support|help ?desk|customer (?:service|care))"
    r"(?: (?:from |in |at |on )?(?:the |your )?(?:agent|team|staff|member|person|support|rep(?:resentative)?))*"
    r"(?: (?:about|regarding) .+)?(?:,? (?:please|now|right now|instead))*"
    r"|(?:你好[，,]?|请|麻烦|我|帮|给|想|需?要|能不能|能|可以|找|转接?|到|联系|和|跟|你们的?|一?[个下])*+"
    r"(?:人工(?:客服|服务)?|真人(?:客服)?|客服(?:人员)?|工作人员)(?:聊聊?|说话?|谈谈?|沟通)?(?:一下)?[吗吧]?",
    regex.IGNORECASE,
)


def _without_end_marks(text: str) -> str:
    return text[:200].strip(" \n.!?。！？").replace("’", "'")


def is_small_talk(text: str) -> bool:
    says_nothing = not any(map(str.isalpha, terms(text)))
    return says_nothing or bool(_SMALL_TALK.fullmatch(text[:200]) or _ABILITIES.fullmatch(_without_end_marks(text)))


def asks_for_a_person(text: str) -> bool:
    return bool(_PERSON.fullmatch(_without_end_marks(text)))
