"""Text tables of numbers, as people and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# A spreadsheet's #N/A and #DIV/0! are cells.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+!)|^\s*(?:[%!]|//)")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([ed][+-]?\d+)?|[+-]?inf", re.IGNORECASE)
MISSING = {"", "-", "--", "nan", "na", "n/a", "#n/a"}
MOST_MEBIBYTES = 16


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str | None
    headers: list[list[str]]
    """The lines above the numbers that have a cell for each column, the nearest first."""
    rows: dict[int, list[str]]
    """By the number of the line."""

    def column(self, key: str) -> tuple[str, NDArray[np.float64]]:
        """The name and values of a column, given its number from 1 or its name."""
        index = self.index(key)
        values = []
        for line, cells in self.rows.items():
            if (value := number(cells[index], self.separator)) is None:
                raise ValueError(
                    f"{self.path}, line {line}: {cells[index]!r} is not a number."
                    " Write decimals with a point, and put # before remarks"
                )
            values.append(value)
        numbered = self.headers[0][index] if self.headers else f"column {key}"
        return numbered if key.isdecimal() else key, np.array(values)

    def index(self, key: str) -> int:
        count = len(self.rows[min(self.rows)])
        if key.isdecimal() and 1 <= int(key) <= count:
            return int(key) - 1
        for header in self.headers:
            if header.count(key) == 1:
                return header.index(key)
        names = f" ({', '.join(self.headers[0])})" if self.headers else ""
        raise ValueError(f"{self.path} has no single column {key!r}: it has 1 to {count}{names}")


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def number(cell: str, separator: str | None) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-").lower()
    if separator == ";":
        # Spreadsheets take semicolons where the comma is the decimal mark.
        cell = cell.replace(",", ".")
    if cell in MISSING:
        return np.nan
    # Fortran writes 1.0d-3.
    return float(cell.replace("d", "e")) if NUMBER.fullmatch(cell) else None


def separator_of(rows: list[str]) -> str | None:
    """None stands for white space."""
    if any(";" in row for row in rows):
        return ";"
    # Tabs that merely align columns vary in number, or have spaces for company.
    is_tabbed = len({row.count("\t") for row in rows}) == 1 and "\t" in rows[0]
    if is_tabbed and not any(re.search(r"\S +\S|,\t", row) for row in rows):
        return "\t"
    return "," if all("," in row for row in rows) else None


def is_data(line: str) -> bool:
    """Tells a row, even one with a slip in it, from a title or a header."""
    cells = re.findall(r'[^\s,;"]+', line)
    numbers = [number(cell, None) is not None for cell in cells]
    if len(cells) < 2 or not any(character.isdigit() for character in line):
        return False
    return 2 * sum(numbers) + numbers[0] > len(cells)


def read_table(path: Path) -> Table:
    try:
        return parse_table(path)
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from error


def parse_table(path: Path) -> Table:
    # Only comments and names can be in another encoding, and they may lose a letter.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MOST_MEBIBYTES << 20)
        if file.read(1):
            raise ValueError(f"{path} is larger than the limit of {MOST_MEBIBYTES} MiB")
    lines = text.split("\n")
    bare = [COMMENT.split(line)[0] for line in lines]
    first = next((index for index, line in enumerate(bare) if is_data(line)), None)
    if first is None:
        raise ValueError(f"{path} has no row of two or more numbers: is it a table in UTF-8 text?")
    rows = {i + 1: line for i, line in enumerate(bare) if i >= first and line.strip(' \t,;"\x1a')}
    separator = separator_of([row for row in rows.values() if is_data(row)])

    cells = {line: split(row, separator) for line, row in rows.items()}
    count = len(cells[first + 1])
    for line, row in cells.items():
        if len(row) != count:
            raise ValueError(
                f"{path}, line {line}: {len(row)} columns, but line {first + 1} has {count}."
                " Write nan for a missing value, and put # before remarks"
            )
    above = (split(line.lstrip("#%!/ "), separator) for line in reversed(lines[:first]))
    return Table(path, separator, [row for row in above if len(row) == count and any(row)], cells)
