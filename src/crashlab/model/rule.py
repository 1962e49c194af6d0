"""The schema of rule.toml. docs/writing-rules.md explains it with examples."""

from typing import Literal, get_args

from msgspec import Struct, field

Severity = Literal["critical", "high", "medium", "low"]
Dimension = Literal[
    "context-and-async",
    "human-in-the-loop",
    "state-and-checkpoints",
    "control-flow",
    "model-and-tool-calls",
    "dependencies",
]
Frequency = Literal["common", "occasional", "rare"]
FREQUENCIES: tuple[Frequency, ...] = get_args(Frequency)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)


class Symptom(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An exception to look for. Named groups in `message` become placeholders."""

    type: str | None = None
    """Matches the whole class name, without its module."""
    message: str | None = None
    """Is searched for in the message."""
    raised_in: str | None = None
    """Is searched for in the innermost frame."""


class Condition(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One question to the evidence, whose answer is yes, no or unknown."""

    fact: str | None = None
    match: dict[str, str] = {}
    """With `fact`: details that must equal these texts, after their placeholders are filled."""
    python: str | None = None
    package: str | None = None
    version: str | None = None
    frame: str | None = None
    """Is searched for in each frame's `import/path.py:function`. The user's frames read `<user>`."""
    code: str | None = None
    """Is searched for in the source line of a frame; with `frame`, of that same frame."""
    crossed: Literal["thread", "bare-thread", "task", "process"] | None = None
    after: str | None = None
    """With `frame`, `code` or `crossed`: look only below the last frame that this matches."""
    exception: Symptom | None = None
    """Any exception of the crash, the one with the symptom included."""
    warning: str | None = None
    any: "tuple[Condition, ...]" = ()
    all: "tuple[Condition, ...]" = ()
    negated: bool = field(default=False, name="not")
    required: bool = False
    """For a symptom as common as a KeyError: the rule is not brought up at all unless this is seen."""
    says: str | None = None
    """The line of evidence when the answer is yes, in place of the default. Empty for none."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """One cause: how to recognise it, and what to do about it."""

    slug: str = ""
    """The name of the rule's folder."""
    title: str
    severity: Severity
    dimension: Dimension
    explanation: str
    fixes: tuple[str, ...]
    does_not_help: tuple[str, ...] = ()
    to_confirm: str | None = None
    references: tuple[str, ...] = ()
    guard: str | None = None
    requires: str | None = None
    """The crashlab releases that can evaluate this rule."""

    symptom: tuple[Symptom, ...] = ()
    """The rule is considered when any of these was raised."""
    when: tuple[Condition, ...] = ()
    """All must hold for `likely`. One that fails rules the cause out."""
    hint: tuple[Condition, ...] = ()
    """Each that holds ranks the cause higher among equally certain ones."""
    proof: tuple[Condition, ...] = ()
    """Any that holds makes the cause `proven`. If all fail, it is ruled out."""
    check: tuple[Condition, ...] = ()
    """For `crashlab check`: a finding for each instance of the first, unless a later one fails."""

    refines: tuple[str, ...] = ()
    """General rules of which this is a special case."""
    rules_out: tuple[str, ...] = ()
    """Look-alikes that no longer matter once every condition of this rule is seen."""
    advises: tuple[str, ...] = ()
    """Engines' stories that say the same, such as `origin.model`. Beside one, the rule only adds advice."""
    lookalikes: tuple[str, ...] = ()
    """Rules whose captured crashes must never get this one as `likely`."""
    frequency: Frequency = "occasional"
    """How often the symptom has this cause; breaks ties between possible causes."""
    conclusive: bool = True
    """False when other causes fit the same conditions: without a proof it stays `possible`."""
    catch_all: bool = False
    """Describes a whole class of errors: it gives way to every other rule, and is no rule's look-alike."""
