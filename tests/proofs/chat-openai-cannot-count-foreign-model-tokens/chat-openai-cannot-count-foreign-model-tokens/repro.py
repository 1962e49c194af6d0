# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.7.32",
#     "langchain==1.7.0",
#     "langchain-anthropic==1.9.1",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

import tiktoken
from langchain_core.messages import trim_messages
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from stand_ins.openai_api import completion
from stand_ins.server import serve

RANKS = {bytes([n]): n for n in range(256)}
tiktoken.registry.ENCODINGS["cl100k_base"] = tiktoken.Encoding(
    "cl100k_base", pat_str=r"\S+|\s+", mergeable_ranks=RANKS, special_tokens={}
)

model = ChatOpenAI(
    model="deepseek-chat",
    base_url=serve(lambda request: completion(request, "We open at nine.")),
    api_key="local",
)


def chat(state: MessagesState):
    recent = trim_messages(
        state["messages"], max_tokens=4000, strategy="last", start_on="human", token_counter=model
    )
    return {"messages": [model.invoke(recent)]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()
print(graph.invoke({"messages": [("user", "When do you open?")]})["messages"][-1].content)
