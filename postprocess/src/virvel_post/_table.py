"""Text tables of numbers, as people and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

COMMENT = re.compile(r"[#%!](?!N/A)|//")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([ed][+-]?\d+)?", re.IGNORECASE)
MISSING = {"", "-", "--", "nan", "na", "n/a", "#n/a"}


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    values: NDArray[np.float64]

    def index(self, column: str) -> int:
        """Of a column given by its number from 1, or by its name in the header."""
        count = self.values.shape[1]
        if column.isdecimal() and 1 <= int(column) <= count:
            return int(column) - 1
        if self.names.count(column) == 1:
            return self.names.index(column)
        names = f" ({', '.join(self.names)})" if self.names else ""
        raise ValueError(f"{self.path} has no single column {column!r}: it has 1 to {count}{names}")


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
    has_digit = any(character.isdigit() for character in line)
    return has_digit and len(cells) > 1 and numbers[0] and 2 * sum(numbers) >= len(cells)


def read_table(path: Path) -> Table:
    # Only comments and names can be in another encoding, and they may lose a letter.
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    bare = [COMMENT.split(line)[0] for line in lines]
    first = next((index for index, line in enumerate(bare) if is_data(line)), None)
    if first is None:
        raise ValueError(f"{path} has no row of two or more numbers: is it a table in UTF-8 text?")
    rows = {i + 1: line for i, line in enumerate(bare) if i >= first and line.strip(' \t,;"\x1a')}
    separator = separator_of([row for row in rows.values() if is_data(row)])

    values: list[list[float]] = []
    for line, row in rows.items():
        values.append([])
        for cell in split(row, separator):
            if (value := number(cell, separator)) is None:
                raise ValueError(
                    f"{path}, line {line}: {cell!r} is not a number."
                    " Write decimals with a point, and put # before remarks"
                )
            values[-1].append(value)
        if len(values[-1]) != len(values[0]):
            raise ValueError(
                f"{path}, line {line}: {len(values[-1])} columns, but line {first + 1} has"
                f" {len(values[0])}. Write nan for a missing value, and put # before remarks"
            )

    headers = (split(line.lstrip("#%!/ "), separator) for line in reversed(lines[:first]))
    names = next((cells for cells in headers if len(cells) == len(values[0]) and any(cells)), [])
    return Table(path, names, np.array(values))
