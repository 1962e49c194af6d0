"""A verified fix as a draft pull request. What a run was told or asked stays out, unless the user says so."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from crashlab.lab.edits import Edit
from crashlab.model import InputError, cleaned
from crashlab.readers.capsules import Capsule
from crashlab.readers.github.pull_requests import Proposer
from crashlab.report.pull_request import render_pull_request

from .fixing import Mended
from .issues import REPOSITORY_NAME

_WORDS_IN_A_QUOTATION = 6
_BY_HAND = "The patch is written: read it, and open the pull request yourself."


def proposer_for(name: str, *, with_recording: bool) -> Callable[[Mended], str]:
    """Tries the repository at once, before minutes go into a fix. The result says what came of proposing."""
    if not re.fullmatch(REPOSITORY_NAME, name, re.ASCII):
        raise InputError(f"{name} is not a repository.", "Give --pr as OWNER/REPO.")
    with closing(Proposer.from_environment()) as github:
        if not github.has_token:
            raise InputError("--pr needs GITHUB_TOKEN.", "Set one that can write contents and pull requests.")
        found = github.repository(name)
    assert found is not None
    repository, base = found[0].full_name, found[0].default_branch

    def propose(mended: Mended) -> str:
        assert mended.diagnosis.crash is not None
        prefix = f"crashlab/fix-{mended.diagnosis.crash.fingerprint[-8:]}-"
        edits = [*mended.edits, *mended.regression_test] if with_recording else mended.edits
        _refuse_leaks(mended, with_recording)
        title, text = render_pull_request(
            mended.diagnosis, mended.ruling.outcome, bool(mended.plan.test), with_recording=with_recording
        )
        with closing(Proposer.from_environment()) as github:
            if address := github.open_pull_request(repository, prefix):
                return f"A pull request for this crash is already open, and was left as it is: {address}"
            tip, entries = github.tip(repository, base)
            files = {}
            for edit in edits:
                path = _folder_in_repository(mended.plan.project) + edit.path
                entry = entries.get(path)
                is_same = entry is None if edit.before is None else entry and entry.holds(edit.before)
                if not is_same:
                    raise InputError(
                        f"{path} on {base} in {repository} is not the file that was mended.", _BY_HAND
                    )
                files[path] = (entry.mode if entry else "100644", edit.after)
            commit = github.commit(repository, tip, files, title)
            address = github.propose(repository, base, prefix + commit[:7], commit, title, text)
        return f"Opened the draft pull request {address}"

    return propose


def _folder_in_repository(project: Path) -> str:
    """Empty, or a path with a slash at its end."""
    project = project.resolve()
    top = next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), project)
    return "".join(f"{part}/" for part in project.relative_to(top).parts)


def _refuse_leaks(mended: Mended, with_recording: bool) -> None:
    """An agent has read the recording and the user's variables, and may have copied from either."""
    private = set() if with_recording else set(_phrases(_recorded_text(mended.capsule)))
    for path, content in mended.program.files.items():
        if private and path.endswith(".py"):
            private -= set(_phrases(content.decode(errors="replace")))
    for edit in mended.edits:
        added = _added(edit)
        if cleaned(added) != added:
            raise InputError(f"The change to {edit.path} seems to hold a secret.", _BY_HAND)
        if private.intersection(_phrases(added)):
            raise InputError(
                f"The change to {edit.path} quotes the recording.", f"{_BY_HAND} Or add --with-recording."
            )


def _added(edit: Edit) -> str:
    before, after = (
        (text or b"").decode(errors="replace").splitlines() for text in (edit.before, edit.after)
    )
    old = set(before)
    return "\n".join(line for line in after if line not in old)


def _recorded_text(capsule: Capsule) -> str:
    exchanges = [(reply.request, reply.text) for reply in capsule.replies]
    memories = [memory.value for memory in capsule.memories]
    return json.dumps([exchanges, memories, capsule.stdin.text, capsule.start.given], ensure_ascii=False)


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text))
    return zip(*(words[start:] for start in range(_WORDS_IN_A_QUOTATION)), strict=False)
