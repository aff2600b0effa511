"""Reference tables, as people save them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from virvel_post._table import read_table


def read(tmp_path, content, *keys):
    path = tmp_path / "table.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [read_table(path).column(key)[1] for key in keys]


@pytest.mark.parametrize(
    "content",
    [
        "# Re = 180\n#  k  E  y+\n#\n 0.5 nan -1.5e-3\n 2   3   4  # the last\n",
        "\ufeffk,E,y+\r\n0.5,,-0.0015\r\n,,\r\n2,3,4",
        'Table 3 of 1971\n\n"k", "E", "y+"\n"0.5", "NA", "-.0015"\n2, 3, 4\n',
        "k,E,y+,note\n1/cm,cm,-,\n0.5,#N/A,-0.0015,checked\n2,3,4,read off a plot\n",
        "k;E;y+\n0,5;;\N{MINUS SIGN}0,0015\n2;3;4\n",
        "k\tE\ty+\r0.5\t\t-1.5D-03\r2\t3\t4\r",
        "% 20 \N{DEGREE SIGN}C\n% k E y+\n0.5\t\t-\t-1.5E-3\n2\t3\t+4.\n".encode("cp1252"),
    ],
    ids=[
        "comments",
        "windows",
        "title-and-quotes",
        "units-and-notes",
        "semicolons",
        "tabs",
        "aligned-by-tabs",
    ],
)
def test_each_form_gives_the_same_table(tmp_path, content):
    columns = read(tmp_path, content, "k", "2", "y+")
    assert_array_equal(columns, [[0.5, 2], [np.nan, 3], [-0.0015, 4]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("k E\n", "no row of two or more numbers"),
        ("1 2\n3 4\n".encode("utf-16"), "UTF-8"),
        ("k E\n1 2..5\n3 4\n", "line 2: '2..5' is not a number"),
        ("0,5 1,5\n1,5 2,5\n", "line 1: '5 1' is not a number"),
        ("k,E,F\n#DIV/0!,1,2\n3,4,5\n", "line 2: '#DIV/0!' is not a number"),
        ("1 2 3\n4 6\n", "line 2: 2 columns, but line 1 has 3"),
        pytest.param("1,2\n3," + "4" * 200_000, "is not a table", id="endless-cell"),
        pytest.param("1 2\n" * (4 << 20) + "3", "limit of 16 MiB", id="endless-table"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content, "1", "2")
