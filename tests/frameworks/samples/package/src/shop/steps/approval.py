from ..human import Human
from ..names import Key


class Steps:
    def __init__(self, human=None):
        self.human = human or Human()

    def approve(self, state):
        try:
            return {Key.VERDICT.value: self.human.ask()}  # finds: parallel-writes
        except Exception:  # finds: interrupt-swallowed
            return {}


class AuditedSteps(Steps):
    def __init__(self):
        super().__init__()

    @staticmethod
    def audit(state):
        return {Key.VERDICT: "audited"}
