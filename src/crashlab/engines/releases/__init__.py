"""Which release is this, and what changed around it? Reads the packages' own published files."""

from crashlab.model import Case, Examination, Need

from ..engine import Engine, Means, Stage
from .questions import may_be_library_bug, question_in

__all__ = ["ENGINE"]


def _examine(case: Case, means: Means) -> Examination:
    if means.releases:
        from .examining import examine_releases

        return examine_releases(case, means.releases, means.source)
    if case.crash and not means.study:
        question = question_in(case.crash)
        if may_be_library_bug(case.crash) or (question and question.may_concern_package(case)):
            return Examination(needs=(Need("releases"),))
    return Examination()


ENGINE = Engine(Stage.DERIVE, _examine)
