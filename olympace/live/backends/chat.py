"""The second back end: OpenAI's chat messages, for any other model or server."""

import json
from collections.abc import Iterable
from typing import Any

from olympace.journal import Message, ToolCall, Transcript
from olympace.live.backends.dialogue import BOX_OPENING, NOT_RUN, Backend, Dialogue, Opening, Turn
from olympace.live.backends.vocabulary import clean
from olympace.policy.records import Rules

STOP_NOW = "Stop here. Give your best answer now, in \\boxed{}."
MESSAGE_FRAME = 8  # tokens that a chat template puts around a message
TOOL_FRAME = 100


class ChatBackend(Backend):
    name = "chat"
    # llama.cpp takes tools or log-probabilities, but not both.
    optional = ("tools", "logprobs", "min_p", "seed", "reasoning_effort", "prefill")

    def open(self, opening: Opening, rules: Rules) -> Dialogue:
        return self.fork(Transcript((Message("system", opening.instructions),)), opening, rules)

    def fork(self, parent: Transcript, opening: Opening, rules: Rules) -> Dialogue:
        dialogue = ChatDialogue(self, opening, rules, parent.messages)
        dialogue.say(opening.request)
        return dialogue

    def count(self, text: str) -> int:
        return len(clean(text).encode()) // 3 + 1


class ChatDialogue(Dialogue):
    """Token counts are estimates until the server reports its usage, at the end of each turn."""

    path = "/v1/chat/completions"
    forcing_room = 128

    def __init__(self, backend: Backend, opening: Opening, rules: Rules, messages: Iterable[Message]) -> None:
        super().__init__(rules, ())
        self._backend, self._opening = backend, opening
        self._context = backend.count(opening.tool) + TOOL_FRAME if opening.tool else 0
        self._forcing = False
        self._begin_turn()
        for message in messages:
            self._add(message)

    @property
    def context(self) -> int:
        return self._context + self.generated - self._generated_before

    def say(self, text: str) -> None:
        self.close()
        self._add(Message("user", text))

    def request(self, features: frozenset[str], logprobs: int) -> dict[str, Any]:
        self.finish_reason = None
        self._begin_turn()
        body: dict[str, Any] = {"stream_options": {"include_usage": True}}
        body["messages"] = [_for_server(message) for message in self.messages]
        if "logprobs" in features:
            body |= {"logprobs": True, "top_logprobs": logprobs}
        if "reasoning_effort" in features:
            body["reasoning_effort"] = self._opening.effort
        if self._forcing and "prefill" in features:
            body["messages"].append({"role": "assistant", "content": BOX_OPENING})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
            self._prefilled = True
        elif self._opening.tool and "tools" in features and not self._forcing:
            code = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
            function = {"name": "python", "description": clean(self._opening.tool), "parameters": code}
            body["tools"] = [{"type": "function", "function": function}]
        return body

    def feed(self, event: dict[str, Any]) -> bool:
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            content = delta.get("content") or ""
            reasoning = delta.get("reasoning") or delta.get("reasoning_content") or ""
            size = len(content) + len(reasoning)
            if size:
                self._scan(reasoning + content)
                self._content.append(content)
                self._reasoning.append(reasoning)
            for part in delta.get("tool_calls") or ():
                call, function = self._parts.setdefault(part.get("index", 0), {}), part.get("function") or {}
                for name, piece in {"id": part.get("id"), **function}.items():
                    call[name] = call.get(name, "") + (piece or "")
                size += len(function.get("arguments") or "")
            scored = (choice.get("logprobs") or {}).get("content") or ()
            for token in scored:
                self.entropy.add([top["logprob"] for top in token.get("top_logprobs") or ()], 1)
            self.generated += len(scored) or (max(1, size // 4) if size else 0)
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
        if (usage := event.get("usage")) and usage.get("completion_tokens"):
            self.generated = self._generated_before + int(usage["completion_tokens"])
            self._context = int(usage.get("prompt_tokens") or self._context)
        return False

    def said_nothing(self) -> bool:
        return not (self._content or self._parts)

    def end_turn(self) -> Turn | None:
        if self.finish_reason not in ("stop", "tool_calls", "length", "content_filter"):
            return None
        if self.finish_reason != "length":
            self.calls = [_call(parts, f"call_{len(self.messages)}_{n}") for n, parts in self._parts.items()]
        self._keep_turn()
        return Turn.CALLED if self.calls else Turn.CUT if self.finish_reason == "length" else Turn.FINISHED

    def interrupt(self) -> None:
        """Half a message cannot be gone on from, so the turn is asked for again."""
        self._begin_turn()

    def reply(self, output: str, room: int) -> None:
        output = self._backend.shorten(output, room - MESSAGE_FRAME)
        self._add(Message("tool", output, tool_call_id=self.calls.pop(0).id))

    def open_box(self) -> None:
        self.say(STOP_NOW)
        self.final_text, self._forcing = "", True

    def close(self) -> None:
        self._keep_turn()
        while self.calls:
            self.reply(NOT_RUN, 64)

    def transcript(self) -> Transcript:
        return Transcript(tuple(self.messages))

    def _begin_turn(self) -> None:
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._parts: dict[int, dict[str, str]] = {}
        self._generated_before, self._prefilled = self.generated, False
        self._scanner = self._new_scanner()

    def _keep_turn(self) -> None:
        content, reasoning = "".join(self._content), "".join(self._reasoning)
        if self._prefilled and content:  # some servers echo the opening and some do not
            content = BOX_OPENING + content.removeprefix(BOX_OPENING)
        if content or reasoning or (self.calls and self._parts):
            self.messages.append(Message("assistant", content, reasoning, tuple(self.calls)))
            self.final_text = content.rpartition("</think>")[2]
        self._context = self.context
        self._begin_turn()

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        texts = [message.content, message.reasoning, *(call.code for call in message.tool_calls)]
        self._context += self._backend.count("".join(texts)) + MESSAGE_FRAME


def _for_server(message: Message) -> dict[str, Any]:
    # Templates drop earlier reasoning, so a turn that was cut off within it goes back as content.
    content = message.content or ("" if message.tool_calls else message.reasoning)
    return message._replace(content=clean(content), reasoning="").as_chat()


def _call(parts: dict[str, str], spare_id: str) -> ToolCall:
    arguments = parts.get("arguments", "")
    try:
        code = json.loads(arguments)["code"]
    except (ValueError, TypeError, KeyError, RecursionError):
        code = arguments
    return ToolCall(parts.get("id") or spare_id, parts.get("name", ""), str(code))
