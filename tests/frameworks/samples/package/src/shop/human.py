try:
    from langgraph.types import interrupt
except ImportError:
    interrupt = None


class Human:
    def ask(self):
        return interrupt("Approve?")
