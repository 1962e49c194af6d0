"""Uses the clock and chance as apps do, and fails with what it drew."""

import copy
import datetime
import pickle
import random
import time
import uuid


class Timed:
    clock = time.time


class Moment(datetime.datetime):
    pass


def seeded(generator):
    generator.seed(1)
    return generator.choice("abcdef"), generator.gauss(0, 1), generator.gauss(0, 1), generator.randbytes(3)


for function in (time.time, random.choice, uuid.uuid4):
    assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
assert type(datetime.datetime.now()) is datetime.datetime
assert type(Moment.today()) is Moment
unseeded = random.randrange(10**30)
assert seeded(random) == seeded(random.Random())
raise ValueError(Timed().clock(), str(Moment.now(tz=datetime.timezone.utc)), unseeded, uuid.uuid4().hex)
