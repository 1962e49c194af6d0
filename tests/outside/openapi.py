"""Holds requests and replies to GitHub's own OpenAPI description, from the npm package @octokit/openapi."""

import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

from tests.support import CACHE, missing

PACKAGE = "@octokit/openapi@24.0.0"
_MEMBER = "package/generated/api.github.com.json"


@cache
def _description():
    path = CACHE / f"github-{PACKAGE.rpartition('@')[2]}.json"
    if not path.exists():
        npm = shutil.which("npm") or missing("npm is not installed")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            subprocess.run([npm, "pack", "--silent", PACKAGE], cwd=folder, check=True, capture_output=True)
            [archive] = Path(folder).glob("*.tgz")
            with tarfile.open(archive, "r|gz") as package:
                member = next(member for member in package if member.name == _MEMBER)
                (Path(folder) / "description").write_bytes(package.extractfile(member).read())
            (Path(folder) / "description").replace(path)
    return json.loads(path.read_bytes(), object_hook=_with_null_type)


def _with_null_type(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, {key: node[key] for key in node if key != "nullable"}]}
    return node


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return _description()["components"][kind][name]


def _validate(value, schema):
    Draft4Validator({"allOf": [schema], "components": _description()["components"]}).validate(value)


def _json_schema(node):
    return _resolved(node)["content"]["application/json"]["schema"]


def _operation(exchange):
    # Redirects lead to /repositories/ID, an alias that the description leaves out.
    path = re.sub(r"^/repositories/\d+", "/repos/owner/repo", exchange.path)
    # A reference is one parameter, slashes and all.
    path = re.sub(r"/git/ref/.+", "/git/ref/name", path)
    method = exchange.method.lower()
    fitting = [
        (template.count("{"), operations[method])
        for template, operations in _description()["paths"].items()
        if method in operations and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
    ]
    assert fitting, f"GitHub has no {exchange.method} {path}"
    return min(fitting, key=lambda pair: pair[0])[1]


def validate(exchange, *, reply=True):
    """Raise unless GitHub would take this request and could give this reply. Returns the operation's id."""
    operation = _operation(exchange)
    parameters = {one["name"]: one for one in map(_resolved, operation.get("parameters", []))}
    for name, text in exchange.query.items():
        assert name in parameters, f"{operation['operationId']} takes no {name}"
        schema = parameters[name]["schema"]
        _validate(int(text) if schema.get("type") == "integer" else text, schema)
        if schema.get("format") == "date-time":
            assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text)
    if exchange.body is not None or "requestBody" in operation:
        _validate(exchange.body, _json_schema(operation["requestBody"]))
    # GitHub documents 304 for every GET, but describes it for few.
    if reply and exchange.status != 304:
        _validate(exchange.reply, _json_schema(operation["responses"][str(exchange.status)]))
    return operation["operationId"]
