"""What can still be said of a crash whose cause no engine found, and of what was not looked at."""

from collections.abc import Iterator

from msgspec.structs import replace

from crashlab.model import Case, Evidence, Examination, Hypothesis, Need, Stack, counted
from crashlab.model.stack import describe

UNKNOWN = Hypothesis(
    engine="", story="", standing="open", title="The cause is not known yet", explanation="", severity="high"
)


def where_to_start(stack: Stack, examination: Examination) -> Hypothesis:
    user, last = stack.user_frame, stack.frames[-1] if stack.frames else None
    evidence = [stack.raised_at]
    start = None
    if last is None:
        where, need = "The text shows no frames.", Need("traceback")
    elif user is None:
        where, need = "None of the frames is in your own code.", Need("experiment")
    elif user is last:
        where, need = "It was raised in your own code.", Need("recording")
        start = f"Start at {describe(user)}: check the values that reach that line."
    else:
        library = last.owner.package or "the standard library"
        where, need = f"It was raised inside {library}, called from your code.", Need("experiment")
        start = f"Start at {describe(user)}: check what that line passes on."
        evidence.append(Evidence("traceback", f"Your last frame is {describe(user)}"))
    explanation = f"The evidence so far does not explain this crash. {where}"
    if tried := sum(
        row.kind != "control" and row.outcome != "inconclusive" for row in examination.experiments
    ):
        explanation += f" Of {counted(tried, 'change')} tried, none was shown to stop it."
    return replace(
        UNKNOWN,
        explanation=explanation,
        location=stack.location,
        evidence=tuple(evidence),
        to_confirm=start,
        needs=(need,),
    )


def gaps(case: Case, stack: Stack, examination: Examination) -> Iterator[str]:
    if case.crash is not None and case.crash.kind != "crash":
        return
    if not stack.frames:
        yield "The stack: the text shows no frames"
    elif not stack.complete:
        yield "Frames that the text leaves out"
    if case.environment.python is None:
        yield "The Python version: not known"
    packages = dict.fromkeys(frame.owner.package for frame in stack.frames)
    known = {*case.environment.packages, *dict(examination.inferred_packages)}
    if unknown := [name for name in packages if name and name not in known]:
        yield f"The versions of {', '.join(unknown)}: not known"
    if not case.has("source"):
        yield f"The source: none that matches this crash was given ({case.source_option})"
