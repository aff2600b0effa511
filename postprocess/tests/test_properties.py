"""Seeded input for each parser: sound text keeps its values, and damage is refused by name."""

import json
import math
from contextlib import suppress
from random import Random

from numpy.testing import assert_array_equal

from virvel_post._arguments import number
from virvel_post._series import read_events, read_series
from virvel_post._table import read_table

SEEDS = range(500)
SHARDS = [
    *(bytes([symbol]) for symbol in b'"#%,;./-+[]{}: \t\r\n\0\xff019ed'),
    *(word.encode() for word in ["", "\ufeff", "\N{MINUS SIGN}", "nan", "1e999", "9" * 30]),
]


def damaged(dice, text):
    data = bytearray(text.encode())
    for _ in range(dice.randint(1, 3)):
        start = dice.randint(0, len(data))
        data[start : start + dice.randint(0, 2)] = dice.choice(SHARDS)
    return bytes(data)


def any_number(dice):
    return dice.uniform(-1, 1) * 10.0 ** dice.randint(-30, 30)


def as_text(rows, separator, ending):
    return "".join(separator.join(map(str, row)) + ending for row in rows)


def assert_read_or_named(path, read):
    try:
        read(path)
    except ValueError as error:
        message = str(error)
    else:
        return
    assert str(path) in message


def test_reference_tables(tmp_path):
    path = tmp_path / "table.txt"
    for dice in map(Random, SEEDS):
        rows = [[any_number(dice) for _ in "xyz"] for _ in range(dice.randint(1, 5))]
        separator = dice.choice([",", ", ", ";", "\t", " ", "   "])
        start = dice.choice(["", "\ufeff", "# A remark\n"])
        text = start + as_text(["xyz", *rows], separator, dice.choice(["\n", "\r\n", "\r"]))
        path.write_bytes(text.encode())
        assert_array_equal(read_table(path).column("y")[1], [row[1] for row in rows])
        path.write_bytes(damaged(dice, text))
        assert_read_or_named(path, lambda path: read_table(path).column("y"))


def test_series(tmp_path):
    path = tmp_path / "series.csv"
    for dice in map(Random, SEEDS):
        rows = [[step, step / 7, any_number(dice)] for step in range(dice.randint(1, 5))]
        text = as_text([["step", "time", "x"], *rows], ",", "\n")
        path.write_text(text)
        assert_array_equal(read_series(path)["x"], [row[2] for row in rows])
        path.write_bytes(damaged(dice, text))
        assert_read_or_named(path, read_series)


def test_damage_to_an_event_spares_the_others(tmp_path):
    path = tmp_path / "events.jsonl"
    event = {"event": "end", "attempt": 1, "date": "", "step": 4, "status": "finished"}
    line = json.dumps(event)
    for dice in map(Random, SEEDS):
        path.write_bytes(b"\n".join([line.encode(), damaged(dice, line), line.encode(), b""]))
        first, *between, last = read_events(path)
        assert first == last == event
        assert all("attempt" in other for other in between)


def test_quotients():
    for dice in map(Random, SEEDS):
        top, bottom = any_number(dice), any_number(dice)
        assert number(f"{top}/{bottom}") == top / bottom
        with suppress(ValueError):
            assert math.isfinite(number(damaged(dice, f"{top}/{bottom}").decode()))
