# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.graph import START, MessagesState, StateGraph


class State(MessagesState):
    language: str = "en"
    greeting: str


GREETINGS = {"en": "Hello", "fr": "Bonjour"}


def greet(state: State):
    return {"greeting": GREETINGS[state["language"]]}


def answer(state: State):
    return {"messages": [("ai", state["greeting"] + ", how can I help?")]}


graph = StateGraph(State).add_sequence([greet, answer]).add_edge(START, "greet").compile()
result = graph.invoke({"messages": [("user", "Hi")]})
print(result["messages"][-1].content)
