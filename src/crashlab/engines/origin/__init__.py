"""Which value was wrong, and where was it born?

`culprit` picks the operand from the traceback. With a project, the source gives its `Birthplace`s. What a
recording shows comes last, in `_examine`: it gets the `Failure` and the `Traced`, and may drop the
birthplaces that it contradicts, or add a hypothesis that is `shown`.
"""

from crashlab.model import Case, Examination

from ..engine import Engine, Means, Stage
from .birthplace import Traced
from .culprit import culprits_in_line, failure_of
from .wording import hypotheses

__all__ = ["ENGINE"]


def _examine(case: Case, means: Means) -> Examination:
    failure = failure_of(case.crash) if case.crash else None
    if failure is None:
        return Examination()
    traced = Traced(tuple(culprits_in_line(failure)))
    if case.crash and case.crash.shapes:
        from .recorded import recorded_hypotheses

        return Examination(hypotheses=recorded_hypotheses(case, failure, traced))
    return Examination(hypotheses=hypotheses(traced))


ENGINE = Engine(Stage.DERIVE, _examine)
