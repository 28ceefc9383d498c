"""The two halves of a skip-gram step, for a few inputs against a batch of at most six targets.

Six targets are what sixteen vector registers hold: twelve running sums and their operands. `inputs` lists
`count` rows of `table`, the batch is `targets[start : start + size]`, and `gains` has one vector per input.
"""

from collections.abc import Iterator
from itertools import product

from nodebench.kernels.simd.emitter import INDEX, REGISTER_FLOATS, Emitter, Value, emitted

BATCH_TARGETS = 6
AHEAD = 18  # While a batch is updated, the targets this far down the list are fetched.
# Columns updated at once. AVX-512 has the registers for two vectors of each target.
STRIPS = (32, 16) if REGISTER_FLOATS == 16 else (8,)


def _each_size(emit: Emitter, size: Value) -> Iterator[int]:
    """Write the caller's code once per batch size, so that its loops over targets are unrolled."""
    builder = emit.builder
    done = builder.append_basic_block()
    switch = builder.switch(size, done)
    for known in range(1, BATCH_TARGETS + 1):
        case = builder.append_basic_block()
        switch.add_case(INDEX(known), case)
        builder.position_at_end(case)
        yield known
        builder.branch(done)
    builder.position_at_end(done)


def _rows(emit: Emitter, table: Value, numbers: Value, start: Value, count: int) -> list[Value]:
    listed = (emit.item(numbers.data, emit.plus(start, offset)) for offset in range(count))
    return [emit.row(table, emit.builder.zext(number, INDEX)) for number in listed]


def _dots(emit: Emitter, width: Value, inputs: list[Value], targets: list[Value]) -> list[Value]:
    """For each input, a vector of its dot products with the targets."""
    totals = [[emit.accumulator() for _ in targets] for _ in inputs]
    with emit.loop(width, emit.size) as (column, _):
        lefts = [emit.load(row, column) for row in inputs]
        for position, row in enumerate(targets):
            right = emit.load(row, column)
            for left, sums in zip(lefts, totals, strict=True):
                emit.accumulate(sums[position], left, right)
    return [emit.sums(sums) for sums in totals]


@emitted()
def batch_gains(
    emit: Emitter,
    table: Value,
    inputs: Value,
    count: Value,
    targets: Value,
    start: Value,
    size: Value,
    gains: Value,
    labels: Value,
    rate: Value,
) -> None:
    """gain = rate * (label - sigmoid(input . target))"""
    builder, out = emit.builder, gains.data
    paired = builder.and_(count, INDEX(-2))
    for known in _each_size(emit, size):
        rows = _rows(emit, table, targets, start, known)
        for together, first, stop in ((2, INDEX(0), paired), (1, paired, count)):
            with emit.loop(stop, together, first) as (position, _):
                scores = _dots(emit, emit.width(table), _rows(emit, table, inputs, position, together), rows)
                for offset, score in enumerate(scores):
                    emit.store(score, out, builder.mul(emit.plus(position, offset), INDEX(emit.size)))
    wanted, rates = emit.load(labels.data, start), emit.splat(rate)
    with emit.loop(builder.mul(count, INDEX(emit.size)), emit.size) as (slot, _):
        emit.store(builder.fmul(rates, builder.fsub(wanted, emit.sigmoid(emit.load(out, slot)))), out, slot)


def _update_strip(
    emit: Emitter,
    table: Value,
    inputs: Value,
    count: Value,
    rows: list[Value],
    columns: list[Value],
    gains: Value,
) -> None:
    builder = emit.builder
    cells = [[(emit.load(row, column), emit.accumulator()) for column in columns] for row in rows]
    with emit.loop(count) as (position, _):
        (own,) = _rows(emit, table, inputs, position, 1)
        lefts = [emit.load(own, column) for column in columns]
        moved, slot = list(lefts), builder.mul(position, INDEX(emit.size))
        for number, target in enumerate(cells):
            gain = emit.splat(emit.item(gains, emit.plus(slot, number)))
            for part, (right, change) in enumerate(target):
                emit.accumulate(change, gain, lefts[part])
                moved[part] = emit.fma(gain, right, moved[part])
        for vector, column in zip(moved, columns, strict=True):
            emit.store(vector, own, column)
    # Read each target again, since one row may stand in the batch twice, or among the inputs.
    for row, target in zip(rows, cells, strict=True):
        for column, (_, change) in zip(columns, target, strict=True):
            emit.store(builder.fadd(emit.load(row, column), builder.load(change)), row, column)


@emitted()
def batch_update(
    emit: Emitter,
    table: Value,
    inputs: Value,
    count: Value,
    targets: Value,
    start: Value,
    size: Value,
    gains: Value,
) -> None:
    """input += gain * target and target += gain * input for every pair, in one pass over the columns."""
    builder = emit.builder
    for known in _each_size(emit, size):
        rows = _rows(emit, table, targets, start, known)
        upcoming = _rows(emit, table, targets, emit.plus(start, AHEAD), known)
        done = INDEX(0)
        for strip in STRIPS:
            stop = builder.and_(emit.width(table), INDEX(-strip))
            with emit.loop(stop, strip, done) as (column, _):
                columns = [emit.plus(column, offset) for offset in range(0, strip, emit.size)]
                for row, place in product(upcoming, columns):
                    emit.prefetch(row, place)
                _update_strip(emit, table, inputs, count, rows, columns, gains.data)
            done = stop
