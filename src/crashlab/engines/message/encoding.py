"""A file that is read, or text that is written, in an encoding that does not fit it."""

import codecs
import re

from crashlab.model import Hypothesis

from .error import Error
from .files import Line, is_dotenv, is_sample

_SIGNATURES = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
    ((codecs.BOM_UTF8,), "UTF-8 with a byte order mark"),
    ((b"%PDF",), "a PDF"),
    ((b"PK\3\4",), "a ZIP or Office file"),
    ((b"\x1f\x8b",), "a gzip archive"),
    ((b"\x89PNG", b"\xff\xd8\xff"), "an image"),
    ((b"\0\0\0\1Bud1", b"\0\5\x16\7"), "a macOS metadata file"),
)
_CODE_PAGES = r"charmap|gbk|cp\d+|ascii|big5|shift_jis|euc_kr"
_MOST_CANDIDATES = 300


def form_of(data: bytes) -> str:
    """What a file is, where its first bytes say so."""
    if form := next((form for starts, form in _SIGNATURES if data.startswith(starts)), ""):
        return form
    return "UTF-16" if re.match(rb"(?:[^\0]\0){2}|(?:\0[^\0]){2}", data) else ""


def read(error: Error) -> Hypothesis | None:
    if error.name == "UnicodeEncodeError":
        return _unwritable(error)
    if error.name != "UnicodeDecodeError":
        return None
    found = error.says(
        rf"'(utf-[\w-]+|{_CODE_PAGES})' codec can't decode byte 0x(\w\w) in position (\d{{1,12}})"
    )
    if not found:
        return None
    codec, byte, position = found[1], int(found[2], 16), int(found[3])
    name, data = _undecodable(error, codec, byte, position)
    # Text files are decoded piece by piece, through these. A `bytes.decode()` of a reply is not.
    is_file = error.passes(r"^(codecs|encodings/|pathlib|dotenv/|tomllib/)") or (
        error.site is not None
        and bool(re.search(r"\.read(_text|lines)?\(\)|\bopen\(|\bload\(", error.site.line.text))
    )
    # Hardly any code asks for these itself, so they are the default of a file that is read.
    is_read = all(".read(" in frame.code for frame in error.stack.frames[-1:])
    is_file = is_file or (is_read and codec in ("charmap", "gbk", "cp932", "cp949", "cp950"))
    if error.passes("^(subprocess|http|socket)") or (
        not name and (not is_file or ".decode(" in (error.site.line.text if error.site else ""))
    ):
        return None
    file = name or _named_in_line(error)
    if re.fullmatch(_CODE_PAGES, codec) and form_of(data) in ("", "UTF-8 with a byte order mark"):
        return _default_encoding(error, file, codec)
    form = form_of(data) or ("UTF-16" if position == 0 and byte >= 0xFE and not name else "")
    if form.startswith("a"):
        return error.answer(
            "encoding",
            f"{file} is {form}, and {error.caller} reads it as text",
            "Its bytes are not text in any encoding.",
            f"Skip such files at {error.caller}, or open them in binary mode with a reader for their format.",
        )
    line = Line(name, 0 if form else data[: _first_bad(data, codec) or 0].count(b"\n") + 1) if name else None
    return error.answer(
        "encoding",
        f"{file} is saved as {form}, not as {codec.upper()}"
        if form
        else f"{line or file} is not saved as {codec.upper()}",
        f"{error.caller} reads it as {codec.upper()}, in which its byte 0x{byte:02x} has no meaning. "
        + (
            "`>` in Windows PowerShell writes UTF-16."
            if form
            else "Older editors and Excel save in the system's code page."
        ),
        f"Save {file} as UTF-8, or name its real encoding where it is opened.",
        at=line,
        doubt=""
        if name or form or not error.may_come_from_outside
        else "See which file it is, and what chose it.",
    )


def _named_in_line(error: Error) -> str:
    if error.passes("^dotenv/"):
        return "the .env file"
    names = (each.text for each in error.given if re.fullmatch(r"[\w./\\-]+\.[a-z]{2,5}", each.text))
    return next(names, f"the file that {error.caller} reads")


def _undecodable(error: Error, codec: str, byte: int, position: int) -> tuple[str, bytes]:
    """The file that fails on that very byte. Its position counts from the piece that was read."""
    if not error.files:
        return "", b""
    named = error.loaded
    if error.passes("^dotenv/"):
        named = [name for name in error.files.names if is_dotenv(name) and not is_sample(name)]
    folders = {part for each in error.given for part in re.split(r"[\\/]", each.text) if part}
    nearby = [name for name in error.files.names if folders & set(name.split("/")[:-1])]
    for name in [*named, *nearby, *error.files.names][:_MOST_CANDIDATES]:
        data = error.files.data(name) or b""
        bad = _first_bad(data, "cp1252" if codec == "charmap" else codec)
        if bad is None or data[bad] != byte:
            continue
        # Every image starts alike, so a file that nothing points to must fail further in.
        if name in named or (bad == position and (name in nearby or bad > 16)):
            return name, data
    return "", b""


def _first_bad(data: bytes, codec: str) -> int | None:
    try:
        data.decode(codec)
    except UnicodeDecodeError as error:
        return error.start
    except (LookupError, UnicodeError):
        pass
    return None


def _default_encoding(error: Error, file: str, codec: str) -> Hypothesis:
    is_users = not error.package or bool(error.inputs and error.inputs.called & {"open", "read_text"})
    opener = error.caller if is_users else error.package
    return error.answer(
        "encoding",
        f"{file} is decoded with the system's code page ({codec}), not as UTF-8",
        "Without `encoding=`, Python reads text in the locale's encoding. "
        f"{opener} met a character outside it.",
        f'Pass encoding="utf-8" where {file} is opened.' if is_users else "",
        "Set PYTHONUTF8=1 where the app starts, which makes UTF-8 the default for libraries too.",
    )


def _unwritable(error: Error) -> Hypothesis | None:
    found = error.says(rf"'({_CODE_PAGES})' codec can't encode")
    code = [frame.code for frame in error.raised.frames[-2:]]
    if not found or not any(
        re.search(r"\b(print|write|write_text|writerows?|dump|echo)\(", each) for each in code
    ):
        return None
    return error.answer(
        "encoding",
        f"{error.caller} writes text in the system's code page ({found[1]}), "
        "which lacks one of its characters",
        "Files opened without `encoding=`, and redirected output, use the locale's encoding and not UTF-8.",
        'Set PYTHONUTF8=1 where the app starts, or pass encoding="utf-8" where the file is opened.',
    )
