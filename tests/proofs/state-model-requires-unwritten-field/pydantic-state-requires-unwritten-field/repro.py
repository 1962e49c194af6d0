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

from langgraph.graph import START, StateGraph
from pydantic import BaseModel


class Question(BaseModel):
    question: str


class State(BaseModel):
    question: str
    notes: str
    answer: str


def research(state: Question):
    return {"notes": "Bees dance."}


def write(state: State):
    return {"answer": f"{state.question} {state.notes}"}


builder = StateGraph(State, input_schema=Question).add_sequence([research, write])
result = builder.add_edge(START, "research").compile().invoke({"question": "How do bees talk?"})
print(result["answer"])
