"""Facts about what a node is handed and what has no effect: their variants, and the harmless look-alikes."""

import pytest

import crashlab
from tests.frameworks.projects import found_in_repro_and_fixed, found_in_variant

NARROW = ("node-annotation-narrows-its-state", "key-outside-input-schema")
SEND = ("send-payload-replaces-state", "send-payload-lacks-key")
INJECTED = ("injected-state-lacks-declared-key", "injected-state-requires-unwritten-key")
ORDER = ("reducer-not-last-in-annotated", "reducer-not-last")
EMPTY = ("empty-list-does-not-clear-reduced-key", "empty-list-sent-to-adding-reducer")
LIMIT = ("recursion-limit-set-inside-configurable", "recursion-limit-misplaced")
STREAM = ("interrupt-entry-read-as-node-update", "streamed-update-read")
TOOLS = ("injected-state-lacks-declared-key", "graph-runs-tools")


@pytest.mark.parametrize(("name", "fact"), [NARROW, SEND, INJECTED, ORDER, EMPTY, LIMIT])
def test_the_fixed_program_lacks_the_fact(name, fact, tmp_path):
    assert found_in_repro_and_fixed(name, fact, tmp_path) == (True, False)


@pytest.mark.parametrize(
    ("name", "fact", "old", "new", "is_found"),
    [
        (*NARROW, "state: MessagesState", "state", False),
        (*NARROW, "state: MessagesState", "state: dict", False),
        (*NARROW, "state: MessagesState", "state: 'MessagesState'", True),
        (*SEND, '{"section": name}', '{**state, "section": name}', False),
        (*SEND, '"plan", assign, ["write"])', '"plan", assign).add_edge(START, "write")', False),
        (*INJECTED, "ShopState(MessagesState)", "ShopState(MessagesState, total=False)", False),
        (*INJECTED, "ShopState, InjectedState]", 'ShopState, InjectedState("cart")]', False),
        (*INJECTED, "ShopState, InjectedState]", "ShopState, InjectedState()]", True),
        (*ORDER, 'Field(description="What each source said")', '"What each source said"', True),
        (*ORDER, "operator.add, ", "SkipValidation, ", False),
        (*EMPTY, "Annotated[list[str], operator.add]", "list[str]", False),
        (*EMPTY, 'if state["errors"] else END', 'if state["sql"] else END', False),
        (*LIMIT, '"recursion_limit": 200', '"recursion_limit": 25', False),
        (*LIMIT, '"recursion_limit": 200}', '"recursion_limit": 200}, "recursion_limit": 25', False),
        (*STREAM, '{"thread_id": "1"}}', '{"thread_id": "1"}}, stream_mode="custom"', False),
        (*TOOLS, "ToolNode([show_cart])", "ToolNode(tools=[show_cart])", True),
        (*TOOLS, "ToolNode([show_cart])", "lambda state: {}", False),
    ],
)
def test_a_variant(name, fact, old, new, is_found, tmp_path):
    assert found_in_variant(name, fact, old, new, tmp_path) is is_found


@pytest.mark.parametrize(
    ("extras", "second", "rules"),
    [
        ('operator.add, "Notes"', "START", ["reducer-not-last-in-annotated"]),
        ("lambda a, b: a + b, Field()", "START", ["reducer-not-last-in-annotated"]),
        ('operator.add, "Notes"', '"a"', []),
        ('"Notes", operator.add', "START", []),
        ('"Notes"', "START", ["parallel-writes-without-reducer"]),
    ],
)
def test_check_reports_a_misplaced_reducer_once_and_only_where_writes_meet(extras, second, rules, tmp_path):
    (tmp_path / "main.py").write_text(f"""\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from pydantic import Field
Notes = Annotated[list, {extras}]
class State(TypedDict):
    notes: Notes
builder = StateGraph(State).add_node("a", lambda s: {{"notes": [1]}})
builder.add_node("b", lambda s: {{"notes": [2]}})
builder.add_edge(START, "a").add_edge({second}, "b").compile()
""")
    assert [finding.rule for finding in crashlab.check(tmp_path).diagnoses[0].findings] == rules
