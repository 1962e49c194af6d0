"""Runs the small programs in programs/*.txt, to get real tracebacks without any SDK or network.

A program starts with `=== name: kind certainty`, and `--- file.py` starts another of its files. `# born`
marks the lines that count as the origin. `# reply: EXPRESSION` is what each model and service answers.
"""

import gc
import json
import re
import runpy
import sys
import traceback
import warnings
from pathlib import Path
from types import ModuleType
from types import SimpleNamespace as Obj
from typing import NamedTuple

_FAKED = ("openai", "anthropic", "requests", "httpx", "agents", "pydantic_ai", "crewai", "mcp", "redis")
_ANSWERING = ("create", "parse", "get", "post", "run", "run_sync", "kickoff", "call_tool")


class App(NamedTuple):
    name: str
    kind: str
    certainty: str
    text: str


def apps():
    for path in sorted(Path(__file__).with_name("programs").glob("*.txt")):
        for part in path.read_text("utf-8").split("=== ")[1:]:
            head, _, text = part.partition("\n")
            yield App(*head.replace(":", "").split(), text)


def chat(content=None, calls=None, **more):
    calls = calls and [Obj(id="1", function=Obj(name=name, arguments=text)) for name, text in calls]
    return Obj(choices=[Obj(message=Obj(content=content, tool_calls=calls, **more))])


def http(text, status=200):
    return Obj(text=text, status_code=status, json=lambda: json.loads(text), raise_for_status=lambda: None)


class Awaitable(Obj):
    def __await__(self):
        return self
        yield


class Sdk(ModuleType):
    """Any name is another part of the SDK, and the calls that ask for something give the reply."""

    def __init__(self, name, reply, tools):
        super().__init__(name)
        self.reply, self.tools = reply, tools

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Sdk(name, self.reply, self.tools)

    def __getitem__(self, key):
        return self

    def __call__(self, *args, **kwargs):
        if self.__name__ in ("tool", "tool_plain", "function_tool"):
            self.tools.append(args[0])
        if self.__name__ not in _ANSWERING:
            return self
        reply = self.reply(self.tools, Obj(**kwargs))
        return Awaitable(**vars(reply)) if isinstance(reply, Obj) else reply


def crash_of(app, folder, monkeypatch):
    """Write the app into a folder and run it. Returns its traceback, and the places marked as the origin."""
    names_and_texts = ["main.py", *re.split(r"(?m)^--- (\S+)\n", app.text)]
    births = set()
    for name, text in zip(names_and_texts[::2], names_and_texts[1::2], strict=True):
        births |= {(name, number) for number, line in enumerate(text.split("\n"), 1) if "# born" in line}
        (folder / name).write_text(re.sub(r" *# (born|reply:).*", "", text), "utf-8")
    given = re.search(r"# reply: (.*)", app.text)
    code = compile(f"lambda tools, run: {given and given[1]}", "/lib/site-packages/sdk.py", "eval")
    reply, tools = eval(code, {"chat": chat, "http": http, "Obj": Obj}), []
    with monkeypatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        patch.setenv("LIMIT", "3")
        for name in _FAKED:
            if name in app.text:
                patch.setitem(sys.modules, name, Sdk(name, reply, tools))
        try:
            runpy.run_path(str(folder / "main.py"), run_name="__main__")
        except Exception as error:
            text = "".join(traceback.format_exception(type(error), error, error.__traceback__.tb_next))
        for name in names_and_texts[2::2]:
            sys.modules.pop(name.removesuffix(".py"), None)
        # A coroutine that was never awaited warns when it is collected.
        gc.collect(1)
    return text.replace(__file__, "/lib/site-packages/sdk.py"), births
