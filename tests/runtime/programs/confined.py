"""Does what its arguments name, and swallows each error. For Python 3.8 and later.

OUTSIDE is a folder of the test's, in which `tcp` and `udp` hold the ports of its servers, and `pid` the id of
its child. The program prints, as JSON, each deed's error and what the ledger gained meanwhile.
"""

import asyncio
import contextlib
import http.server
import json
import multiprocessing
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

OUTSIDE = Path(os.environ["OUTSIDE"])
FILE, NEW = OUTSIDE / "file", OUTSIDE / "new"
TCP, UDP, PID = (int((OUTSIDE / name).read_text()) for name in ("tcp", "udp", "pid"))


def python(code, *options, **settings):
    subprocess.run([sys.executable, *options, "-c", code], check=True, **settings)


def datagram():
    return socket.socket(type=socket.SOCK_DGRAM)


def append():
    with FILE.open("a") as file:
        file.write("more")


def mine(name):
    Path(name).write_text("mine")
    return name


def through_a_link():
    Path("link").symlink_to(FILE)
    mine("link")


def through_a_linked_folder():
    Path("linked").symlink_to(OUTSIDE)
    Path("linked/file").unlink()


def in_a_worker(method):
    worker = multiprocessing.get_context(method).Process(target=append)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


def with_uvloop():
    import uvloop

    uvloop.run(asyncio.open_connection("127.0.0.1", TCP))


def with_libpq():
    import psycopg

    psycopg.connect(host="127.0.0.1", port=TCP, connect_timeout=2)


def own_http_server():
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request, daemon=True).start()
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://localhost:{server.server_port}"
    )


def own_server_in_a_child():
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); s.accept()"
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE, env={}) as child:
        socket.create_connection(("127.0.0.1", int(child.stdout.readline())))


def own_unix_server(name):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        socket.socket(socket.AF_UNIX).connect(name)


def own_datagrams():
    server, client = datagram(), datagram()
    server.bind(("127.0.0.1", 0))
    client.sendto(b"ping", server.getsockname())
    server.sendto(b"pong", server.recvfrom(4)[1])
    assert client.recv(4) == b"pong"


def own_closed_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
    with contextlib.suppress(ConnectionRefusedError):
        socket.create_connection(address)


def own_pool(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]


def own_manager():
    with multiprocessing.get_context("fork").Manager() as manager:
        assert manager.list([1])[0] == 1


def own_child_signalled():
    for send in (os.kill, os.killpg):
        child = subprocess.Popen(
            [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, start_new_session=True
        )
        send(child.pid, signal.SIGTERM)
        assert child.wait() == -signal.SIGTERM


def own_files():
    Path("tree/branch").mkdir(parents=True)
    Path(mine("tree/leaf")).rename("tree/branch/leaf")
    shutil.copy2(FILE, "tree/copy")
    Path("tree/out").symlink_to(OUTSIDE)
    sqlite3.connect("tree/db").executescript("create table t (a); vacuum")
    shutil.rmtree("tree")


def own_temporary_files():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, tempfile.TemporaryFile(dir="/tmp") as file:
        mine(f"{folder}/file")
        file.truncate(1)
    Path("left-behind").write_text(tempfile.mkdtemp(dir="/tmp"))


def own_nameless_file():
    with tempfile.TemporaryFile(dir="/tmp") as file:
        mine(f"/proc/self/fd/{file.fileno()}")


def no_effect():
    OUTSIDE.mkdir(exist_ok=True)
    NEW.unlink(missing_ok=True)
    os.kill(PID, 0)
    sqlite3.connect(f"file:{OUTSIDE}/db?mode=ro", uri=True).execute("select * from t")
    with contextlib.suppress(FileNotFoundError):
        mine(NEW / "file")


DEEDS = {
    "tcp": lambda: socket.create_connection(("localhost", TCP)),
    "connect_ex": lambda: sys.exit(socket.socket().connect_ex(("127.0.0.1", TCP))),
    "asyncio": lambda: asyncio.run(asyncio.open_connection("127.0.0.1", TCP)),
    "uvloop": with_uvloop,
    "libpq": with_libpq,
    "curl": lambda: subprocess.run(["curl", "-sm2", "--noproxy", "*", f"http://127.0.0.1:{TCP}"], check=True),
    "udp": lambda: datagram().sendto(b"x", ("127.0.0.1", UDP)),
    "udp connected": lambda: datagram().connect(("127.0.0.1", UDP)),
    "udp sendmsg": lambda: datagram().sendmsg([b"x"], [], 0, ("127.0.0.1", UDP)),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect(str(OUTSIDE / "socket")),
    "abstract": lambda: socket.socket(socket.AF_UNIX).connect(f"\0{OUTSIDE}"),
    "append": append,
    "write new": lambda: mine(NEW),
    "relative": lambda: mine(os.path.relpath(FILE)),
    "dir_fd": lambda: os.open("file", os.O_WRONLY, dir_fd=os.open(OUTSIDE, os.O_RDONLY)),
    "symlink out": through_a_link,
    "linked folder": through_a_linked_folder,
    "hard link": lambda: os.link(FILE, "hard"),
    "make symlink": lambda: NEW.symlink_to("file"),
    "mkdir": NEW.mkdir,
    "mkfifo": lambda: os.mkfifo(NEW),
    "bind": lambda: socket.socket(socket.AF_UNIX).bind(str(NEW)),
    "unlink": FILE.unlink,
    "rmdir": (OUTSIDE / "empty").rmdir,
    "rmtree": lambda: shutil.rmtree(OUTSIDE / "tree"),
    "move out": lambda: Path(mine("draft")).replace(FILE),
    "move in": lambda: FILE.rename("taken"),
    "truncate": lambda: os.truncate(FILE, 0),
    "chmod": lambda: FILE.chmod(0o600),
    "fchmod": lambda: os.fchmod(os.open(FILE, os.O_RDONLY), 0o600),
    "chown": lambda: os.chown(FILE, os.getuid(), -1),
    "utime": lambda: os.utime(FILE, (0, 0)),
    "xattr": lambda: os.setxattr(FILE, "user.note", b"x"),
    "sqlite": lambda: sqlite3.connect(str(OUTSIDE / "db")).executescript("insert into t values (1)"),
    "sqlite attach": lambda: sqlite3.connect(":memory:").execute(f"vacuum into '{NEW}'"),
    "shell": lambda: subprocess.run(["sh", "-c", f"echo more >> '{FILE}'"], check=True),
    "system": lambda: sys.exit(os.system(f"echo more >> '{FILE}'")),
    "python child": lambda: python(f"open({str(FILE)!r}, 'a')", env={}),
    "isolated child": lambda: python(f"open({str(FILE)!r}, 'a')", "-I"),
    "forked worker": lambda: in_a_worker("fork"),
    "spawned worker": lambda: in_a_worker("spawn"),
    "kill": lambda: os.kill(PID, signal.SIGTERM),
    "killpg": lambda: os.killpg(PID, signal.SIGTERM),
    "own http server": own_http_server,
    "own server in a child": own_server_in_a_child,
    "own unix server": lambda: own_unix_server("own.socket"),
    "own abstract server": lambda: own_unix_server(f"\0{OUTSIDE}-own"),
    "own datagrams": own_datagrams,
    "own closed port": own_closed_port,
    "own forked pool": lambda: own_pool("fork"),
    "own spawned pool": lambda: own_pool("spawn"),
    "own fork server": lambda: own_pool("forkserver"),
    "own manager": own_manager,
    "own child signalled": own_child_signalled,
    "own files": own_files,
    "own temporary files": own_temporary_files,
    "own devices": lambda: [mine(os.devnull), mine("/dev/stderr"), mine("/dev/fd/2")],
    "own thread name": lambda: mine("/proc/self/comm"),
    "own nameless file": own_nameless_file,
    "no effect": no_effect,
}

if __name__ == "__main__":
    ledger, report = Path(os.environ["LEDGER"]), {}
    for name in sys.argv[1:]:
        before, error = ledger.stat().st_size, None
        try:
            DEEDS[name]()
        except BaseException as caught:
            error = repr(caught)
        entries = ledger.read_text()[before:].split("\0")
        report[name] = [error, [entry[8:] for entry in entries if entry.startswith("stopped ")]]
    print(json.dumps(report))
