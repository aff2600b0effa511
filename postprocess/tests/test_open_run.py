import csv
import fcntl
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from virvel_post import open_run


def stored(directory, name, step):
    with h5py.File(directory / f"fields/step_{step:08}.h5") as snapshot:
        return snapshot[name][:]


def test_summary_and_case(taylor_green):
    run = open_run(str(taylor_green))
    assert (run.summary["status"], run.summary["step"]) == ("finished", 4)
    assert run.case["grid"]["points"] == [8, 6, 5]


def test_another_directory_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="not a run directory"):
        open_run(tmp_path)


def test_series_holds_every_column_to_the_bit(taylor_green):
    series = open_run(taylor_green).series
    rows = list(csv.DictReader((taylor_green / "series.csv").read_text().splitlines()))
    assert dict(series.sizes) == {"time": 5}
    assert series.step.dtype == np.int64
    for column in rows[0]:
        assert series[column].values.tolist() == [float(row[column]) for row in rows]
    assert_allclose(series.kinetic_energy[0], 1 / 8, rtol=1e-14)


@pytest.mark.parametrize("lost_bytes", [1, 3, 40])
def test_series_leaves_out_a_half_written_row(taylor_green, copy, lost_bytes):
    path = copy / "series.csv"
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    expected = open_run(taylor_green).series.isel(time=slice(-1))
    xr.testing.assert_identical(open_run(copy).series, expected)


@pytest.mark.parametrize("text", ["", "step,ti", "step,time,dt\n", "step,time,dt\n0,0"])
def test_series_is_empty_before_its_first_row(copy, text):
    (copy / "series.csv").write_text(text)
    assert open_run(copy).series.sizes["time"] == 0


def test_fields_line_up_with_the_series(taylor_green):
    run = open_run(taylor_green)
    assert set(run.fields.data_vars) == set("uvw")
    assert run.fields.u.dims == ("time", "z", "y", "x")
    assert run.fields.step.values.tolist() == [0, 2, 4]
    energy = sum(run.fields[name] ** 2 for name in "uvw").mean(["z", "y", "x"]) / 2
    assert_allclose(energy, run.series.kinetic_energy.sel(time=run.fields.time), rtol=1e-13)


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"time": -1, "z": 2, "y": 1, "x": 3},
        {"time": [2, 0], "y": slice(None, None, -2)},
        {"z": 1, "x": [5, 1, 1]},
        {"time": [0, 2], "z": [0, 3], "y": [4, 2]},
        {"time": slice(0), "z": 0},
        {"x": xr.DataArray([1, 6], dims="probe"), "y": xr.DataArray([2, 0], dims="probe")},
    ],
)
def test_a_selection_reads_the_right_values(taylor_green, selection):
    values = [stored(taylor_green, "v", step) for step in (0, 2, 4)]
    expected = xr.DataArray(values, dims=("time", "z", "y", "x")).isel(selection)
    assert_array_equal(open_run(taylor_green).fields.v.isel(selection), expected, strict=True)


def test_only_the_selected_snapshot_is_read(copy):
    fields = open_run(copy).fields
    (copy / "fields/step_00000000.h5").unlink()
    assert_array_equal(fields.u.isel(time=1), stored(copy, "u", 2))
    with pytest.raises(FileNotFoundError):
        fields.u.isel(time=0).load()


def test_a_locked_snapshot_is_read(copy):
    expected = stored(copy, "u", 4)
    with (copy / "fields/step_00000004.h5").open("r+b") as held:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert_array_equal(open_run(copy).fields.u[-1], expected)


def test_a_snapshot_that_the_user_has_open_is_read(taylor_green):
    with h5py.File(taylor_green / "fields/step_00000004.h5") as snapshot:
        assert_array_equal(open_run(taylor_green).fields.u[-1], snapshot["u"][:])


def test_a_run_without_snapshots_says_so(copy):
    shutil.rmtree(copy / "fields")
    with pytest.raises(FileNotFoundError, match="holds no snapshots"):
        _ = open_run(copy).fields


def test_outputs_that_a_resume_has_superseded_are_not_mixed_in(solve, tmp_path):
    solve(tmp_path, 'kind = "taylor-green"')
    fields = open_run(tmp_path / "run").fields
    shutil.rmtree(tmp_path / "run")
    solve(tmp_path, 'kind = "taylor-green"', flags=["--set", "time.dt=0.02"])
    with pytest.raises(FileNotFoundError, match="open the run again"):
        fields.u.isel(time=-1).load()


def test_a_file_that_goes_while_the_folder_is_read_is_passed_over(copy):
    (copy / "fields/step_00000006.h5").symlink_to("moved-away.h5")
    assert open_run(copy).fields.step.values.tolist() == [0, 2, 4]


def test_events_leave_out_a_half_written_line(copy):
    path = copy / "events.jsonl"
    assert [open_run(copy).events[end]["event"] for end in (0, -1)] == ["start", "end"]
    path.write_bytes(path.read_bytes()[:-9])
    assert open_run(copy).events[-1]["event"] == "checkpoint"


def test_events_leave_out_damaged_lines_that_still_parse(taylor_green: Path, copy: Path) -> None:
    path = copy / "events.jsonl"
    last = path.read_text().splitlines()[-1]
    with path.open("a") as events:
        events.write(f"3\n{last.replace('status', 'statur')}\n{last.replace('date', 'dave')}\n")
    assert open_run(copy).events == open_run(taylor_green).events
