"""The control: does the script crash as it is, and how reliably?"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from .bench import Bench
from .sameness import signature
from .significance import rate_interval
from .trial import captured_crash

_STEADY_RUNS = 6
_RACE_RUNS = 30
# A crash that comes one time in three escapes 20 runs once in 3,000 studies, and 10 runs once in 60.
_QUICK_CLEAN_RUNS = 20
_SLOW_CLEAN_RUNS = 10
_SLOW_SECONDS = 20
# A confined run has to ask before it writes each file of bytecode.
_SLOWER_WHILE_COMPILING = 5


def run_control(bench: Bench, on_crash: Callable[[], None]) -> bool:
    """If there is a crash, set `bench.target` and call `on_crash`. Return whether it comes again."""
    control = bench.control
    # Alone: it compiles the libraries, and shows how the script does without its copies beside it.
    if control.program.recording:
        patient = replace(bench.runner, limit=bench.runner.limit * _SLOWER_WHILE_COMPILING)
        control.trials.append(bench.run(control, runner=patient))
    elif bench.runner.live:
        control.trials.append(bench.run(control))
    else:
        _run_for_real(bench)
    if control.program.recording:
        if not _aim_at_the_captured(bench):
            return False
        on_crash()
        bench.take_baseline()
        _repeat(bench)
    elif _wait_for_crash(bench):
        _aim(bench)
        on_crash()
        _repeat(bench)
    if control.stopped:
        # The runs that got through are no fair sample: they are those that ended before reaching out.
        repeats = control.varied("control", control.name, control.value)
        repeats.trials = control.stopped
        control.trials = [trial for trial in control.trials if not trial.stopped]
        bench.add(repeats)
        bench.say("Control: a later run tried to reach outside, and was stopped")
        return False
    if bench.target is None:
        return False
    bench.say(
        f"Control: the same crash in {bench.tally(control)['same-crash']} of {len(control.trials)} runs"
    )
    return not crashed_only_at_first(bench)


def _run_for_real(bench: Bench) -> None:
    """Record the first run, and go on from that recording if the script cannot do without the outside."""
    control = bench.control
    assert control.installation is not None
    first, recording = bench.runner.capture(control.installation, control.program)
    control.trials.append(first)
    if not (first.crashes and recording and recording.capsule.replies):
        return
    # One that starts its own stand-ins is better run whole: its races and its requests are then free to vary.
    bench.trial(control)
    if not control.stopped:
        return
    program = replace(control.program, recording=recording)
    replay = bench.runner.run(control.installation, program)
    crash = captured_crash(replay)
    if replay.stopped:
        control.trials[-1], bench.runner.stopped[:] = replay, replay.stopped
    elif crash and crash.exception.name in {
        raised.name for each in first.crashes for raised in each.exceptions
    }:
        bench.say("Recorded the first run, and replaying it from here on")
        control.program, control.trials = program, [replay]
        bench.runner.stopped.clear()
    else:
        control.notes.append("a replay of it did not crash in the same way")


def _aim_at_the_captured(bench: Bench) -> bool:
    """Another crash than the capsule's is not what the user asked about."""
    [trial] = bench.control.trials
    if crash := captured_crash(trial):
        bench.target, bench.survivable = signature(crash), trial.status == 0
        bench.control.notes.append("replayed")
    return crash is not None


def crashed_only_at_first(bench: Bench) -> bool:
    """Then the first run has most likely changed something outside, or used it up."""
    return _first_stands_alone(bench) and bench.judge(bench.control.trials[0]) == "same-crash"


def describe_rate(bench: Bench) -> str:
    """Whether the control's crash is steady or a race, with its rate."""
    tally = bench.tally(bench.control)
    crashes, trials = tally["same-crash"], tally.total()
    if any(setup.kind == "control" and setup is not bench.control for setup in bench.setups):
        return "could not be repeated"
    if crashes == trials:
        return "steady" if trials >= _STEADY_RUNS else ""
    if _first_stands_alone(bench):
        return "only in the first run" if crashed_only_at_first(bench) else "in every run but the first"
    low, high = rate_interval(crashes, trials)
    return f"intermittent, at a rate of {low:.0%} to {high:.0%} (95% confidence)"


def _first_stands_alone(bench: Bench) -> bool:
    crashed = [bench.judge(trial) == "same-crash" for trial in bench.control.trials]
    return len(crashed) >= _RACE_RUNS and crashed.count(crashed[0]) == 1


def _repeat(bench: Bench) -> None:
    control = bench.control
    # Alone too, so that an attempt to reach outside cannot be one on another copy's server.
    _fill_to(bench, 2)
    if control.stopped:
        return
    _fill_to(bench, _STEADY_RUNS)
    if (control.stopped or not bench.steady) and bench.jobs > 1:
        _rule_out_interference(bench)
    if not bench.steady and not control.stopped:
        _fill_to(bench, _RACE_RUNS)
        if not (crashed_only_at_first(bench) or control.program.recording):
            _aim(bench)


def _wait_for_crash(bench: Bench) -> bool:
    trials, started = bench.control.trials, time.monotonic()
    while not any(trial.crashes and trial.status is not None for trial in trials):
        enough = _QUICK_CLEAN_RUNS if time.monotonic() - started < _SLOW_SECONDS else _SLOW_CLEAN_RUNS
        if len(trials) >= enough or any(trial.status is None or trial.stopped for trial in trials):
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
    if _undisturbed(bench):
        return
    # The first crash came alone. It is kept, since a rare one might not come again.
    first = next(index for index, trial in enumerate(control.trials) if bench.judge(trial) == "same-crash")
    control.trials, parallel = control.trials[: first + 1], control.trials[first + 1 :]
    bench.limit_jobs(1)
    _fill_to(bench, _STEADY_RUNS)
    if _undisturbed(bench):
        bench.runner.stopped.clear()
        control.notes.append("copies of the script got in each other's way, so runs went one at a time")
    else:
        control.trials += parallel
        bench.limit_jobs(jobs)


def _undisturbed(bench: Bench) -> bool:
    return not bench.control.stopped and set(bench.tally(bench.control)) <= {"same-crash", "passes"}
