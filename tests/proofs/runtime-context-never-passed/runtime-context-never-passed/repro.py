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
from dataclasses import dataclass

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime


@dataclass
class Context:
    system_prompt: str = "You are a shop assistant."


model = FakeListChatModel(responses=["Hello!"])


def chat(state: MessagesState, runtime: Runtime[Context]):
    return {"messages": [model.invoke([SystemMessage(runtime.context.system_prompt), *state["messages"]])]}


graph = StateGraph(MessagesState, context_schema=Context).add_node(chat).add_edge(START, "chat").compile()
result = graph.invoke({"messages": [("user", "Hi")]})
print(result["messages"][-1].content)
