"""The fixes that need no judgement: a moved import, or another release."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from crashlab.code.moved_imports import with_import_moved
from crashlab.lab.edits import Edit
from crashlab.lab.program import Program
from crashlab.model import Diagnosis, Fix, canonical_name, listed
from crashlab.packages.recipe import header_recipe, project_recipe
from crashlab.packages.rewriting import with_requirement, with_specifiers
from crashlab.packages.script_header import script_metadata
from crashlab.packages.uv import NotInstallable
from crashlab.storage.text import encoding_of, source_text

from .verifying import Say, Verifier

_MOST_TRIED = 4
# A package that none of them declares is added to the first that has a place for it.
_DECLARATIONS = ("pyproject.toml", "requirements.txt", "*requirements*.txt", "*requirements*.in")


def mechanical_fixes(verifier: Verifier, diagnosis: Diagnosis, say: Say) -> Iterator[tuple[str, list[Edit]]]:
    """What each does, and its edits, in the report's order."""
    fixes = [fix for finding in diagnosis.findings for fix in finding.fixes if fix.moved or fix.requirements]
    for fix in list(dict.fromkeys(fixes))[:_MOST_TRIED]:
        summary = _summary(fix)
        try:
            edits = _imports(verifier.program, *fix.moved) if fix.moved else _pins(verifier, fix.requirements)
        except NotInstallable as error:
            say(f"{summary}: it does not install: {error.gist}")
            continue
        if edits := [edit for edit in edits if edit.before != edit.after]:
            yield summary, edits
        else:
            say(f"{summary}: the project has no line where crashlab can make that change")


def _summary(fix: Fix) -> str:
    return f"Import {fix.moved[1]} from its new place" if fix.moved else f"Require {listed(fix.requirements)}"


def _imports(program: Program, old: str, new: str) -> list[Edit]:
    name = old.rpartition(".")[2].encode()
    edits = [
        Edit(path.removeprefix("app/"), content, with_import_moved(content, old, new))
        for path, content in program.files.items()
        if path.endswith(".py") and name in content
    ]
    return [edit for edit in edits if not edit.is_test]


def _pins(verifier: Verifier, wanted: Sequence[str]) -> list[Edit]:
    program = verifier.program
    if script_metadata(source_text(program.files[program.script])) is not None:
        paths = [program.script]
    else:
        paths = [path for name in _DECLARATIONS for path in program.files if fnmatch(path, f"app/{name}")]
    encodings = {path: encoding_of(program.files[path]) for path in paths}
    texts = {path: program.files[path].decode(encodings[path], "surrogateescape") for path in paths}
    specifiers = _specifiers(verifier, {canonical_name(each.name): each for each in map(Requirement, wanted)})
    declared = set()
    for path, text in texts.items():
        texts[path], names = with_specifiers(text, specifiers, is_list=_is_list(path))
        declared |= names
    for name in sorted(specifiers.keys() - declared):
        for path, text in texts.items():
            texts[path] = with_requirement(text, name + specifiers[name], is_list=_is_list(path))
            if texts[path] != text:
                break
    return [
        Edit(path.removeprefix("app/"), program.files[path], text.encode(encodings[path], "surrogateescape"))
        for path, text in texts.items()
    ]


def _is_list(path: str) -> bool:
    return path.endswith((".txt", ".in"))


def _specifiers(verifier: Verifier, wanted: Mapping[str, Requirement]) -> dict[str, str]:
    """What is pinned stays pinned, at the nearest release. Other pins move only if they stand in its way."""
    control, installer = verifier.captured
    project, program = verifier.source.project, verifier.program
    script = project / program.script.removeprefix("app/")
    recipe = header_recipe(source_text(program.files[program.script]), script) or project_recipe(project)
    requirements, pinned = list(wanted.values()), {}
    for requirement in map(Requirement, recipe.requirements):
        name = canonical_name(requirement.name)
        exact = [each.version for each in requirement.specifier if each.operator == "=="]
        if exact and "*" not in exact[0]:
            pinned[name] = exact[0]
        if name in pinned or name in wanted:
            requirement.specifier = SpecifierSet()
        requirements.append(requirement)
    lowest = {
        name: each.version
        for name, requirement in wanted.items()
        for each in requirement.specifier
        if each.operator == ">="
    }
    pins = installer.resolve(
        control.python,
        map(str, requirements),
        overrides=recipe.overrides,
        constraints=recipe.constraints,
        preferred={**control.pins, **pinned, **lowest},
    )
    moved = {name: f"=={pins[name]}" for name, old in pinned.items() if pins.get(name, old) != old}
    return {name: str(requirement.specifier) for name, requirement in wanted.items()} | moved
