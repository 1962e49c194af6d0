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

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from stand_ins.openai_api import completion, refusal
from stand_ins.server import serve


def provider(request):
    tokens = sum(len(message["content"]) for message in request["messages"]) // 4
    if tokens > 8192:
        text = f"This model's maximum context length is 8192 tokens. However, your messages resulted in {tokens} tokens. Please reduce the length of the messages."
        return refusal(text, "messages", "context_length_exceeded")
    return completion(request, "Here is the plan for that day. " * 40)


model = ChatOpenAI(model="gpt-4", base_url=serve(provider), api_key="local")
agent = create_agent(model, [], checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "u1"}}

transcript = []
for day in range(1, 11):
    transcript.append({"role": "user", "content": f"Plan day {day} of my trip."})
    result = agent.invoke({"messages": transcript}, config)
    transcript.append({"role": "assistant", "content": result["messages"][-1].content})
print(len(transcript))
