"""GNA's tables in plain NumPy: the rule, the functions, and an exhaustive search."""

from functools import cache

import numpy as np

INT32 = np.iinfo(np.int32)
SEGMENT = np.dtype([("x_base", "<i4"), ("y_base", "<i2"), ("slope", "<i2")])

# A table, and what GNA's own kernels give for it. The last two inputs saturate.
GNA_SEGMENTS = np.array(
    [
        (-4095, -100, 1000),
        (0, 0, 384),
        (1002, 1500, -30000),
        (1048579, -7, 32767),
        (2**30, 32000, 256),
    ],
    SEGMENT,
).tobytes()
GNA_INPUTS = [-(2**31), -4030, -1, 3, 999, 1000, 1001, 2**20 - 1, 2**30 - 1]
GNA_INPUTS += [2**30 + 767, 2**30 + 768, 2**31 - 1]
GNA_OUTPUTS = [-100, -99, -38, 4, 1498, 1500, 1499, -374, 8176, 32767, 32767, 32767]

FUNCTIONS = {
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "identity": lambda x: x,
    "clip": lambda x: np.clip(x, -50, 50),
    "exp": lambda x: np.exp(np.minimum(x, 700)),
    "log": np.log,
    "softplus": lambda x: np.logaddexp(0, x),
}


def unclamped(table_bytes, x):
    segments, x = np.frombuffer(table_bytes, SEGMENT), np.asarray(x, np.int64)
    starts = segments["x_base"].astype(np.int64) & ~3
    index = np.maximum(np.searchsorted(starts, x, "right") - 1, 0)
    rise = np.maximum(x - starts[index], 0) * segments["slope"][index]
    return segments["y_base"][index] + (rise >> 8 * (segments["x_base"][index] % 4 + 1))


def evaluate(table_bytes, x):
    return np.clip(unclamped(table_bytes, x), -32768, 32767)


def curve(function, x, scale_in, scale_out):
    """In output steps."""
    return np.clip(scale_out * FUNCTIONS.get(function, function)(x / scale_in), -32768, 32767)


def errors(table, function, x):
    """Table minus function at those inputs, in output steps."""
    return evaluate(table.tobytes(), x) - curve(function, x, table.scale_in, table.scale_out)


def random_segments(seed, count):
    """Starts and slopes of every magnitude."""
    rng = np.random.default_rng(seed)
    starts = rng.integers(INT32.min, INT32.max, 4 * count) >> rng.integers(0, 26, 4 * count)
    segments = np.zeros(count, SEGMENT)
    segments["x_base"] = np.sort(rng.permutation(np.unique(starts & ~3))[:count])
    segments["x_base"] += rng.integers(0, 4, count, dtype=np.int32)
    segments["y_base"] = rng.integers(-32768, 32768, count)
    segments["slope"] = rng.integers(-32768, 32768, count) >> rng.integers(0, 16, count)
    return segments.tobytes()


def telling_inputs(table_bytes, seed=0):
    """The ends of int32, inputs around each start, and others of every magnitude."""
    rng = np.random.default_rng(seed)
    starts = np.frombuffer(table_bytes, SEGMENT)["x_base"].astype(np.int64)
    scattered = rng.integers(INT32.min, INT32.max, 4000) >> rng.integers(0, 28, 4000)
    x = np.r_[INT32.min, INT32.max, (starts[:, None] + np.arange(-5, 6)).ravel(), scattered]
    return np.sort(np.clip(x, INT32.min, INT32.max)).astype(np.int32)


@cache
def _staircases(length):
    """What every slope of every shift adds at each of `length` inputs, without repeats."""
    slopes = np.unique(np.arange(-32768, 32768)[:, None] << np.arange(0, 32, 8))
    stairs = (slopes[:, None] * np.arange(length) >> 32).astype(np.int16)
    return stairs[np.r_[True, (stairs[1:] != stairs[:-1]).any(1)]]


def fewest_segments(y, error, direction):
    """The size of the smallest table within `error` of y[0], y[1], ..., whose length is 4n.

    Tries every start, slope and base. The table has a flat segment at each end, at the value that
    y rounds to there, and if `direction` is not 0 it is monotone.
    """
    n, sign = len(y), direction or 1
    stairs = _staircases(n)
    useful = abs(stairs[:, 3]) <= 3 * abs(np.diff(y)).max() + 2 * error  # over a segment's first 4
    stairs = sign * stairs[useful & (direction * stairs[:, -1] >= 0)]
    y = sign * y
    first, last = np.round(y[[0, -1]])
    low, high = np.ceil(y - error).astype(np.int16), np.floor(y + error).astype(np.int16)
    if direction:
        high = np.minimum(high, np.int16(last))

    # The lowest last value of any table that covers the first 4i inputs with so many segments.
    lowest = np.full((n // 4 + 1, n // 4 + 2), np.inf)
    for i in range(n // 4 + 1):
        if (abs(y[: 4 * i] - first) <= error).all():
            lowest[i, 1] = first
    for i in range(n // 4):
        counts = np.flatnonzero(np.isfinite(lowest[i, :-1]))
        alive = np.arange(len(stairs) if counts.size else 0)
        least, most = np.full(alive.size, -32768), np.full(alive.size, 32767)  # of the base
        for end in range(i + 1, n // 4 + 1):
            for x in range(4 * end - 4, 4 * end):
                rise = stairs[alive, x - 4 * i]
                least, most = np.maximum(least, low[x] - rise), np.minimum(most, high[x] - rise)
            alive, least, most, rise = (a[least <= most] for a in (alive, least, most, rise))
            if not alive.size:
                break
            for count in counts:
                base = np.maximum(least, lowest[i, count]) if direction else least
                value = np.where(base <= most, base + rise, np.inf).min()
                lowest[end, count + 1] = min(lowest[end, count + 1], value)
    can_end = [(abs(y[4 * i :] - last) <= error).all() for i in range(n // 4 + 1)]
    return min(np.nonzero(np.isfinite(lowest[can_end]))[1] + 1, default=np.inf)
