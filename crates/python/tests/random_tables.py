"""Seeded random tables of PyArrow's, with columns of any type."""

import decimal
import math

import pyarrow as pa

UNITS = ["s", "ms", "us", "ns"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TEXTS = ["", " ", "NA", "007", "1.50", 'say "hi", you', "two\nlines", "Köln", "\0", "long" * 20]
FLOATS = [0.0, -0.0, 0.1, 1.5, -65504.0, math.inf, -math.inf, math.nan]


def _decimal(rng):
    make, most = rng.choice([(pa.decimal128, 38), (pa.decimal128, 18), (pa.decimal256, 76)])
    digits = rng.randint(1, most)
    return make(digits, rng.randint(0, digits))


def random_type(rng, depth=0):
    def inner():
        return random_type(rng, depth + 1)

    plain = [
        lambda: pa.type_for_alias(rng.choice(INTEGERS)),
        lambda: rng.choice([pa.float16(), pa.float32(), pa.float64()]),
        lambda: rng.choice([pa.bool_(), pa.null(), pa.date32()]),
        lambda: rng.choice([pa.string(), pa.large_string(), pa.string_view()]),
        lambda: rng.choice([pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3)]),
        lambda: _decimal(rng),
        lambda: pa.timestamp(rng.choice(UNITS), rng.choice([None, "UTC", "America/New_York"])),
        lambda: rng.choice([pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]),
        lambda: pa.duration(rng.choice(UNITS)),
        lambda: pa.dictionary(rng.choice([pa.int8(), pa.int32()]), pa.string()),
    ]
    nested = [
        lambda: rng.choice([pa.list_, pa.large_list])(inner()),
        lambda: pa.list_(inner(), 2),
        lambda: pa.struct([(f"f{at}", inner()) for at in range(rng.randint(1, 3))]),
        lambda: pa.map_(pa.string(), inner()),
    ]
    return rng.choice(plain + nested if depth < 2 else plain)()


def _integer(rng, low, high):
    return rng.choice([low, high, 0, rng.randint(low, high)])


def _per_second(kind):
    return 1000 ** UNITS.index(kind.unit)


def random_value(rng, kind):
    types = pa.types
    # PyArrow cannot write a missing list of fixed size to Parquet.
    if types.is_fixed_size_list(kind):
        return [random_value(rng, kind.value_type) for _ in range(kind.list_size)]
    if types.is_null(kind) or (rng.random() < 0.2 and "fixed_size_list" not in str(kind)):
        return None
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        return _integer(rng, low, low + 2**kind.bit_width - 1)
    if types.is_floating(kind):
        return rng.choice([*FLOATS, rng.random()])
    if types.is_decimal(kind):
        most = 10**kind.precision - 1
        return decimal.Decimal(f"{_integer(rng, -most, most)}e-{kind.scale}")
    if types.is_date(kind):
        return rng.randint(-200_000, 200_000)
    if types.is_timestamp(kind) or types.is_duration(kind):
        return _integer(rng, -9 * 10**9 * _per_second(kind), 9 * 10**9 * _per_second(kind))
    if types.is_time(kind):
        return _integer(rng, 0, 86_400 * _per_second(kind) - 1)
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if "binary" in str(kind) and not types.is_nested(kind):
        return rng.randbytes(rng.randrange(20))
    if types.is_struct(kind):
        return {field.name: random_value(rng, field.type) for field in kind}
    if types.is_map(kind):
        return [(key, random_value(rng, kind.item_type)) for key in rng.sample(TEXTS, 2)]
    if types.is_nested(kind):
        return [random_value(rng, kind.value_type) for _ in range(rng.randrange(4))]
    return rng.choice(TEXTS)


def random_table(rng):
    rows = rng.choice([0, 1, 7, 300])
    columns = {}
    for at in range(rng.randint(1, 5)):
        kind = random_type(rng)
        columns[f"c{at}"] = pa.array([random_value(rng, kind) for _ in range(rows)], kind)
    return pa.table(columns)
