# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import httpx
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph


def gateway(request):
    choice = {"index": 0, "message": {"role": "assistant", "content": "Hello!"}, "finish_reason": "stop"}
    return httpx.Response(200, json={"id": "c1", "model": "local", "choices": [choice]})


client = httpx.Client(transport=httpx.MockTransport(gateway))
model = ChatOpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=client)


def chat(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()
print(list(graph.stream({"messages": ["Hi"]}, stream_mode="messages")))
