"""An index of tiny wheels on loopback, which serves ranges and counts what it is asked for."""

import io
import json
import os
import posixpath
import subprocess
import sys
import tarfile
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RangeIndex(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sources, self.wheels, self.pages = {}, {}, {}
        self.asked, self.sent = [], 0
        self.serves_ranges = True
        self.status, self.drops = None, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, version, files, requires=(), yanked=False, python="", day="", top=None):
        """`files` maps paths within the package to their source. A text alone is its `__init__.py`."""
        files = {"__init__.py": files} if isinstance(files, str) else {"__init__.py": "", **files}
        files = {
            posixpath.normpath(f"{top or name}/{path}"): textwrap.dedent(text)
            for path, text in files.items()
            if text is not None
        }
        self.sources[name, version] = files
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
        about = {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "RECORD": ""}
        about = {f"{name}-{version}.dist-info/{file}": text for file, text in about.items()}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as wheel:
            for path, text in (files | about).items():
                wheel.writestr(path, text)
        filename = f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
        self.wheels[f"/{name}/{filename}"] = content.getvalue()
        entry = {"filename": filename, "url": filename, "yanked": yanked, "requires-python": python}
        self.pages.setdefault(f"/{name}/", []).append(entry | {"upload-time": day, "hashes": {}})

    def publish_source(self, name, version, files, folder=""):
        """A release that has only a source archive, with its package in `folder`."""
        self.publish(name, version, files)
        content = io.BytesIO()
        others = {
            "setup.py": "raise SystemExit('built')",
            f"{folder}{name}.egg-info/requires.txt": "[sea]\ntides",
        }
        with tarfile.open(fileobj=content, mode="w:gz") as archive:
            for path, text in (
                {folder + p: t for p, t in self.sources[name, version].items()} | others
            ).items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        filename = f"{name}-{version}.tar.gz"
        self.wheels[f"/{name}/{filename}"] = content.getvalue()
        self.pages[f"/{name}/"][-1] |= {"filename": filename, "url": filename}

    def history(self, name, *sources, **options):
        """Releases 1.0, 1.1 and so on."""
        for minor, files in enumerate(sources):
            self.publish(name, f"1.{minor}", files, **options)

    def crash(self, folder, program, **versions):
        """The traceback of a real run on these releases. The program is left in `folder/app`."""
        site, script = folder / "site-packages", folder / "app" / "main.py"
        files = {site / path: text for each in versions.items() for path, text in self.sources[each].items()}
        for path, text in (files | {script: textwrap.dedent(program)}).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        variables = {**os.environ, "PYTHONPATH": str(site)}
        run = subprocess.run([sys.executable, "-SB", script], env=variables, capture_output=True, text=True)
        assert run.returncode, "it did not crash"
        return run.stderr

    @property
    def downloads(self):
        return sum(path.endswith(".whl") for path in self.asked)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        index = self.server
        index.asked.append(self.path)
        if index.drops:
            index.drops -= 1
            self.close_connection = True
            return
        status, headers, body = index.status or 200, {}, index.wheels.get(self.path)
        if self.path in index.pages:
            headers["Content-Type"] = "application/vnd.pypi.simple.v1+json"
            body = json.dumps({"files": index.pages[self.path]}).encode()
        elif body is None:
            status, body = 404, b""
        elif self.headers["Range"] and index.serves_ranges and status == 200:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            start = int(first) if first else max(len(body) - int(last), 0)
            end = min(int(last) + 1, len(body)) if first else len(body)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(body)}"
            status, body = 206, body[start:end]
        index.sent += len(body)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.send_error(405)

    def log_message(self, *_):
        pass
