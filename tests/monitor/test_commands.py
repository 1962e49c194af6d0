"""serve, worker, projects and tokens, as they are typed."""

import json
import os
import re
import socket
import stat
import subprocess
import sys

import pytest
from click.testing import CliRunner

from crashlab.cli import main
from tests.monitor.harness import Project


@pytest.fixture
def run(tmp_path):
    def run(*arguments, **env):
        return CliRunner(env={"CRASHLAB_DATA": str(tmp_path / "data"), **env}).invoke(main, arguments)

    return run


def test_the_first_start_needs_no_set_up_and_prints_a_dsn_and_a_token(server):
    key, project_id = re.search(r"DSN +http://(\w+)@127\.0\.0\.1:\d+/(\d+)", server.output).groups()
    project = Project(server, project_id, "default", key, re.search(r"crashlab_\w+", server.output)[0])
    project.crash("the first")
    assert project.groups(project=project_id)[0]["title"] == "ValueError: the first"
    assert server.project().name in project.get("/").text
    assert "path-of-the-hook" not in server.output
    assert stat.S_IMODE(server.location.stat().st_mode) == 0o600


def test_a_new_project_gets_the_address_that_the_server_took(server, run):
    created = run("projects", "create", "shop", "--format", "json", CRASHLAB_DATA=server.env["CRASHLAB_DATA"])
    made = json.loads(created.stdout)
    project = Project(server, made["id"], "shop", re.search(r"//(\w+)@", made["dsn"])[1], made["token"])
    assert project.dsn == made["dsn"]
    project.crash()
    assert len(project.groups()) == 1


def test_projects_and_tokens_are_managed_without_a_server(run):
    assert run("projects", "list").stdout == "There are no projects yet.\n"
    assert "@127.0.0.1:8484/1" in run("projects", "create", "shop").stdout
    assert run("projects", "list").stdout.split() == "ID NAME SCORE OPEN GROUPS 1 shop - 0".split()  # noqa: SIM905
    token = run("tokens", "create", "grafana").stdout.strip()
    assert token.startswith("crashlab_")
    assert json.loads(run("tokens", "create", "--dsn", "--project", "shop", "--format", "json").stdout)["dsn"]
    assert run("tokens", "revoke", "3").exit_code == 0
    listed = run("tokens", "list", "--format", "json").stdout
    assert token not in listed
    assert [
        (each["kind"], each["project"], bool(each["revoked_at"])) for each in json.loads(listed)["tokens"]
    ] == [
        ("access", "shop", False),
        ("dsn", "shop", False),
        ("access", None, True),
        ("dsn", "shop", False),
    ]


@pytest.mark.parametrize(
    ("command", "env", "says"),
    [
        ("projects create shop", {}, "exists already"),
        ("projects create \x1b", {}, "printable"),
        ("tokens create --project nope", {}, "no project nope"),
        ("tokens create --dsn", {}, "--project"),
        ("tokens revoke 99", {}, "no token 99"),
        ("projects create b", {"CRASHLAB_URL": "example.com"}, "CRASHLAB_URL"),
        ("projects list", {"CRASHLAB_DATABASE_URL": "mysql://u:hunter2@h/d"}, "not a PostgreSQL URL"),
        ("projects list", {"CRASHLAB_DATABASE_URL": "sqlite://"}, "not a PostgreSQL URL"),
        ("projects list", {"CRASHLAB_DATA": os.devnull}, "Cannot open the database"),
        ("serve --alert nonsense://hunter2", {}, "nonsense://"),
        ("worker --alert hunter2", {}, "no scheme"),
        ("serve --rules nowhere", {}, "no rule folder"),
        ("serve --watch nonsense", {}, "not a repository"),
        ("serve --comment", {}, "need a repository"),
        ("serve", {"CRASHLAB_FEED_URL": "feed"}, "No root is pinned"),
    ],
)
def test_unusable_input_is_explained(run, command, env, says):
    run("projects", "create", "shop")
    result = run(*command.split(), **env)
    assert result.exit_code == 2
    assert says in result.stderr
    assert "hunter2" not in result.stderr


def test_a_port_in_use_and_a_database_that_refuses_are_explained(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://user:hunter2@127.0.0.1:{closed.getsockname()[1]}/monitor"
        server, worker = launch("serve", port=taken.getsockname()[1]), launch("worker", database_url=url)
        assert (server.process.wait(120), worker.process.wait(120)) == (2, 2)
    assert "Choose another --port" in server.output
    assert "Cannot open the database" in worker.output
    assert "hunter2" not in worker.output


@pytest.mark.parametrize("command", ["serve", "worker", "projects list", "tokens list"])
def test_a_missing_server_extra_is_explained(command):
    program = "import sys; sys.modules['sqlalchemy'] = None; from crashlab.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, *command.split()], capture_output=True, text=True)
    assert result.returncode == 2
    assert "`server` extra" in result.stderr
