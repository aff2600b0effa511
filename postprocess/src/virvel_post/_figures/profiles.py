"""Quantities against height."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from virvel_post._figures.canvas import GREY, curve, heading, legend, panels
from virvel_post._profiles import in_wall_units, latest_profiles, time_mean
from virvel_post._run import Run
from virvel_post._times import When, span

PANELS = {
    "mean velocity": ("u", "v"),
    "variances": ("uu", "vv", "ww"),
    "shear stresses": ("uw", "vw", "uv"),
    "mean buoyancy": ("b",),
    "buoyancy variance": ("bb",),
    "buoyancy fluxes": ("wb", "ub", "vb"),
}
KARMAN, LOG_LAW_OFFSET = 0.41, 5.2


def mean_profiles(runs: Sequence[Run], when: When) -> list[xr.Dataset]:
    if when == When():
        return [latest_profiles(run.profiles) for run in runs]
    (group,) = when.groups([run.profiles for run in runs])
    return [time_mean(frames) for frames in group]


def period(members: Sequence[xr.Dataset]) -> str:
    return span([time for member in members for time in member.attrs["span"]])


def profiles(runs: Sequence[Run], when: When) -> Figure:
    members = mean_profiles(runs, when)
    shown = {title: names for title, names in PANELS.items() if all(names[0] in m for m in members)}
    figure, grid = panels(len(shown))
    for axes, (title, names) in zip(grid, shown.items(), strict=True):
        for name in names:
            primed = name if len(name) == 1 else f"{name[0]}'{name[1]}'"
            curve(axes, [member[name] for member in members], label=rf"$\langle {primed} \rangle$")
        axes.set(xlabel="$z$", ylabel=title)
        legend(axes)
    heading(figure, runs, period(members))
    return figure


def channel(runs: Sequence[Run], when: When) -> Figure:
    means = mean_profiles(runs, when)
    members = [in_wall_units(mean, run.case) for mean, run in zip(means, runs, strict=True)]
    re_tau = np.mean([member.re_tau for member in members])
    figure, (mean, rms) = panels(2)

    curve(mean, [member.u[1:] for member in members], gid="run")
    guide: dict[str, Any] = {"color": GREY, "linewidth": 1}
    inner = np.geomspace(min(0.1, re_tau / 100), min(12, re_tau))
    mean.plot(inner, inner, ":", label="$u^+ = z^+$", **guide)
    if re_tau > 30:
        outer = np.geomspace(10, re_tau)
        law = rf"$u^+ = \ln(z^+) / {KARMAN} + {LOG_LAW_OFFSET}$"
        mean.plot(outer, np.log(outer) / KARMAN + LOG_LAW_OFFSET, "--", label=law, **guide)
    mean.set(xscale="log", xlabel="$z^+$", ylabel="mean velocity $u^+$")
    mean.set_xlim(min(0.5, re_tau / 100), re_tau * 1.1)

    for name, direction in zip("uvw", ("streamwise", "spanwise", "wall-normal"), strict=True):
        curve(rms, [member[f"{name}_rms"] for member in members], label=f"{direction} rms")
    curve(rms, [-member.uw for member in members], label=r"$-\langle u'w' \rangle^+$")
    rms.set(xlabel="$z^+$", ylabel="fluctuations in wall units", xlim=(0, re_tau))
    legend(mean)
    legend(rms)
    heading(figure, runs, rf"$Re_\tau$ = {re_tau:.1f}", period(members))
    return figure
