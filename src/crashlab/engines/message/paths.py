"""A file or folder that is not there or cannot be used, and where it really is."""
# ruff: noqa: E501 (a table reads best with one row to a line)

import re

from crashlab.model import Hypothesis

from .error import Error
from .files import WRITES, Files, Line, base_name, is_absolute, is_sample, parts_of
from .spelling import nearest

_PATH = r"""['"`]?((?:[A-Za-z]:)?[\w./\\~-]{0,300}(?:\.[a-z]\w{0,7}|[/\\][\w-]+/?))['"`]?"""
_FILE = r"""(?:^|\s)['"`]?([\w./\\~-]{1,300}\.[a-z]\w{1,7})['"`]?(?=$|[\s.,])"""
_WORDED = (
    rf"(?i)\b(?:file|directory|folder|path)\b[^:\n]{{0,20}}(?:not found|does(?: not"
    rf"|n't) exist)(?: at)?:? {_PATH}",
    rf"(?i)\b(?:file|directory|folder|path):? {_PATH} (?:was |is )?(?:not found|does(?: not|n't) exist"
    r"|not a valid file)",
    r"(?i)\b(?:no such file|could not open|(?:cannot|could not|can't) (?:find"
    rf"|open)(?: \w+)? file):? {_PATH}",
    r"(?i)^(?:directory|folder) '?([\w.-]+)'? does not exist",
    r"non-existent directory: '(.+)'",
)
# The error, what is wrong with the path, why that matters, and the fix.
_UNUSABLE = (
    ("Is a directory", "is a folder, not a file", "Docker also makes a folder where a mounted file is missing.", "Name a file inside it, or put the file in its place."),
    ("Not a directory|directory name is invalid", "goes through a file as if that were a folder", "", "Correct the path, or remove the file that is in the way."),
    ("File exists|file already exists", "exists already", "An earlier run may have left it.", "Pass exist_ok=True, or remove it first."),
    ("Read-only file system", "is on a read-only file system", "Serverless platforms and hardened containers allow writing only in some places.", "Write under the temporary folder, or to a mounted volume."),
    ("No space left on device", "is on a disk that is full", "", "Free some space there, or write to another disk."),
    ("used by another process", "is held open by another process", "Windows does not replace or delete a file that is open.", "Close it first, in this program or in the other."),
    ("Permission denied|Access is denied", "is closed to the user that runs the app", "On Windows, a folder or a file that is open elsewhere gives this error too.", "Give that user access, or use a path that it owns."),
)  # fmt: skip


def path_in(error: Error) -> str:
    """The path that an OSError names."""
    found = error.says(r"""\[(?:Errno|WinError) \d+\] [^:\n]+: (?:\w*Path\(|b)?(['"])(.*?)\1""")
    return found[2].replace("\\\\", "\\") if found else ""


def read(error: Error) -> Hypothesis | None:
    if error.is_relayed:
        return None
    path = path_in(error)
    if path and error.says(r"No such file|cannot find the (file|path)|\[(Errno 2|WinError [23])\]"):
        return missing_file(error, path)
    if path or error.says(r"^\[Errno 28\]"):
        for pattern, fault, why, fix in _UNUSABLE:
            if error.says(pattern):
                line = error.path_at(base_name(path))
                title = (
                    f"{path}, which {error.caller} uses, {fault}"
                    if path
                    else f"What {error.caller} writes {fault}"
                )
                doubt = "" if error.says("Read-only|No space") else _doubt(error, path, line)
                return error.answer(
                    "file", title, why or "The system refused the path.", fix, at=line, doubt=doubt
                )
    if error.name == "TemplateNotFound" and (found := error.says(_PATH)):
        return missing_file(error, found[1])
    if found := error.says(*_WORDED):
        return missing_file(error, found[1])
    if error.name == "FileNotFoundError" and (found := error.says(f"^{_PATH}$", _FILE)):
        return missing_file(error, found[1])
    return None


def _doubt(error: Error, path: str, line: Line | None) -> str:
    is_elsewhere = (
        re.search(r"site-packages|^/(etc|usr|var|opt|root)/|[/\\]\.(cache|config)", path) and error.package
    )
    is_setting = not error.stack.frames and re.search(r"\.(env|toml|ya?ml|ini|json|pem|log)$", path)
    if line or is_elsewhere or is_setting or not error.may_come_from_outside:
        return ""
    return f"See whether your code chose the path that {error.caller} uses, or a model or a service did."


def missing_file(error: Error, path: str) -> Hypothesis:
    name = base_name(path)
    line = error.path_at(name)
    subject = f"{path}, which {error.caller} needs,"
    evidence = [line.saying(f"names {name}")] if line and error.files else []
    title, explanation, fix = (
        f"{subject} does not exist",
        "",
        f"Create {path}, or correct the path at {line or error.caller}.",
    )
    if not is_absolute(path):
        explanation = "A relative path starts at the working directory, not at the script."
    folder = "/".join(parts_of(path)[:-1])
    is_written = any(
        re.search(WRITES, frame.code)
        for frame in (error.stack.user_frame, *error.raised.frames[-1:])
        if frame
    )
    is_written = is_written or error.passes("^logging/")
    if path.startswith("~"):
        title, explanation = (
            f"{subject} is not found, since nothing expands its ~",
            "Only a shell does that by itself.",
        )
        fix = "Pass the path through os.path.expanduser()."
    elif re.search(r"\\(x0[78bc]|[nt](?![\w\\]*\\))", error.message) and "\\\\" not in error.message:
        title, explanation = (
            f"{subject} has a control character in it",
            "A backslash in a string starts an escape, and a line of text ends in one.",
        )
        fix = "Write the path with forward slashes or as a raw string, and strip what is read from a file."
    elif is_written and folder:
        folder = path[: -len(name) - 1] if path.endswith(name) else folder
        title = f"The folder {folder} does not exist, so {error.caller} cannot create {name} in it"
        explanation = f"Writing a file does not create its folder. {explanation}"
        fix = f"Create it first, with os.makedirs({folder!r}, exist_ok=True)."
        line = line or error.written_at(base_name(folder))
    elif "site-packages" in path:
        package = path.replace("\\", "/").rpartition("site-packages/")[2].partition("/")[0]
        explanation = (
            f"It belongs to the installed {package}, so that release lacks it or the install is damaged."
        )
        fix = f"Reinstall {package}, or try its next release."
    elif error.files and (found := _whereabouts(error.files, path)):
        title, fix = f"{subject} is not found: {found[0]}", found[1]
    return error.answer(
        "file",
        title,
        explanation or "Nothing is at that path.",
        fix,
        at=line,
        evidence=evidence,
        doubt=_doubt(error, path, line),
    )


def _whereabouts(files: Files, path: str) -> tuple[str, str] | None:
    """What the project has in its place, and the fix."""
    name = base_name(path)
    anchored = "from the code's own folder, with Path(__file__).parent"
    if same := files.ending_like(path):
        if is_absolute(path) and f"/{'/'.join(parts_of(path))}".endswith(f"/{same[0]}") and "/" in same[0]:
            return (
                f"the project has {same[0]}, but the machine that crashed does not have it there",
                f"Deploy {same[0]} with the app, and build its path {anchored}.",
            )
        return (
            f"the project has it at {same[0]}",
            f"Build the path of {same[0]} {anchored}, and check that it is deployed.",
        )
    folders = {each.rsplit("/", depth)[0] for each in files.names for depth in range(1, each.count("/") + 1)}
    if folder := next((each for each in sorted(folders) if base_name(each) == name), None):
        where = (
            "the app was started outside the project's folder"
            if folder == path.strip("./")
            else f"the project has that folder at {folder}"
        )
        return where, f"Build the path of {folder} {anchored}."
    by_name = {
        base_name(each): each
        for each in reversed([*files.names, *sorted(folders)])
        if not each.endswith(".py") or name.endswith(".py")
    }
    if sample := next(
        (
            each
            for base, each in by_name.items()
            if is_sample(base) and set(name.split(".")) < set(re.split("[._-]", base)) | set(base.split("."))
        ),
        None,
    ):
        return f"the project has only the template {sample}", f"Copy {sample} to {name}, and fill it in."
    stem = name.rpartition(".")[0]
    near = nearest(name, by_name, 0.85) or next(
        (base for base in by_name if stem and base.startswith(f"{stem}.")), ""
    )
    if near:
        return (
            f"the project has {by_name[near]}",
            f"If {by_name[near]} is meant, use that name. Case counts on Linux.",
        )
    if files.is_whole and not is_absolute(path):
        return "the project has no file of that name", f"Create {path}, or run the step that makes it first."
    return None
