"""A quantity on a plane, from the slices or the snapshots, fine enough for a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from virvel_post._errors import NotWrittenError
from virvel_post._run import Run
from virvel_post._times import nearest

NORMALS = {"xy": "z", "xz": "y", "yz": "x"}
VELOCITY = {"x": "u", "y": "v", "z": "w"}
# vorticity_x = dw/dy - dv/dz, and so on.
CURL = {"vorticity_x": "yz", "vorticity_y": "zx", "vorticity_z": "xy"}
MAGNITUDES = {"speed": tuple(VELOCITY.values()), "vorticity": tuple(CURL)}
FINE_POINTS = 768
POINTS_PER_READ = 2**22


@dataclass(frozen=True)
class Plane:
    """One plane through all the times of the slices or of the snapshots."""

    data: xr.Dataset
    axes: str
    index: int
    has_walls: bool

    @property
    def normal(self) -> str:
        return NORMALS[self.axes]

    @property
    def is_snapshot(self) -> bool:
        return "u" in self.data

    @property
    def across(self) -> str:
        """The dimension that `index` counts along."""
        return self.normal if self.is_snapshot else f"slice_{self.normal}"

    @property
    def position(self) -> float:
        return float(self.data[self.across][self.index])

    @property
    def stored(self) -> dict[str, xr.DataArray]:
        suffix = "" if self.is_snapshot else f"_{self.axes}"
        variables = self.data.data_vars.items()
        return {str(n).removesuffix(suffix): v for n, v in variables if self.across in v.dims}

    @property
    def names(self) -> list[str]:
        """What is stored, and what follows from it."""
        names = list(self.stored)
        for name, axes in CURL.items():
            is_in_reach = self.is_snapshot or self.normal not in axes
            if is_in_reach and all(VELOCITY[axis] in names for axis in axes):
                names.append(name)
        names += [name for name, parts in MAGNITUDES.items() if set(parts) <= set(names)]
        return list(dict.fromkeys(names))

    def picture(self, name: str, frame: int) -> xr.DataArray:
        """On even points, with the vertical axis first."""
        if name in MAGNITUDES:
            x, y, z = (self.picture(part, frame) for part in MAGNITUDES[name])
            return (x**2 + y**2 + z**2) ** 0.5
        if name in self.stored:
            values = self.read(name, frame)
        else:
            a, b = tuple(CURL[name])
            values = self.derivative(VELOCITY[b], a, frame) - self.derivative(VELOCITY[a], b, frame)
        for axis in self.axes:
            values = (refine_periodic if self.is_periodic(axis) else refine_uneven)(values, axis)
        return values.transpose(*self.axes[::-1])

    def is_periodic(self, axis: str) -> bool:
        return axis != "z" or not self.has_walls

    def read(self, name: str, frame: int) -> xr.DataArray:
        return self.stored[name].isel({"time": frame, self.across: self.index}, drop=True).compute()

    def derivative(self, name: str, axis: str, frame: int) -> xr.DataArray:
        matrix = differentiation(self.data[axis].values, self.is_periodic(axis))
        if axis != self.normal:
            values = self.read(name, frame).transpose(axis, ...)
            return values.copy(data=matrix @ values.values)
        # A snapshot may not fit in memory, so it passes in slabs.
        field = self.data[name].isel(time=frame, drop=True)
        weights = xr.DataArray(matrix[self.index], dims=axis)
        depth = max(1, POINTS_PER_READ // field[0].size)
        slabs = [slice(z, z + depth) for z in range(0, field.sizes["z"], depth)]
        parts = (field[z].dot(weights.isel(z=z, missing_dims="ignore")) for z in slabs)
        return sum(parts, xr.DataArray(0.0)) if axis == "z" else xr.concat(list(parts), "z")


def differentiation(points: NDArray[Any], is_periodic: bool) -> NDArray[Any]:
    """The matrix of d/dx: spectral if periodic, else of second order, which does for a picture."""
    identity = np.eye(len(points))
    if not is_periodic:
        return np.asarray(np.gradient(identity, points, axis=0, edge_order=2))
    k = 2 * np.pi * np.fft.rfftfreq(len(points), points[1] - points[0])
    return np.fft.irfft(1j * k[:, None] * np.fft.rfft(identity, axis=0), len(points), axis=0)


def refine_periodic(values: xr.DataArray, axis: str) -> xr.DataArray:
    """Sums the Fourier series on more points, and repeats the first at the far end."""
    values = values.transpose(..., axis)
    points = values[axis].values
    factor = -(-FINE_POINTS // len(points))
    modes = np.fft.rfft(values.values)
    if factor > 1 and len(points) % 2 == 0:
        modes[:, -1] /= 2
    fine = np.fft.irfft(modes, len(points) * factor) * factor
    length = len(points) * (points[1] - points[0])
    return along(values, np.hstack([fine, fine[:, :1]]), points[0], points[0] + length)


def refine_uneven(values: xr.DataArray, axis: str) -> xr.DataArray:
    values = values.transpose(..., axis)
    points = values[axis].values
    even = np.linspace(points[0], points[-1], max(FINE_POINTS, 2 * len(points)))
    fine = np.array([np.interp(even, points, row) for row in values.values])
    return along(values, fine, points[0], points[-1])


def along(coarse: xr.DataArray, fine: NDArray[Any], low: float, high: float) -> xr.DataArray:
    rows, columns = coarse.dims
    points = np.linspace(low, high, fine.shape[1])
    return xr.DataArray(fine, [(rows, coarse[rows].values), (columns, points)])


def plane_in(data: xr.Dataset, axes: str, at: float | None, has_walls: bool) -> Plane:
    """The plane at the grid point nearest to `at`. By default, the one nearest to the middle."""
    normal = NORMALS[axes]
    across = normal if "u" in data else f"slice_{normal}"
    if across not in data.coords:
        raise ValueError(f"none is in the {axes} plane")
    positions = data[across].values
    grid = data[normal].values if normal in data.coords else positions
    middle = (grid[0] + grid[-1]) / 2 if has_walls and normal == "z" else grid[len(grid) // 2]
    index = int(np.abs(positions - (middle if at is None else at)).argmin())
    if at is not None:
        # Slices in one direction alone do not record the grid across them.
        reach = np.diff(grid).max() if normal in data.coords else np.diff(data[axes[0]]).max()
        if not abs(positions[index] - at) <= reach:
            raise ValueError(f"the nearest plane is at {normal} = {positions[index]:.5g}")
    return Plane(data, axes, index, has_walls)


def find_plane(
    run: Run, name: str | None, axes: str | None, at: float | None, time: float | None = None
) -> Plane:
    """From the slices if they have what is asked for, and else from the snapshots."""
    reasons = []
    for source, content in (("slices", "Slices"), ("fields", "Snapshots")):
        try:
            data: xr.Dataset = getattr(run, source)
            sliced = (pair for pair, normal in NORMALS.items() if f"slice_{normal}" in data.coords)
            plane = plane_in(data, axes or next(sliced, "xy"), at, "walls" in run.case)
            if name is not None and name not in plane.names:
                raise ValueError(f"they give {', '.join(plane.names)}, but not {name}")
            if time is not None:
                nearest(data, time)
            return plane
        except NotWrittenError:
            continue
        except ValueError as error:
            reasons.append(f"{content}: {error}")
    if not reasons:
        raise NotWrittenError(f"{run.directory} has neither slices nor snapshots")
    raise ValueError(f"{run.directory} has no such plane. {'. '.join(reasons)}")
