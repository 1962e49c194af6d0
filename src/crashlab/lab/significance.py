"""How many runs it takes to believe a difference."""

import math

STEADY_LEVEL = 1e-3
"""The p-value to beat while no set-up has both crashed and passed."""
RACE_LEVEL = 1e-5
"""The p-value to beat in a race. Strict, as a study makes dozens of comparisons and looks at each often."""

_SCREENING_MISS = 0.02
_Z_95 = 1.96


def chance_of_clean_runs(crashes: int, trials: int, clean: int) -> float:
    """Fisher's exact test, one-sided, of `crashes` in `trials` against none in `clean` other runs."""
    return math.comb(trials, crashes) / math.comb(trials + clean, crashes)


def runs_to_screen(crashes: int, trials: int) -> int:
    """The clean runs after which a change deserves a closer look, given the control's rate."""
    if crashes in (0, trials):
        return 1
    return max(2, math.ceil(math.log(_SCREENING_MISS) / math.log(1 - crashes / trials)))


def rate_interval(crashes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a crash rate."""
    square = _Z_95**2
    centre = (crashes + square / 2) / (trials + square)
    spread = _Z_95 * math.sqrt(crashes * (trials - crashes) / trials + square / 4) / (trials + square)
    return max(0.0, centre - spread), min(1.0, centre + spread)
