"""How models are set up and called."""

import ast
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from ..call_trace import Block, Call, Step, ingredients, path_of
from ..program import Program
from ..scene import Scene
from ..schemas import annotation, read_schema, type_name
from ..values import (
    EACH,
    SLICE,
    Class,
    Instance,
    Items,
    Mapping,
    Part,
    Text,
    Value,
    members,
    options,
    root_of,
)
from .kind import At, Sighting, fact, in_graph, involved, reached, stack_resolved

_CHAT_MODEL = re.compile(
    r"(?:Azure)?Chat(?!Prompt|Message|Generation|Result)[A-Z]\w*|init_chat_model|\w*ChatModel"
)
_SDK_CALL = re.compile(
    r"(?:openai|anthropic)\.[\w.]+\.(?:create|parse|stream)|litellm\.a?completion|agents\.Runner\.run\w*"
    r"|pydantic_ai\.Agent\.run\w*"
)
_RUN_NAMES = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch")
_OPENAI_CLIENTS = ("OpenAI", "AsyncOpenAI", "ChatOpenAI", "OpenAIProvider", "OpenAIEmbeddings")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ROOMY_OUTPUT = 1500
_SMALL_FAN_OUT = 20
_DICTS = ("dict", "Dict", "Mapping", "MutableMapping", "defaultdict")


def chat_model(value: Value) -> Call | None:
    """The LangChain chat model behind a runnable: bound to tools, in a chain, or inside an agent."""
    parts = ingredients(value, lambda call: call.name not in _RUN_NAMES)
    return next((part for part in parts if isinstance(part, Call) and _is_chat_class(part)), None)


def _is_chat_class(value: Value) -> bool:
    path = path_of(value)
    return path.startswith("langchain") and bool(_CHAT_MODEL.fullmatch(path.rpartition(".")[2]))


def runs_chat_model(call: Call) -> bool:
    """Whether a call is made on a library's chat model, or on the project's subclass of one."""
    if call.name not in _RUN_NAMES:
        return False
    own = call.receiver.cls if isinstance(call.receiver, Instance) else None
    return any(map(_is_chat_class, own.foreign_bases())) if own else chat_model(call.receiver) is not None


def is_model_call(program: Program, call: Call) -> bool:
    if call.name in _RUN_NAMES and (found := program.graphs.compiled(call.receiver)):
        return found[0].state is None
    return runs_chat_model(call) or bool(_SDK_CALL.fullmatch(call.path))


def _url_path(url: Value) -> str | None:
    if isinstance(url, Text):
        url = "".join(piece if isinstance(piece, str) else "x" for piece in url.pieces)
    try:
        return urlsplit(url).path.rstrip("/") if isinstance(url, str) and url.startswith("http") else None
    except ValueError:
        return None


def _base_urls(program: Program) -> Iterator[tuple[Call, Value]]:
    for client in program.trace.calls(*_OPENAI_CLIENTS):
        for url in options(client.argument(None, "base_url", "openai_api_base", "api_base")):
            yield client, url


def _urls_known(scene: Scene) -> bool:
    urls = [url for client, url in _base_urls(scene.program) if client in scene.objects]
    return stack_resolved(scene) and bool(urls) and all(_url_path(url) is not None for url in urls)


@fact("base-url-without-path", involved, _urls_known)
def base_url_without_path(program: Program) -> Iterator[Sighting]:
    for client, url in _base_urls(program):
        if _url_path(url) == "":
            text = f"The base URL given to {client.name} ends at the host, with no path such as /v1"
            yield Sighting(client, text, sure=False, subjects=[client])


def _settings(program: Program, *names: str) -> Iterator[tuple[Call, str, Value]]:
    """Each call that is given one of these settings, as a keyword or in a dict of settings."""
    for calls in list(program.trace.by_name.values()):
        for call in calls:
            if call.kwargs and call.receiver is not None:
                nested = call.kwargs.get("model_settings") or call.kwargs.get("model_kwargs")
                entries = nested.entries if isinstance(nested, Mapping) else {}
                for name in names:
                    if name in call.kwargs or name in entries:
                        yield call, name, call.kwargs.get(name, entries.get(name))


@fact("output-token-limit-set", involved)
def output_token_limit_set(program: Program) -> Iterator[Sighting]:
    for call, name, limit in _settings(program, *_TOKEN_LIMITS):
        small = [each for each in options(limit) if isinstance(each, int) and 0 < each <= _ROOMY_OUTPUT]
        if small and call.name != "trim_messages":
            text = f"{call.name} is given {name}={small[0]}"
            yield Sighting(call, text, {"limit": str(small[0])}, sure=False, subjects=[call])


def _agents_known(scene: Scene) -> bool:
    agents = [each for each in scene.objects if isinstance(each, Call) and each.name == "Agent"]
    given = [agent.kwargs.get(key) for agent in agents for key in ("model_settings", "**")]
    return bool(agents) and all(map(_has_known_choice, given))


def _has_known_choice(settings: Value) -> bool:
    if not isinstance(settings, Call):
        return settings is None
    return "**" not in settings.kwargs and isinstance(settings.kwargs.get("tool_choice"), str | None)


@fact("tool-choice-forced", involved, _agents_known)
def tool_choice_forced(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls_to("agents.ModelSettings"):
        for choice in options(call.kwargs.get("tool_choice")):
            if isinstance(choice, str) and choice not in ("auto", "none"):
                yield Sighting(call, f"The model settings force tool_choice='{choice}'", subjects=[call])


def _dict_fields(declared: Value, seen: set[Value]) -> Iterator[tuple[At, str]]:
    for cls in [each for each in _types(declared) if isinstance(each, Class) and each not in seen]:
        seen.add(cls)
        for name, field in read_schema(cls).fields.items():
            if field.module and any(type_name(each) in _DICTS for each in _types(field.type)):
                yield At(field.module, field.line), f"{cls.node.name}.{name}"
            yield from _dict_fields(field.type, seen)


def _types(declared: Value) -> Iterator[Value]:
    """A type and its parameters, at any depth."""
    for each in members(declared):
        yield each
        if isinstance(each, Part):
            yield from _types(each.key)
        elif isinstance(each, Call) and each.name == "__or__":
            yield from _types(Items(each.args))


def _strict_schemas(program: Program) -> Iterator[tuple[Call, Value]]:
    for call in program.trace.calls("Agent", "AgentOutputSchema", "parse", "with_structured_output"):
        if False in (call.kwargs.get("strict"), call.kwargs.get("strict_json_schema")):
            continue
        if call.is_from("agents"):
            yield call, call.argument(0 if call.name != "Agent" else None, "output_type")
        elif call.is_from("openai"):
            yield call, call.argument(None, "response_format", "text_format")
        elif call.is_from("langchain_openai") and call.kwargs.get("method", "json_schema") == "json_schema":
            yield call, call.argument(0, "schema")


@fact("dict-in-strict-schema", involved)
def dict_in_strict_schema(program: Program) -> Iterator[Sighting]:
    for call, schema in _strict_schemas(program):
        for place, name in _dict_fields(schema, set()):
            text = f"{name} is a dict, in the schema given to {call.name} at {call.place}"
            yield Sighting(
                place, text, {"field": name}, not call.is_from("langchain_openai"), subjects=[call]
            )
    for definition in program.interpreter.definitions:
        marks = [each for each in definition.decorators if path_of(each) == "agents.function_tool"]
        if marks and getattr(marks[0], "kwargs", {}).get("strict_mode") is not False:
            for parameter in definition.node.args.args:
                declared = annotation(parameter.annotation, definition.scope)
                place = At(definition.scope.activation.module, parameter.lineno)
                own = (
                    [(place, parameter.arg)]
                    if any(type_name(each) in _DICTS for each in _types(declared))
                    else []
                )
                for where, name in (
                    [] if "Context" in type_name(declared) else [*own, *_dict_fields(declared, set())]
                ):
                    text = f"{name} is a dict, in the signature of the tool {definition.name}()"
                    yield Sighting(where, text, {"field": name}, subjects=[definition, *marks])


def _is_large(loop: Block) -> bool:
    source = loop.subject
    if _is_few(loop) or _is_selection(source):
        return False
    if getattr(source, "key", None) in ("tool_calls", EACH):
        # A reply holds few tool calls, and a member of a list of lists is a batch.
        return False
    if isinstance(source, Items):
        return (
            len(source.items) > _SMALL_FAN_OUT
            if source.exact
            else not all(_is_slice_member(each) or _is_tool_call(each) for each in source.items)
        )
    if isinstance(source, Call) and source.name == "range":
        return not all(isinstance(each, int) and each <= _SMALL_FAN_OUT for each in source.args)
    return not isinstance(source, Mapping) and not _is_slice_member(source)


def _is_few(filtered: Value) -> bool:
    choices = filtered.choices if isinstance(filtered, Block | Items) else None
    return choices is not None and choices <= _SMALL_FAN_OUT


def _is_selection(source: Value) -> bool:
    """Whether a list is picked from a small table, or else is a short default."""
    others = [each for each in options(source) if not _is_few(each)]
    return len(others) < len(options(source)) and all(
        isinstance(each, Items) and each.exact and len(each.items) <= _SMALL_FAN_OUT for each in others
    )


def _is_tool_call(value: Value) -> bool:
    return root_of(value)[1][-2:] == ["tool_calls", EACH]


def _is_slice_member(value: Value) -> bool:
    """Whether a value is, or comes out of, a batch cut from a longer list."""
    if isinstance(value, Items):
        return any(map(_is_slice_member, value.items))
    base, keys = root_of(value)
    return SLICE in keys or getattr(base, "name", "") in ("__getslice__", "batched", "islice")


def _is_throttled(step: Step) -> bool:
    held = [block.subject for block in step.blocks("with")]
    held += [step.receiver] if isinstance(step, Call) and step.name == "acquire" else []
    names = (str(getattr(each, "name", getattr(each, "key", ""))) for each in held)
    return any(re.search("(?i)sem|limit|lock|slot|throttl", name) for name in names)


def _unthrottled_model_call(program: Program, steps: list[Step]) -> Call | None:
    reach = program.steps_run_by(steps)
    if any(map(_is_throttled, reach)):
        return None
    for call in reach:
        if isinstance(call, Call) and is_model_call(program, call):
            model = chat_model(call.receiver)
            if model is None or "rate_limiter" not in model.kwargs:
                return call
    return None


@fact("unbounded-fan-out", reached)
def unbounded_fan_out(program: Program) -> Iterator[Sighting]:
    for start in program.trace.calls("gather", "as_completed", "create_task", "wait"):
        for work in (step for step in start.activation.steps if step.runner is start):
            loops = [block for block in work.blocks("loop") if not isinstance(block.node, ast.While)]
            loops = [
                block for block in loops if start.name == "create_task" or block not in start.blocks("loop")
            ]
            if any(map(_is_large, loops)) and (call := _unthrottled_model_call(program, [work])):
                text = (
                    f"{start.name}() starts one model call ({call.place}) "
                    "for each item at once, with no semaphore"
                )
                yield Sighting(start, text, step=start)
                break


def _in_sent_node(sighting: Sighting, scene: Scene) -> bool:
    return in_graph(sighting, scene) and scene.is_in_node(sighting.details["node"])


@fact("unbounded-send", _in_sent_node)
def unbounded_send(program: Program) -> Iterator[Sighting]:
    limited = [module for module in program.interpreter.imports.scopes if "max_concurrency" in module.text]
    for graph in program.graphs.all:
        if any(graph.builder.module in program.imported_by(module) for module in limited):
            continue
        for edge in graph.edges:
            node = graph.nodes.get(edge.target)
            if edge.many and edge.send and node and any(map(_is_large, edge.send.blocks("loop"))):
                nodes = [node, *(inner for sub in node.subgraphs for inner in sub.nodes.values())]
                steps = [step for each in nodes for body in each.bodies for step in body.steps]
                if call := _unthrottled_model_call(program, steps):
                    text = f"One Send for each item starts '{node.name}', which calls a model at {call.place}"
                    yield Sighting(edge.send, text, {"node": node.name}, graph=graph)
