import shop.names
from langgraph.graph import START, StateGraph
from shop import steps


def wire(builder, nodes):
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)


def build(checkpointer):
    builder, own = StateGraph(shop.names.State), steps.AuditedSteps()
    wire(builder, {"approve": own.approve, "audit": own.audit})
    return builder.compile(checkpointer=checkpointer)
