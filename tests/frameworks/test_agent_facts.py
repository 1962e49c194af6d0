"""Facts that are given only beside a crash, on programs that differ a little from the proofs."""

import pytest

from crashlab.frameworks.source import read_source
from crashlab.readers import read_text

HEAD = """\
import asyncio, uuid
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from vendor import model, prompt, Route, other
agent = create_agent(model, [], middleware=[PIIMiddleware("ip")], checkpointer=InMemorySaver())
async def main(text):
"""
NO_ATTRIBUTE = "AttributeError: 'NoneType' object has no attribute 'desk'"
NO_ITEM = "TypeError: 'NoneType' object is not subscriptable"
ROUTE = (
    "route = await (prompt | model.with_structured_output(Route{})).ainvoke(text)\nprint('Passing on', {})"
)
STREAM = (
    "async for chunk in agent.astream(text):\n"
    " for update in chunk.values():\n"
    "  print('One more step', {}['messages'])"
)
CHAT = (
    "chat, fixed = [], uuid.uuid4()\n"
    "while True:\n"
    " chat.append(('assistant', text))\n"
    " agent.invoke({{'messages': {}}}, {{'configurable': {{'thread_id': {}}}}})"
)
RUN = "await agent.ainvoke({'messages': [text]})"


@pytest.mark.parametrize(
    ("name", "body", "error", "holds"),
    [
        ("structured-output-read-unchecked", ROUTE.format("", "route.desk"), NO_ATTRIBUTE, True),
        ("structured-output-read-unchecked", ROUTE.format("", "route['desk']"), NO_ITEM, True),
        ("structured-output-read-unchecked", ROUTE.format("", "other.desk"), NO_ATTRIBUTE, False),
        ("structured-output-read-unchecked", ROUTE.format("", "route.next.desk"), NO_ATTRIBUTE, False),
        ("structured-output-read-unchecked", ROUTE.format(", include_raw=True", "route[0]"), NO_ITEM, False),
        ("streamed-update-can-be-none", STREAM.format("update"), NO_ITEM, True),
        ("streamed-update-can-be-none", STREAM.format("other"), NO_ITEM, False),
        ("transcript-resent-to-thread", CHAT.format("chat", "fixed"), "ValueError: long", True),
        ("transcript-resent-to-thread", CHAT.format("chat[-1:]", "fixed"), "ValueError: long", False),
        ("transcript-resent-to-thread", CHAT.format("chat", "str(uuid.uuid4())"), "ValueError: long", False),
        ("saved-run-can-be-cancelled", f"await asyncio.wait_for({RUN[6:]}, 9)", "ValueError: open", True),
        ("saved-run-can-be-cancelled", f"async with asyncio.timeout(9):\n {RUN}", "ValueError: open", True),
        ("saved-run-can-be-cancelled", RUN, "ValueError: open", False),
        ("hooks-use-up-steps", RUN, "GraphRecursionError: Recursion limit of 25 reached", True),
        ("hooks-use-up-steps", RUN, "GraphRecursionError: Recursion limit of 9999 reached", False),
    ],
)
def test_a_fact_is_given_only_where_it_bears_on_the_last_line(name, body, error, holds, tmp_path):
    lines = [*HEAD.splitlines(), *(f"    {line}" for line in body.splitlines())]
    (tmp_path / "main.py").write_text("\n".join(lines))
    frame = f'  File "/srv/main.py", line {len(lines)}, in main\n    {lines[-1].strip()}'
    [crash] = read_text(f"Traceback (most recent call last):\n{frame}\n{error}\n")
    assert (
        f"source.{name}" in {fact.name for fact in read_source(tmp_path).facts(crash) if fact.holds}
    ) is holds
