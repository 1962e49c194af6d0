"""Diagnoses -> text, JSON, Markdown, HTML or a brief for a coding agent."""

from .escaping import markdown_code, markdown_text, printable
from .formats import FORMATS, render
from .html import html_fragment, script_policy, stylesheet
from .json import to_document
from .prompt import data_section, render_prompt
from .rules import render_rule, render_rule_list

__all__ = [
    "FORMATS",
    "data_section",
    "html_fragment",
    "markdown_code",
    "markdown_text",
    "printable",
    "render",
    "render_prompt",
    "render_rule",
    "render_rule_list",
    "script_policy",
    "stylesheet",
    "to_document",
]
