# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph

model = FakeListChatModel(responses=["Your plan renews in May."])


class SupportState(MessagesState):
    customer: dict


def load_customer(state: SupportState):
    return {"customer": {"name": "Ada", "plan": "team"}}


def answer(state: MessagesState):
    system = SystemMessage(f"The customer is on the {state['customer']['plan']} plan.")
    return {"messages": [model.invoke([system, *state["messages"]])]}


builder = StateGraph(SupportState).add_sequence([load_customer, answer]).add_edge(START, "load_customer")
print(builder.compile().invoke({"messages": ["When do I renew?"]})["messages"][-1].content)
