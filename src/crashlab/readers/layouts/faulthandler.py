"""The dump that faulthandler writes when the interpreter itself dies: every thread, innermost call first."""

import re

from .. import syntax

_FATAL = re.compile(r"(?:Fatal Python error|Windows fatal exception): (.+)|^(Timeout) \(\d+:[\d:.]+\)!$")
_THREAD = re.compile(r"(Current thread|Thread|Stack)\b.{0,100}\(most recent call first\):")
_FILLER = ("Python runtime state", "Garbage-collecting", "Binary file", "Extension modules", "<")


def may_be_in(text: str) -> bool:
    return "most recent call first" in text or "Fatal Python error" in text or "Windows fatal" in text


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    position = 0
    while position < len(lines):
        text = lines[position].strip()
        fatal = _FATAL.search(text)
        # In a sentence the words are only a quotation; pytest's progress dots may come before the real ones.
        if fatal and " " in text[: fatal.start()].strip() and not _dump_follows(lines, position):
            result.append(f"{text[: fatal.start()]}FatalError: {fatal[1]}")
            position += 1
        elif fatal or (_THREAD.fullmatch(text) and text.startswith("Current thread 0x")):
            threads, position = _threads(lines, position + bool(fatal))
            message = (fatal[1] or fatal[2]) if fatal else ""
            stack = _stack_at_fault(threads, timed_out=message == "Timeout")
            result += [syntax.HEADER] * bool(stack) + stack[::-1] + [f"FatalError: {message}", syntax.END]
        else:
            result.append(lines[position])
            position += 1
    return result


def _dump_follows(lines: list[str], position: int) -> bool:
    return any(_THREAD.search(line) for line in lines[position + 1 : position + 5])


def _threads(lines: list[str], start: int) -> tuple[list[tuple[str, list[str]]], int]:
    threads: list[tuple[str, list[str]]] = []
    for position in range(start, len(lines)):
        text = lines[position].strip()
        if found := _THREAD.fullmatch(text):
            threads.append((found[1], []))
        elif threads and (syntax.frame_of(text) or text == syntax.GAP):
            threads[-1][1].append(f"  {text}")
        elif text and not text.startswith(_FILLER):
            return threads, position
    return threads, len(lines)


def _stack_at_fault(threads: list[tuple[str, list[str]]], timed_out: bool) -> list[str]:
    for title, stack in threads:
        if title != "Thread":
            return stack
    # No thread is current when a watchdog fires; the main one comes last. Otherwise a native thread died.
    return threads[-1][1] if threads and timed_out else []
