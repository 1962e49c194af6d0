"""The control: does the script crash as it is, and how reliably?"""

import time
from collections import Counter

from .bench import Bench
from .significance import rate_interval
from .trial import signature

_STEADY_RUNS = 6
_RACE_RUNS = 30
# A crash that comes one time in three escapes 20 runs once in 3,000 studies, and 10 runs once in 60.
_QUICK_CLEAN_RUNS = 20
_SLOW_CLEAN_RUNS = 10
_SLOW_SECONDS = 20


def run_control(bench: Bench) -> None:
    """Set `bench.target` to the crash, or leave it None if the script passes or hangs."""
    control = bench.control
    # Alone: it compiles the libraries, and shows how the script does without its copies beside it.
    bench.trial(control)
    if not _wait_for_crash(bench):
        return
    _aim(bench)
    _fill_to(bench, _STEADY_RUNS)
    if not bench.steady and bench.jobs > 1:
        _rule_out_interference(bench)
    if not bench.steady:
        _fill_to(bench, _RACE_RUNS)
        _aim(bench)
    crashes, trials = bench.tally(control)["same-crash"], len(control.trials)
    bench.say(f"Control: the same crash in {crashes} of {trials} runs")


def describe_rate(bench: Bench) -> str:
    """Whether the control's crash is steady or a race, with its rate."""
    crashes, trials = bench.tally(bench.control)["same-crash"], len(bench.control.trials)
    if crashes == trials:
        return "steady" if trials >= _STEADY_RUNS else ""
    low, high = rate_interval(crashes, trials)
    return f"intermittent, at a rate of {low:.0%} to {high:.0%} (95% confidence)"


def _wait_for_crash(bench: Bench) -> bool:
    trials, started = bench.control.trials, time.monotonic()
    while not any(trial.crashes and trial.status is not None for trial in trials):
        enough = _QUICK_CLEAN_RUNS if time.monotonic() - started < _SLOW_SECONDS else _SLOW_CLEAN_RUNS
        if not trials or len(trials) >= enough or any(trial.status is None for trial in trials):
            return False
        # One at a time: copies that fight over a port would crash, and that is not the user's crash.
        bench.trial(bench.control)
    return True


def _aim(bench: Bench) -> None:
    ended = [trial for trial in bench.control.trials if trial.crashes and trial.status is not None]
    bench.survivable = not any(trial.status for trial in ended)
    ended = [trial for trial in ended if trial.status] or ended
    [(bench.target, _)] = Counter(signature(trial.crashes[-1]) for trial in ended).most_common(1)


def _fill_to(bench: Bench, runs: int) -> None:
    bench.each(bench.trial, [bench.control] * (runs - len(bench.control.trials)))


def _rule_out_interference(bench: Bench) -> None:
    """Copies that share a port or a file fail in new ways. If those go away one at a time, stay serial."""
    control, jobs = bench.control, bench.jobs
    if set(bench.tally(control)) <= {"same-crash", "passes"}:
        return
    # The first crash came alone. It is kept, since a rare one might not come again.
    first = next(index for index, trial in enumerate(control.trials) if bench.judge(trial) == "same-crash")
    control.trials, parallel = control.trials[: first + 1], control.trials[first + 1 :]
    bench.limit_jobs(1)
    _fill_to(bench, _STEADY_RUNS)
    if set(bench.tally(control)) in ({"same-crash"}, {"same-crash", "passes"}):
        control.notes.append("copies of the script got in each other's way, so runs went one at a time")
    else:
        control.trials += parallel
        bench.limit_jobs(jobs)
