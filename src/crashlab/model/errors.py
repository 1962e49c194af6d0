"""The one error that users are meant to see."""


class InputError(ValueError):
    """Input that crashlab cannot use. Commands print it and exit with status 2."""

    def __init__(self, reason: str, next_step: str) -> None:
        super().__init__(reason, next_step)
        self.reason = reason
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.reason} {self.next_step}"
