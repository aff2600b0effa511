"""Times Dedalus on the convection of benches/peers/walls.rs, and prints JSON.

Usage: mpirun -n P python dedalus_convection.py MODES STEPS DT
"""

import json
import logging
import resource
import statistics
import sys
import time

import dedalus.public as d3
import numpy as np

DIFFUSIVITY = 1e5**-0.5
# RK222 evaluates the nonlinear term and solves twice in a step.
STAGES = 2


def main(modes: int, steps: int, dt: float) -> None:
    coordinates = d3.CartesianCoordinates("x", "y", "z")
    distributor = d3.Distributor(coordinates, dtype=np.float64)
    plane = tuple(d3.RealFourier(coordinates[name], modes, (0, 4), dealias=1.5) for name in "xy")
    vertical = d3.ChebyshevT(coordinates["z"], modes, (0, 1), dealias=1.5)
    box = (*plane, vertical)

    u = distributor.VectorField(coordinates, bases=box)
    p, b = (distributor.Field(bases=box) for _ in range(2))
    u_taus = [distributor.VectorField(coordinates, bases=plane) for _ in range(2)]
    b_taus = [distributor.Field(bases=plane) for _ in range(2)]
    gauge = distributor.Field()
    up = coordinates.unit_vector_fields(distributor)[2]
    u_lifts, b_lifts = (
        [d3.Lift(tau, vertical.derivative_basis(1), -1) for tau in taus]
        for taus in (u_taus, b_taus)
    )
    u_gradient, b_gradient = d3.grad(u) + up * u_lifts[0], d3.grad(b) + up * b_lifts[0]

    problem = d3.IVP([p, b, u, gauge, *b_taus, *u_taus])
    momentum = d3.dt(u) + d3.grad(p) - DIFFUSIVITY * d3.div(u_gradient) - b * up + u_lifts[1]
    for equation in [
        (d3.trace(u_gradient) + gauge, 0),
        (d3.dt(b) - DIFFUSIVITY * d3.div(b_gradient) + b_lifts[1], -(u @ d3.grad(b))),
        (momentum, d3.cross(u, d3.curl(u))),
        (b(z=0), 1),
        (u(z=0), 0),
        (b(z=1), 0),
        (u(z=1), 0),
        (d3.integ(p), 0),
    ]:
        problem.add_equation(equation)
    solver = problem.build_solver(d3.RK222)

    x, y, z = distributor.local_grids(*box)
    b["g"] = 1 - z + 0.3 * np.sin(np.pi * z) * np.cos(np.pi * x / 2) * np.sin(np.pi * y)
    world, seconds = distributor.comm, []
    for _ in range(steps):
        start = time.perf_counter()
        solver.step(dt)
        world.barrier()
        seconds.append(time.perf_counter() - start)

    energy = d3.Average(u @ u / 2).evaluate().allgather_data("g").item()
    peak = world.allreduce(1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    if world.rank == 0:
        # The first step factorises the matrices.
        stage = statistics.median(seconds[1:]) / STAGES
        print(json.dumps({"seconds": stage, "figure": energy, "bytes": peak}))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
