"""Diagnoses -> text, JSON, Markdown or HTML."""

from .escaping import markdown_code, markdown_text, printable
from .formats import FORMATS, render
from .html import html_fragment, stylesheet
from .json import to_document
from .rules import render_rule, render_rule_list

__all__ = [
    "FORMATS",
    "html_fragment",
    "markdown_code",
    "markdown_text",
    "printable",
    "render",
    "render_rule",
    "render_rule_list",
    "stylesheet",
    "to_document",
]
