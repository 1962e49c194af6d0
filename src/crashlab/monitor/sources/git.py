"""Reading a git repository. Nothing is checked out, so no hook, filter or submodule of it runs."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from crashlab.model import InputError, cleaned

from .location import PROTOCOLS, Location

_LOCAL_SECONDS = 60
_HEAD = "refs/crashlab/head"
# A whole release, or its end as in `1.4.0+9fde2d6` and `v1.4.0-3-g9fde2d6`.
_HASH = re.compile(r"(?:^|[@+._-]g?)([0-9a-f]{7,64})$")
_TEXT_FILES = re.compile(
    r"\.(?:py|pyi|ipynb|toml|lock|txt|in|cfg|ini|json|ya?ml|md|j2|python-version)$|(?:^|/)Pipfile$",
    re.IGNORECASE,
)
_LARGEST_FILE = 8 << 20
_LARGEST_TREE = 256 << 20
# Through the environment, a password is in no process list and no file.
_CREDENTIAL_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$SOURCE_USER" "$SOURCE_PASSWORD"; }; f'
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class Repository:
    """The repository that a folder is in, or our mirror of a remote one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fetch(self, location: Location, seconds: float) -> None:
        if not (self._folder / "HEAD").exists():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._git("init", "--bare", "--template=")
        # The caller holds the mirror's lock, so these were left by a fetch that was killed.
        for stale in (*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")):
            stale.unlink()
        specs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD:{_HEAD}")
        _remote(self._folder, location, seconds, "fetch", "--quiet", "--prune", "source", *specs)

    def references(self) -> dict[str, str]:
        lines = self._git("for-each-ref", "--format=%(refname) %(objectname)").decode(errors="replace")
        return dict(line.rsplit(" ", 1) for line in lines.split("\n") if line)

    def head(self) -> str | None:
        return self.references().get(_HEAD)

    def commit_of(self, release: str) -> str | None:
        """The commit that a release names, by its hash or a tag.

        Anyone with a DSN can name a release. So it is compared here, and git gets only hexadecimal digits.
        """
        found = _HASH.search(release.lower())
        version = release.rpartition("@")[2].removeprefix("v")
        references = self.references()
        tagged = [references.get(f"refs/tags/{tag}") for tag in (release, f"v{version}", version)]
        for digits in filter(None, [found and found[1], *tagged]):
            asked = f"{digits}^{{commit}}\n".encode()
            commit, kind, *_ = self._git("cat-file", "--batch-check", given=asked).decode().split()
            if kind == "commit":
                return commit
        return None

    def export(self, commit: str, subdirectory: str, target: Path) -> bool:
        """Write the text files that a commit has under this folder. Returns whether there are any."""
        tree = f"{commit}:{subdirectory}" if subdirectory else commit
        files: list[tuple[str, str, int]] = []
        for entry in filter(None, os.fsdecode(self._git("ls-tree", "-r", "-l", "-z", tree)).split("\0")):
            about, _, name = entry.partition("\t")
            mode, _, blob, size = about.split()
            # A link could lead to any file of this machine.
            is_plain = mode.startswith("100") and size.isdigit() and int(size) <= _LARGEST_FILE
            if is_plain and _TEXT_FILES.search(name) and _stays_inside(name):
                files.append((name, blob, int(size)))
        if sum(size for *_, size in files) > _LARGEST_TREE:
            raise InputError(
                f"The commit holds more than {_LARGEST_TREE >> 20} MiB of source.",
                "Tie the project to the app's own subdirectory.",
            )
        blobs = self._git("cat-file", "--batch", given="".join(f"{blob}\n" for _, blob, _ in files).encode())
        position = 0
        for name, _, length in files:
            start = blobs.index(b"\n", position) + 1
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(blobs[start : start + length])
            position = start + length + 1
        return bool(files)

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        # A partial clone would fetch what it lacks, from wherever and however its own settings say.
        return _run(self._folder, arguments, _LOCAL_SECONDS, {}, {"GIT_ALLOW_PROTOCOL": ""}, given)


def reach(location: Location, folder: Path, seconds: float) -> None:
    """Raise InputError unless a remote repository answers and has a default branch."""
    if not _remote(folder, location, seconds, "ls-remote", "source", "HEAD"):
        raise InputError(f"{location.shown} has no commit on its default branch.", "Push the app's code.")


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not (path.is_absolute() or {"..", ".git"} & set(path.parts) or re.search(r"[\\:]", name))


def _remote(folder: Path, location: Location, seconds: float, *arguments: str) -> bytes:
    # Tidying up in the background would outlive the mirror's lock.
    settings = {"remote.source.url": location.url, "gc.autoDetach": "false"}
    variables = {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}
    if location.username or location.password:
        # The first keeps other helpers from storing them. The second is not asked after a redirect.
        site = "/".join(location.url.split("/")[:3])
        settings |= {"credential.helper": "", f"credential.{site}.helper": _CREDENTIAL_HELPER}
        variables |= {"SOURCE_USER": location.username, "SOURCE_PASSWORD": location.password}
    try:
        return _run(folder, arguments, seconds, settings, variables)
    except InputError as error:
        reason = error.reason
        for secret in filter(None, [location.password or location.username]):
            reason = reason.replace(secret, "[redacted]")
        raise InputError(
            f"Cannot fetch {location.shown}. {reason}", "Check the URL and its credentials."
        ) from None


def _run(
    folder: Path,
    arguments: tuple[str, ...],
    seconds: float,
    settings: Mapping[str, str],
    variables: Mapping[str, str],
    given: bytes = b"",
) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    environment |= {**variables, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    # A checkout usually belongs to another user than the server's.
    settings = {"safe.directory": "*", "core.fsmonitor": "false", "core.hooksPath": os.devnull, **settings}
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    pipe = subprocess.PIPE
    try:
        # In a session of its own, ssh has no terminal to ask at.
        process = subprocess.Popen(
            ["git", "-C", folder, *arguments],
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"git cannot be run: {error.strerror}.", "Install git 2.31 or later.") from error
    with process:
        try:
            output, complaint = process.communicate(given, seconds)
        except subprocess.TimeoutExpired:
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            raise InputError(f"git took more than {seconds:g} seconds.", "Try again later.") from None
    if process.returncode:
        reason = cleaned(" ".join(complaint.decode(errors="replace").split()))[:300]
        raise InputError(f"git says: {reason}", "Check the repository.")
    return output
