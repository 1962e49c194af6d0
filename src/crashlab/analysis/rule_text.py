"""A rule's text, with this crash's names in it."""

from collections.abc import Iterable, Mapping

from crashlab.model import Certainty, Environment, Evidence, Finding, Fix, Location, Rule, fill


def environment_values(environment: Environment) -> dict[str, str]:
    """The placeholders that versions fill."""
    values = {f"release:{package}": environment.release(package) for package in environment.packages}
    if environment.python:
        values["python"] = ".".join(environment.python.value.split(".")[:2])
    return values


def finding_for(
    rule: Rule,
    certainty: Certainty,
    values: Mapping[str, str] | None = None,
    evidence: Iterable[Evidence] = (),
    location: Location | None = None,
) -> Finding:
    """State a rule as a finding. Without a location it points where its evidence first does."""
    values = values or {}
    evidence = tuple(dict.fromkeys(evidence))
    return Finding(
        rule=rule.slug,
        title=fill(rule.title, values),
        explanation=fill(" ".join(rule.explanation.split()), values),
        severity=rule.severity,
        certainty=certainty,
        dimension=rule.dimension,
        location=location or next((item.location for item in evidence if item.location), None),
        evidence=evidence,
        fixes=tuple(Fix(fill(fix, values)) for fix in rule.fixes),
        does_not_help=tuple(fill(advice, values) for advice in rule.does_not_help),
        to_confirm=fill(rule.to_confirm, values) if rule.to_confirm and certainty == "possible" else None,
        references=rule.references,
        guard=rule.guard,
    )
