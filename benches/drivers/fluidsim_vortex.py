"""Times fluidsim's RK4 step on the Taylor-Green vortex at Re 1600, and prints JSON.

Usage: mpirun -n P python fluidsim_vortex.py POINTS STEPS DT
"""

import contextlib
import io
import json
import math
import resource
import statistics
import sys
import time

import numpy as np
from fluidsim.solvers.ns3d.solver import Simul
from mpi4py.MPI import COMM_WORLD


def measure(points: int, steps: int, dt: float) -> dict[str, float]:
    options = Simul.create_default_params()
    for axis in "xyz":
        options.oper[f"n{axis}"], options.oper[f"L{axis}"] = points, math.tau
    options.oper.coef_dealiasing = 2 / 3
    is_alone = COMM_WORLD.size == 1
    options.oper.type_fft = "fft3d.with_pyfftw" if is_alone else "fft3d.mpi_with_fftwmpi3d"
    options.nu_2 = 1 / 1600
    options.init_fields.type = "in_script"
    options.output.HAS_TO_SAVE = False
    scheme = options.time_stepping
    scheme.type_time_scheme, scheme.USE_CFL, scheme.deltat0 = "RK4", False, dt

    run = Simul(options)
    x, y, z = run.oper.get_XYZ_loc()
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    run.state.init_statephys_from(vx=u, vy=v)
    del x, y, z, u, v
    run.state.statespect_from_statephys()

    seconds = []
    for _ in range(steps):
        start = time.perf_counter()
        run.time_stepping.one_time_step_computation()
        COMM_WORLD.barrier()
        seconds.append(time.perf_counter() - start)
    peak = COMM_WORLD.allreduce(1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    squares = sum(float(np.square(run.state.get_var(f"v{axis}")).sum()) for axis in "xyz")
    energy = COMM_WORLD.allreduce(squares) / (2 * points**3)
    return {"seconds": statistics.median(seconds), "figure": energy, "bytes": peak}


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        result = measure(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
    if COMM_WORLD.rank == 0:
        print(json.dumps(result))
