"""How settings, files and the replies of services get into a program."""

import ast
import re

from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.ways import Given, Way, Ways, constants, outside

_VARIABLE = re.compile(
    r"os\.(?:getenv|environ\.(?:get|__getitem__))|dotenv\.dotenv_values\.(?:get|__getitem__)"
)
_REQUEST = re.compile(
    r"(?:requests|httpx2?|aiohttp|urllib3|curl_cffi)(?:\.[\w.]+)?\.(?:get|post|put|patch|delete|request|send|stream)"
    r"|urllib\.request\.urlopen"
)
_MODEL_URL = re.compile(
    r"chat/completions|/v1/(?:messages|responses|completions)|/api/(?:chat|generate)\b|:generateContent"
)
_FILE = re.compile(r"open|(?:pathlib|importlib\.resources|aiofiles)\b.*\.(?:open|read_text|read_bytes)")
_OPTION = re.compile(r"configparser\.\w+\.(?:get|__getitem__)|argparse\.ArgumentParser\.parse_args")
_QUERY = re.compile(
    r"(?:sqlite3|aiosqlite|psycopg2?|asyncpg|pymysql|sqlalchemy)\..*\.(?:fetch\w*|first|scalar\w*|one_or_none)"
    r"|redis\..*\.(?:h?get|hgetall|[lr]pop|lrange)|(?:pymongo|motor)\..*\.find(?:_one)?|boto3\.client\.(?!converse|invoke_model)\w+"
    r"|(?:chromadb|qdrant_client|pinecone|elasticsearch|tavily|exa_py|duckduckgo_search|ddgs|serpapi)\..*\.(?:query\w*|search\w*|text|get_dict)"
    r"|feedparser\.parse|subprocess\.(?:run|check_output)"
)
_FILE_NAME = re.compile(r"[\w./-]+\.(?:json|jsonl|ya?ml|toml|ini|cfg|csv|txt|md)\b")


def _result(flow: Flow, callee: Way, given: Given) -> Ways | None:
    if _VARIABLE.fullmatch(callee.name):
        return _variable(callee, given)
    if _REQUEST.fullmatch(callee.name):
        is_model = _MODEL_URL.search(_text_near(given, given.get(0, "url") + given.get(1)))
        return [outside("service", given, "endpoint" if is_model else "reply", name=callee.name)]
    if _QUERY.fullmatch(callee.name):
        return [outside("service", given, "query", name=callee.name, is_parsed=True)]
    if _FILE.fullmatch(callee.name):
        named = _FILE_NAME.search(_text_near(given, [*given.get(0), *_makers(callee)]))
        return [outside("config", given, "file", name=named[0] if named else "")]
    if _OPTION.fullmatch(callee.name):
        return [outside("config", given, "option")]
    return None


def _variable(callee: Way, given: Given) -> Ways:
    names = constants(given.get(0, "key")) or []
    name = str(names[0]) if len(names) == 1 else ""
    text = outside("config", given, "variable", type="str", name=name)
    if callee.name.endswith("__getitem__"):
        return [text]
    default = given.get(1, "default")
    unset = text.but(type="NoneType", how="unset")
    if not default or constants(default) == [None]:
        return [text, unset]
    return [
        text,
        *(way.but(how="left-out", because=(text,)) if way.form == "made" else way for way in default),
    ]


def _makers(way: Way | None) -> Ways:
    found = []
    while way is not None:
        found += [way, *(way.given.get(0) if way.given else [])]
        way = way.holder
    return found


def _text_near(given: Given, ways: Ways) -> str:
    """The source of a call and of what went into it, in which to look for an address or a file's name."""
    nodes = [given.node, *(way.node for way in ways)]
    return " ".join(ast.unparse(node) for node in nodes if isinstance(node, ast.expr))


PASSAGES = Passages(result=_result)
