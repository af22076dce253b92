from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import Field

from skills import Context, Param, Result, skill
from skills.demo.models import Todo


@skill(
    domain="personal",
    title={"en": "Add a to-do", "zh": "添加待办"},
    effect="write",
    approval=False,
    when="The user wants something noted, or to be reminded of it.",
    when_not="The user asks what is on the list: use list_todos.",
    examples=[
        "Add a todo: buy milk",
        "Remind me to call the bank",
        "Put buy milk on my to-do list",
        "Note down: call the bank",
        "添加待办：买牛奶",
        "提醒我给银行打电话",
        "帮我记一下买牛奶",
        "把买牛奶加到待办里",
    ],
)
def add_todo(
    ctx: Context,
    text: Annotated[
        str,
        Field(
            description="What to do.",
            min_length=1,
            max_length=200,
            examples=["buy milk", "call the bank", "买牛奶", "给银行打电话"],
        ),
        Param(title={"en": "To-do", "zh": "待办事项"}),
    ],
) -> Result:
    """Add an item to the user's to-do list."""
    Todo.objects.create(user=ctx.user, text=text)
    return Result(_("Added to your list: %(text)s") % {"text": text}, {"text": text})


@skill(
    domain="personal",
    title={"en": "List my to-dos", "zh": "查看待办"},
    when="The user asks what they have to do.",
    when_not="The user wants to add something: use add_todo.",
    examples=[
        "What's on my to-do list?",
        "Show my todos",
        "What tasks do I still have?",
        "我有哪些待办",
        "看看我的待办清单",
        "我还有什么事没做",
    ],
)
def list_todos(ctx: Context) -> Result:
    """Show the user's to-do list."""
    texts = [todo.text for todo in Todo.objects.filter(user=ctx.user)]
    return Result("\n".join(f"- {text}" for text in texts) or _("Your list is empty."), {"todos": texts})
