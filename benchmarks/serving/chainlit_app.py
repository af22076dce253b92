"""The same turn as a Chainlit app: the SDK's stream, a step for the tool, and history in the session."""

import json
from typing import Any

import chainlit as cl
from openai import AsyncOpenAI

client = AsyncOpenAI()
PARAMETERS = {"type": "object", "properties": {"sku_id": {"type": "string"}}, "required": ["sku_id"]}
TOOLS: Any = [
    {"type": "function", "function": {"name": "query_inventory", "description": "Stock.", "parameters": PARAMETERS}}
]


async def answer(message: Any) -> None:
    history = [*cl.user_session.get("history", []), {"role": "user", "content": message.content}]
    reply = cl.Message(content="")
    while calls := await _ask(history, reply):
        history.append({"role": "assistant", "tool_calls": [call.model_dump(exclude={"index"}) for call in calls]})
        for call in calls:
            async with cl.Step(name=call.function.name, type="tool") as step:
                step.input = call.function.arguments
                step.output = result = json.dumps({"east": 20, "south": 5})
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    await reply.send()
    cl.user_session.set("history", [*history, {"role": "assistant", "content": reply.content}])


async def _ask(history: list[Any], reply: Any) -> list[Any]:
    calls: list[Any] = []
    async for chunk in await client.chat.completions.create(model="paced", messages=history, tools=TOOLS, stream=True):
        delta = chunk.choices[0].delta
        calls += delta.tool_calls or []
        if delta.content:
            await reply.stream_token(delta.content)
    return calls


cl.on_message(answer)
