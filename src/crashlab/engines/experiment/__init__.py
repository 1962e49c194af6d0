"""Does changing one thing flip the outcome? Reads the results of the lab's study."""

from crashlab.model import Case, Examination

from ..engine import Engine, Means, Stage


def _examine(case: Case, means: Means) -> Examination:
    if means.study is None:
        return Examination()
    from .conclusions import conclude

    return conclude(case, means.study)


ENGINE = Engine(Stage.TEST, _examine)
