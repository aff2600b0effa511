"""fields.xdmf in VTK's XDMF reader, which is ParaView's."""

import shutil

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

from virvel_post import open_run


def read_with_vtk(directory):
    """For each time, the x, y and z of every point as VTK places it, and the values there."""
    reader = vtkXdmfReader()
    reader.SetFileName(str(directory / "fields.xdmf"))
    reader.UpdateInformation()
    frames = {}
    for time in reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()):
        reader.UpdateTimeStep(time)
        mesh = reader.GetOutputDataObject(0)
        points = np.array([mesh.GetPoint(index) for index in range(mesh.GetNumberOfPoints())])
        data = mesh.GetPointData()
        arrays = map(data.GetArray, range(data.GetNumberOfArrays()))
        frames[time] = points.T, {array.GetName(): vtk_to_numpy(array).copy() for array in arrays}
    return frames


def assert_vtk_sees_the_snapshots(directory):
    frames, fields = read_with_vtk(directory), open_run(directory).fields
    assert list(frames) == fields.time.values.tolist()
    for time, (points, arrays) in frames.items():
        assert np.unique(points, axis=1).shape[1] == fields.u[0].size
        assert set(arrays) == set(fields.data_vars)
        places = {axis: xr.DataArray(values) for axis, values in zip("xyz", points, strict=True)}
        for name, values in arrays.items():
            assert_array_equal(values, fields[name].sel(time=time).compute().sel(places))
    return frames[0]


def test_a_moved_run_of_8_by_6_by_5_points(finished, tmp_path):
    initial = 'kind = "expression"\nu = "sin(y + 1)*cos(z + 2)"\nw = "sin(2*x + 3)*cos(y)"'
    moved = shutil.move(finished("to-move", initial), tmp_path / "another place")
    (x, y, z), arrays = assert_vtk_sees_the_snapshots(moved)
    assert_allclose(arrays["u"], np.sin(y + 1) * np.cos(z + 2), atol=1e-14)
    assert_allclose(arrays["w"], np.sin(2 * x + 3) * np.cos(y), atol=1e-14)


def test_uneven_heights(uneven):
    (x, y, z), arrays = assert_vtk_sees_the_snapshots(uneven)
    gaps = np.diff(np.unique(z))
    assert (len(gaps), gaps.max() > 3 * gaps.min()) == (12, True)
    assert_allclose(arrays["u"], (1 - z**2) * (2 + z) * np.sin(y + 1), atol=1e-11)
    assert_allclose(arrays["v"], (1 - z**2) * np.cos(x + 2), atol=1e-11)


def test_added_quantities_in_single_precision(finished):
    fields = 'output.fields={ steps = 2, add = ["vorticity"], precision = "single" }'
    directory = finished("single", 'kind = "taylor-green"', flags=["--set", fields])
    (x, y, z), arrays = assert_vtk_sees_the_snapshots(directory)
    assert arrays["u"].dtype == np.float32
    assert arrays["vorticity_z"] == pytest.approx(2 * np.sin(x) * np.sin(y) * np.cos(z), abs=1e-6)
