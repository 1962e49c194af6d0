"""Choosing a renderer."""

from collections.abc import Sequence

from crashlab.model import Diagnosis, InputError

from .html import render_html
from .json import render_json
from .markdown import render_markdown
from .prompt import render_prompt
from .text import render_text

FORMATS = ("text", "json", "markdown", "html", "prompt")


def render(diagnoses: Sequence[Diagnosis], format: str, *, colour: bool = False, width: int = 100) -> str:
    """A whole report, without secrets. `colour` and `width` apply to text."""
    match format:
        case "text":
            return render_text(diagnoses, colour, width)
        case "json":
            return render_json(diagnoses)
        case "markdown":
            return render_markdown(diagnoses)
        case "html":
            return render_html(diagnoses)
        case "prompt":
            return render_prompt(diagnoses)
    raise InputError(f"There is no report format {format!r}.", f"Choose from {', '.join(FORMATS)}.")
