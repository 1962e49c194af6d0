"""Runs each scenario of a program in a fork, so that the libraries are imported only once."""

import asyncio
import inspect
import multiprocessing
import sys

_scenarios = []


def scenario(function):
    _scenarios.append(function)
    return function


def _play(function):
    try:
        if inspect.iscoroutinefunction(function):
            asyncio.run(function())
        else:
            function()
    except Exception as error:
        error.__notes__ = [*getattr(error, "__notes__", ()), function.__name__]
        raise


def play_all(names=()):
    statuses = []
    for function in _scenarios:
        if names and function.__name__ not in names:
            continue
        child = multiprocessing.get_context("fork").Process(target=_play, args=(function,))
        child.start()
        child.join()
        statuses.append(child.exitcode)
    sys.exit(any(statuses))
