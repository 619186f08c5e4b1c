"""A history as chat messages, with each turn's reasoning sent back in the way that it came."""

from enum import Enum
from typing import Any

from olympace.journal import Message
from olympace.live.backends.vocabulary import clean

THINK, END_THINK = "<think>", "</think>"


class Form(Enum):
    """Where a message holds its reasoning."""

    REASONING = ("reasoning",)  # vLLM, Ollama, OpenRouter
    REASONING_CONTENT = ("reasoning_content",)  # SGLang, llama.cpp, DeepSeek
    BOTH_FIELDS = ("reasoning", "reasoning_content")  # vLLM 0.11.2
    PARTS = "parts"  # content is a list, with parts of the type `thinking`: Mistral
    TAGS = "tags"  # in the content, up to </think>: a server with no reasoning parser
    PLAIN = "plain"  # as ordinary content, which no chat template drops


def for_server(message: Message, form: Form) -> dict[str, Any]:
    content, reasoning = clean(message.content), clean(message.reasoning)
    chat = message._replace(content=content, reasoning="").as_chat()
    if not reasoning:
        return chat
    # Templates drop the reasoning before a user's message. If it is all that a turn said, it must stay.
    if form is Form.PLAIN or not (content or message.tool_calls):
        chat["content"] = f"{reasoning.strip()}\n\n{content.lstrip()}" if content else reasoning
    elif form is Form.TAGS:
        chat["content"] = f"{THINK}\n{reasoning.strip()}\n{END_THINK}\n\n{content.lstrip()}"
    elif form is Form.PARTS:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
        chat["content"] = [thinking, {"type": "text", "text": content}] if content else [thinking]
    else:
        chat |= dict.fromkeys(form.value, reasoning)
    return chat


def python_tool(description: str) -> dict[str, Any]:
    code = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
    function = {"name": "python", "description": clean(description), "parameters": code}
    return {"type": "function", "function": function}
