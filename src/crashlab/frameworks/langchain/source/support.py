"""What LangChain's runnables, tools and thread pools do."""

from crashlab.code.call_trace import Call
from crashlab.code.concurrency import hand_over
from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.code.scope import Scope
from crashlab.code.values import MISSING, Value
from crashlab.frameworks.support import Support

from .chat_models import runs_chat_model


class ChatModels(Assembly):
    def calls_model(self, call: Call) -> bool:
        return runs_chat_model(call)


def _run_in_executor(call: Call, scope: Scope) -> Value:
    return hand_over(call, "thread", call.args[1:], {}, scope) if call.is_from("langchain_core") else MISSING


SUPPORT = Support(
    Library(
        packages=("langchain", "langchain_core"),
        mentions=("langchain",),
        central_calls=("invoke", "ainvoke", "stream", "astream", "astream_events"),
        local_calls=("batch", "abatch", "override", "ToolMessage", "RemoveMessage", "with_structured_output"),
        mapping_results=("invoke",),
        function_runners=(("tool", "invoke"), ("tool", "ainvoke")),
        thread_runners=("ainvoke",),
        context_pools=("ContextThreadPoolExecutor", "get_executor_for_config"),
        tool_decorators=("tool",),
        tool_lists=(("bind_tools", 0),),
    ),
    {"run_in_executor": _run_in_executor},
    ChatModels,
)
