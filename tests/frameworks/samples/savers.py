import sqlite3
import uuid
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache

import psycopg
from fastapi import APIRouter, Depends, FastAPI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command

builder = StateGraph(MessagesState)
THREAD = {"configurable": {"thread_id": "1"}}


class Service:
    async def start(self):
        async with AsyncSqliteSaver.from_conn_string("db") as saver:  # finds: saver-escapes-with-block
            self.graph = builder.compile(checkpointer=saver)

    async def chat(self):
        await self.graph.ainvoke({}, THREAD)


@contextmanager
def open_graph():
    with SqliteSaver.from_conn_string("db") as saver:
        yield builder.compile(checkpointer=saver)


def uses_it_inside():
    with open_graph() as graph:
        graph.invoke({}, THREAD)
        graph.invoke({}, {"thread_id": "1"})
        graph.invoke({}, {"configurable": {"user": "1"}})  # finds: thread-id-missing


def serve(saver):
    builder.compile(checkpointer=saver).invoke({}, THREAD)


def serves_inside():
    with SqliteSaver.from_conn_string("db") as saver:
        serve(saver)


def on_closed_connection():
    with psycopg.connect("url") as connection:  # finds: saver-escapes-with-block
        saver = PostgresSaver(connection)  # finds: saver-never-set-up, mitigated
        graph = builder.compile(checkpointer=saver)
    graph.invoke({}, THREAD)


async def wrong_kinds(config):
    connection = sqlite3.connect("db", check_same_thread=False)
    await builder.compile(SqliteSaver(connection)).ainvoke({}, config)  # finds: sync-saver-in-async-run
    saver = AsyncSqliteSaver(connection)  # finds: sync-connection-in-async-saver
    builder.compile(saver).get_state(config)  # finds: async-saver-in-sync-call


SqliteSaver(sqlite3.connect("db"))  # finds: connection-shared-across-threads
builder.compile(checkpointer=SqliteSaver.from_conn_string("db"))  # finds: saver-never-entered


def fresh_graph():
    return builder.compile(checkpointer=InMemorySaver())


@lru_cache
def cached_graph():
    return builder.compile(checkpointer=InMemorySaver())


def resume_on_fresh():
    fresh_graph().invoke(Command(resume=True), THREAD)  # finds: resume-on-new-saver


def resume_on_cached():
    cached_graph().invoke(Command(resume=True), THREAD)


def start_and_resume():
    graph = fresh_graph()
    graph.invoke({}, THREAD)
    graph.invoke(Command(resume=True), THREAD)


in_memory = builder.compile(checkpointer=InMemorySaver())  # finds: in-memory-saver-in-server, mitigated
router = APIRouter()


def answer():
    return in_memory.invoke({}, THREAD)


@router.post("/chat")
def chat():
    return answer()


@router.post("/evaluate")
def evaluate():
    graph = builder.compile(checkpointer=InMemorySaver())
    return graph.invoke({}, {"configurable": {"thread_id": str(uuid.uuid4())}})


@router.post("/once")
def once():
    return builder.compile(checkpointer=InMemorySaver()).invoke({}, THREAD)


@router.post("/continue")
def carry_on(thread: str):
    graph = builder.compile(checkpointer=InMemorySaver())  # finds: in-memory-saver-in-server, mitigated
    return graph.invoke({}, {"configurable": {"thread_id": thread or str(uuid.uuid4())}})


@asynccontextmanager
async def lifespan(app):
    async with AsyncSqliteSaver.from_conn_string("db") as saver:
        app.state.graph = builder.compile(checkpointer=saver)
        yield


app = FastAPI(lifespan=lifespan)


def get_graph(request):
    return request.app.state.graph


@app.get("/history")
async def history(graph=Depends(get_graph)):  # noqa: B008
    return graph.get_state(THREAD)  # finds: async-saver-in-sync-call


helped = StateGraph(MessagesState).compile(SqliteSaver(sqlite3.connect("db", check_same_thread=False)))


async def read_thread(graph, config):
    return await graph.aget_state(config)  # finds: sync-saver-in-async-run


async def only_calls_a_helper(config):
    return await read_thread(helped, config)
