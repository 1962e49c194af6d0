import asyncio
import contextvars
import threading
from concurrent import futures
from functools import partial

from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.config import get_config, get_stream_writer
from langgraph.graph import MessagesState, StateGraph

tenant = contextvars.ContextVar("tenant")
pool = futures.ThreadPoolExecutor()


def progress(text=""):
    get_stream_writer()(text)


def optional_config():
    try:
        return get_config()
    except RuntimeError:
        return {}


def node(state):
    pool.submit(progress, "x")  # finds: run-config-read-in-thread
    threading.Thread(target=lambda: progress()).start()  # finds: run-config-read-in-thread
    pool.submit(contextvars.copy_context().run, progress)
    pool.submit(optional_config)
    with ContextThreadPoolExecutor() as carrying:
        carrying.map(progress, state["messages"])


graph = StateGraph(MessagesState).add_node(node).compile()
pool.submit(graph.invoke, {})


def load():
    return tenant.get()


def load_as(name):
    tenant.set(name)  # finds: contextvar-set
    return load()


async def handle(name):
    tenant.set(name)  # finds: contextvar-set
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    await loop.run_in_executor(None, partial(load))  # finds: contextvar-read-in-thread
    await loop.run_in_executor(None, lambda: context.run(load))
    await loop.run_in_executor(None, partial(context.run, load))
    await loop.run_in_executor(None, load_as, name)
    await asyncio.to_thread(load)


async def async_node(state):
    return get_config()  # finds: async-run-needs-config


StateGraph(dict).add_node(async_node)


def streaming_node(state):
    get_stream_writer()("x")


StateGraph(MessagesState).add_node(streaming_node)
streaming_node({})  # finds: node-called-outside-graph
