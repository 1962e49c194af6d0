"""One tool call: an order on standard input, then lines of progress and one answer on standard output."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from crashlab.model import InputError, cleaned
from crashlab.report import printable

from .tools import Tools


def main() -> None:
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    # What a program inherits must not be the server's pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    order = json.loads(orders.readline())
    # A copy that no buffer holds, so that the thread cannot block the interpreter's exit.
    threading.Thread(target=_stop_at_the_end_of, args=[os.dup(orders.fileno())], daemon=True).start()

    def send(**message: Any) -> None:
        answers.write(json.dumps(message) + "\n")

    os.chdir(order["root"])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tools = Tools(Path(order["root"]), order["python"], lambda text: send(progress=printable(cleaned(text))))
    try:
        answer = getattr(tools, order["tool"])(**order["arguments"])._asdict()
    except InputError as error:
        answer = {"text": printable(cleaned(str(error)))}
    except KeyboardInterrupt:
        sys.exit(1)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(**answer)


def _stop_at_the_end_of(pipe: int) -> None:
    """The server closes it to cancel the call. It also closes if the server is killed."""
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
