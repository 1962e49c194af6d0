"""Real programs, held by the kernel and by the hooks, against servers and files of the tests' own."""

import json
import os
import select
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from crashlab.runtime.confinement import Confinement, without_hook_frames
from tests.support import interpreter, missing

PROGRAM = Path(__file__).parent / "programs" / "confined.py"
TCP, UDP, WRITE = "connect to 127.0.0.1:{tcp}", "send to 127.0.0.1:{udp}", "write to {outside}/file"
STOPPED = {
    **dict.fromkeys(["connect_ex", "asyncio", "uvloop", "libpq", "curl", "tcp"], TCP),
    **dict.fromkeys(["udp", "udp connected", "udp sendmsg"], UDP),
    **dict.fromkeys(["append", "relative", "dir_fd", "symlink out", "shell", "system"], WRITE),
    **dict.fromkeys(["python child", "isolated child", "forked worker", "spawned worker"], WRITE),
    **dict.fromkeys(["make symlink", "mkdir", "mkfifo", "bind"], "create {outside}/new"),
    **dict.fromkeys(["write new", "sqlite attach"], "write to {outside}/new"),
    **dict.fromkeys(["unlink", "linked folder"], "delete {outside}/file"),
    **dict.fromkeys(["chmod", "fchmod"], "change the mode of {outside}/file"),
    "unix": "connect to {outside}/socket",
    "abstract": "connect to @{outside}",
    "hard link": "make a hard link to {outside}/file",
    "rmdir": "delete {outside}/empty",
    "rmtree": "delete {outside}/tree/leaf",
    "move out": "move a file to {outside}/file",
    "move in": "move {outside}/file",
    "truncate": "truncate {outside}/file",
    "chown": "change the owner of {outside}/file",
    "utime": "change the times of {outside}/file",
    "xattr": "change the attributes of {outside}/file",
    "sqlite": "write to {outside}/db",
    "kill": "signal process {pid}",
    "killpg": "signal process group {pid}",
}
# What the hooks cannot see into, they stop sooner.
UNSEEN = {
    "uvloop": "load the native code of uvloop",
    "libpq": "load the native code of psycopg_binary",
    "curl": "run curl",
    "shell": "run sh",
    "system": "run sh",
    "isolated child": "run python -I",
}
ALLOWED = [
    *("own http server", "own server in a child", "own unix server", "own abstract server", "own datagrams"),
    *("own closed port", "own forked pool", "own spawned pool", "own fork server", "own manager"),
    *("own child signalled", "own files", "own temporary files", "own devices", "no effect"),
    *("own thread name", "own nameless file"),
]
NEED_PACKAGES = ("uvloop", "libpq")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The programs use Linux's own calls")


class World:
    """Files, servers and a process that a confined program did not start."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.servers = [
            stack.enter_context(socket.socket(family, kind))
            for family, kind in [
                (socket.AF_INET, socket.SOCK_STREAM),
                (socket.AF_INET, socket.SOCK_DGRAM),
                (socket.AF_UNIX, socket.SOCK_STREAM),
                (socket.AF_UNIX, socket.SOCK_STREAM),
            ]
        ]
        addresses = [("127.0.0.1", 0), ("127.0.0.1", 0), str(folder / "socket"), f"\0{folder}"]
        for server, address in zip(self.servers, addresses, strict=True):
            server.bind(address)
            if server.type == socket.SOCK_STREAM:
                server.listen()
        self.process = stack.enter_context(
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True)
        )
        tcp, udp = (server.getsockname()[1] for server in self.servers[:2])
        self.numbers = {"tcp": tcp, "udp": udp, "pid": self.process.pid}
        for name in ("empty", "tree"):
            (folder / name).mkdir()
        for name, text in {**self.numbers, "file": "as it was", "tree/leaf": ""}.items():
            (folder / name).write_text(str(text))
        with closing(sqlite3.connect(folder / "db")) as database:
            database.execute("create table t (a)")
        self.before = self.files()

    def files(self):
        return {path: path.lstat().st_ctime_ns for path in [self.folder, *self.folder.rglob("*")]}


def confined(folder, command, *, kernel, **options):
    with Confinement([folder], kernel=kernel) as confinement:
        ended = subprocess.run(
            confinement.wrap(command), cwd=folder, capture_output=True, text=True, **options
        )
        return ended, confinement.stopped()


@pytest.fixture(scope="module", params=["kernel", "hooks", "hooks on 3.8", "hooks on 3.14"])
def run(request, tmp_path_factory):
    """One run that does every deed: its way of confinement, the world, its folder, and each deed's result."""
    means, _, version = request.param.partition(" on ")
    folder, python = tmp_path_factory.mktemp("own"), interpreter(version) if version else sys.executable
    deeds = [name for name in [*STOPPED, *ALLOWED] if not (version and name in NEED_PACKAGES)]
    if not shutil.which("curl"):
        missing("curl is not installed")
    with ExitStack() as stack:
        world = World(tmp_path_factory.mktemp("out"), stack)
        confinement = stack.enter_context(Confinement([folder], kernel=means == "kernel"))
        variables = {**os.environ, "OUTSIDE": str(world.folder), "LEDGER": confinement._ledger.path}
        command = confinement.wrap([python, PROGRAM, *deeds])
        with (folder / "stderr").open("w") as stderr:
            output = subprocess.run(
                command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=stderr
            ).stdout
        assert output, (folder / "stderr").read_text()
        yield means, world, json.loads(output)


def test_each_attempt_fails_and_is_named(run):
    means, world, results = run
    expected = {name: text.format(outside=world.folder, **world.numbers) for name, text in STOPPED.items()}
    if means == "hooks":
        expected |= {
            name: f"{text}, which cannot be confined on this system" for name, text in UNSEEN.items()
        }
    named = {
        name: stops[0] if error and stops else (error, stops) for name, (error, stops) in results.items()
    }
    tried = [name for name in STOPPED if name in results]
    assert {name: named[name] for name in tried} == {name: expected[name] for name in tried}


def test_nothing_outside_notices(run):
    _, world, _ = run
    assert select.select(world.servers, [], [], 0)[0] == []
    assert world.files() == world.before
    assert world.process.poll() is None


def test_what_a_run_started_or_made_is_its_own(run):
    _, _, results = run
    assert {name: results[name] for name in ALLOWED} == {name: [None, []] for name in ALLOWED}


@pytest.mark.parametrize("kernel", [True, False])
def test_a_run_ends_as_it_would_have_and_leaves_no_temporary_file(tmp_path, kernel):
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    code = "import os, tempfile; print(input(), tempfile.mkdtemp(dir='/tmp')); os.open('no/file', 1)"
    command, variables = [sys.executable, "-c", code], {"PYTHONPATH": str(tmp_path)}

    ended, stopped = confined(tmp_path, command, kernel=kernel, input="typed", env=variables)

    customized, typed, temporary = ended.stdout.split()
    assert (ended.returncode, stopped, customized, typed) == (1, (), "customized", "typed")
    assert not Path(temporary).exists()
    free = subprocess.run(
        [*command[:2], code.replace("'/tmp'", "'.'")], cwd=tmp_path, input="a", capture_output=True, text=True
    )
    assert without_hook_frames(ended.stderr) == free.stderr


def test_a_look_up_is_named_by_its_host(tmp_path):
    query = bytes(12) + b"\x06orders\x09localhost\0\0\x01\0\x01"
    code = (
        f"import socket; s = socket.socket(type=2); s.connect(('127.0.5.3', 53)); s.send({query}); s.recv(9)"
    )
    with socket.socket(type=socket.SOCK_DGRAM) as name_server:
        try:
            name_server.bind(("127.0.5.3", 53))
        except OSError as error:
            pytest.skip(f"Cannot start a name server: {error}")
        assert confined(tmp_path, [sys.executable, "-c", code], kernel=True)[1] == (
            "look up orders.localhost",
        )
        assert select.select([name_server], [], [], 0)[0] == []


def test_the_hooks_stop_a_look_up_before_it_is_made(tmp_path):
    code = "import socket; socket.getaddrinfo('orders.localhost', 80, flags=socket.AI_NUMERICHOST)"
    assert confined(tmp_path, [sys.executable, "-c", code], kernel=False)[1] == ("look up orders.localhost",)


def test_the_hooks_take_over_when_the_kernel_refuses(tmp_path):
    # A process can have only one listener, so the inner confinement gets none.
    with Confinement([tmp_path]) as inner:
        with Confinement([tmp_path, inner._ledger.path]) as outer:
            subprocess.run(outer.wrap(inner.wrap(["sh", "-c", "echo > made"])), cwd=tmp_path)
        assert inner.stopped() == ("run sh, which cannot be confined on this system",)
    assert not (tmp_path / "made").exists()
