"""Whether a model provider will accept a stored list of messages."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.msgpack import encode

from .decoding import PYDANTIC_V2, Stored
from .packing import pack_ext

_Item = TypeVar("_Item")
_ROLES = {
    **dict.fromkeys(("ai", "assistant", "AIMessage", "AIMessageChunk"), "ai"),
    **dict.fromkeys(("tool", "ToolMessage", "ToolMessageChunk"), "tool"),
    **dict.fromkeys(("human", "user", "HumanMessage", "HumanMessageChunk"), "human"),
}
_REMOVE_ALL = "__remove_all__"
_CLOSING_TEXT = "Error: this tool call did not finish, and its result is unknown."


class Call(NamedTuple):
    id: str
    tool: str
    place: int
    """The index at which its result belongs."""


class Mismatch(Struct, frozen=True):
    """The tool calls and results in one list that do not pair up."""

    unanswered: tuple[Call, ...]
    """Calls that the conversation went on without."""
    open: tuple[Call, ...]
    """Calls at the end of the list, whose results may be yet to come."""
    orphans: tuple[str, ...]
    """Results that do not follow their call."""
    has_user: bool


def fields_of(message: Any) -> dict[str, Any]:
    """The fields of a message object, of its JSON form or of a plain dict. Empty for anything else."""
    if type(message) is Stored:
        message = message.arguments
    elif type(message) is dict and "lc" in message:
        name, fields = message.get("id"), message.get("kwargs")
        if isinstance(name, list) and name and isinstance(fields, dict):
            return {"type": name[-1], **fields}
    return message if type(message) is dict else {}


def mismatch_in(messages: Sequence[Any]) -> Mismatch | None:
    """Providers want each call answered directly after the message that made it, and no other result."""
    waiting: dict[str, str] = {}
    made: set[str] = set()
    unanswered: list[Call] = []
    orphans: list[str] = []
    has_user = False
    for place, message in enumerate(messages):
        fields = fields_of(message)
        role = _role(fields)
        if role == "tool":
            results = [fields.get("tool_call_id")]
        else:
            results = [block.get("tool_use_id") for block in _blocks(fields, "tool_result")]
        for result in results:
            if type(result) is str:
                waiting.pop(result, None)
                if result not in made:
                    orphans.append(result)
        if role == "tool":
            continue
        has_user = has_user or role == "human"
        if waiting:
            unanswered += [Call(call, tool, place) for call, tool in waiting.items()]
        waiting = _calls(fields) if role == "ai" else {}
        made = set(waiting)
    if not (unanswered or waiting or orphans):
        return None
    still_open = tuple(Call(call, tool, len(messages)) for call, tool in waiting.items())
    return Mismatch(tuple(unanswered), still_open, tuple(orphans), has_user)


def last_place_of(call: Call, messages: Sequence[Any]) -> int | None:
    """The index of the message that made a call, or of the last result that follows that message."""
    made = [place for place, message in enumerate(messages) if call.id in _calls(fields_of(message))]
    if not made:
        return None
    place = made[-1]
    while place + 1 < len(messages) and _role(fields_of(messages[place + 1])) == "tool":
        place += 1
    return place


def _role(fields: dict[str, Any]) -> str | None:
    named = fields.get("role") or fields.get("type")
    return _ROLES.get(named) if type(named) is str else None


def _calls(fields: dict[str, Any]) -> dict[str, str]:
    calls = {}
    # A call with malformed arguments is sent back to the provider like any other.
    for listed in (fields.get("tool_calls"), fields.get("invalid_tool_calls"), _blocks(fields, "tool_use")):
        for call in listed if type(listed) is list else ():
            if type(call) is dict and type(call.get("id")) is str:
                name = call.get("name") or fields_of(call.get("function")).get("name")
                calls[call["id"]] = str(name or "a tool")
    return calls


def _blocks(fields: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = fields.get("content")
    if type(content) is not list:
        return []
    return [block for block in content if type(block) is dict and block.get("type") == kind]


def merged(old: Sequence[_Item], added: Sequence[_Item], decode: Callable[[_Item], Any]) -> list[_Item]:
    """Append as `add_messages` does: an item replaces the one with its id, and a RemoveMessage deletes it."""
    items: dict[object, _Item] = {}
    for item in (*old, *added):
        fields = fields_of(decode(item))
        key = fields["id"] if isinstance(fields.get("id"), str) else object()
        if fields.get("type") != "remove":
            items[key] = item
        elif key == _REMOVE_ALL:
            items.clear()
        else:
            items.pop(key, None)
    return list(items.values())


def closing_result(call: Call, like: Any) -> bytes:
    """A packed error result for a call, in the same form as the message `like`."""
    if type(like) is not Stored:
        return encode({"role": "tool", "tool_call_id": call.id, "content": _CLOSING_TEXT})
    fields = {
        "content": _CLOSING_TEXT,
        "type": "tool",
        "name": call.tool,
        "id": f"crashlab-closed-{call.id}-{call.place}",
        "tool_call_id": call.id,
        "status": "error",
    }
    envelope = ("langchain_core.messages.tool", "ToolMessage", fields, "model_validate_json")
    return pack_ext(PYDANTIC_V2, encode(envelope))
