import pytest

from crashlab.storage.text import decode, read_text, source_text

WESTERN = [
    "3.12\n",
    "a==1\n",
    "# café\nx==1\n",
    "KeyError: 'é'",
    "# “quoted” – dash…\nx=1\n",
    '{"a":{"b":[1,2]}}',
    "    ^^^^^^^~~~~~~~~^^^^^^\n",
    "\x1b[31mError\x1b[0m: \x1b[1mx\x1b[0m\n",
    "langgraph==1.0\r\n" * 2000 + "# Zoë\r\n",
]
OTHER = [
    "ValueError: 找不到文件\n",
    "ValueError: 🚀🚀 ✅\n",
    "╭───────╮\n│ ❱ 1 raise Closed │\n╰───────╯\n",
    "OSError: файл не найден (app.py)\n",
    "# coding: latin-1\nx = '→'\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_ordinary_text_is_read_exactly(encoding):
    for text in WESTERN if encoding == "cp1252" else [*WESTERN, *OTHER, "", "x", "错误", "£5 × 2° ±"]:
        # An even number of bytes could be UTF-16.
        for padded in (text, text + " "):
            assert decode(padded.encode(encoding)) == padded


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_mark(encoding):
    for text in [text for text in (*WESTERN, *OTHER[:3]) if "\x1b" not in text]:
        assert decode(text.encode(encoding)) == text


def test_a_bad_byte_spoils_no_ascii():
    text = decode("# Zoë\n".encode() + b"# \x81\nlanggraph==1.0\n")
    assert text.split("\n")[2] == "langgraph==1.0"


def test_line_ends_of_a_file(tmp_path):
    (tmp_path / "pins.txt").write_bytes("a\r\nb\rc\n".encode("utf-16"))
    assert read_text(tmp_path / "pins.txt") == "a\nb\nc\n"


@pytest.mark.parametrize("encoding", ["koi8-r", "shift_jis", "utf-8"])
def test_source_follows_its_cookie(encoding):
    source = f"# coding: {encoding}\nname = 'файл'\n"
    assert source_text(source.encode(encoding)) == source
