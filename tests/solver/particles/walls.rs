//! Paths between walls, and what happens at those.

use std::f64::consts::PI;

use virvel_rigs::{Scratch, assert_close};

use super::{distance, ends, integrate, largest, vectors};

/// Rolls along a diagonal, which keep their shape and decay as exp(-viscosity k^2 t).
const ROLLS: &str = r#"grid = { points = [28, 28, 36], size = ["2*pi", "2*pi", "pi"] }
walls = { bottom = "free-slip", top = "free-slip", edges = [0, 0.8, 2, "pi"] }
physics.viscosity = 0.1
time = { end = 1, dt = 0.02 }
particles.tracers = { count = 60, output = { steps = 50, add = ["vorticity_x"] } }

[initial]
kind = "expression"
u = "0.5*sin(x + y)*cos(z)"
v = "0.5*sin(x + y)*cos(z)"
w = "-cos(x + y)*sin(z)"
"#;

fn rolls(t: f64, [x, y, z]: [f64; 3]) -> [f64; 3] {
    let level = 0.5 * (x + y).sin() * z.cos();
    [level, level, -(x + y).cos() * z.sin()].map(|u| u * (-0.3 * t).exp())
}

#[test]
fn tracers_follow_the_exact_flow_in_uneven_elements() {
    let scratch = Scratch::with_case(ROLLS);
    for precision in ["double", "single"] {
        scratch.run(precision).set(&format!("numerics.precision={precision}")).exits(0);
        let run = scratch.directory(precision);
        let [start, end] = ends(&run, "tracers");
        let exact = Vec::from_iter(start.iter().map(|x| integrate(*x, (1.0, 200), rolls)));
        assert_close(precision, distance(&end, &exact), 0.0, 1e-5);
        let vorticity = |[x, y, z]: [f64; 3]| 1.5 * (x + y).sin() * z.sin() * (-0.3_f64).exp();
        let sampled = run.array("particles/tracers", 50, "vorticity_x");
        let errors = end.iter().zip(&sampled).map(|(at, value)| value - vorticity(*at));
        assert_close("the vorticity", largest(errors), 0.0, 2e-5);
    }
}

#[test]
fn elements_with_fewer_points_than_a_stencil_give_a_parabola_exactly() {
    let scratch = Scratch::with_case(
        r#"grid = { points = [6, 6, 64], size = [1, 1, 1] }
walls = { bottom = "no-slip", top = "no-slip", elements = 16 }
physics = { viscosity = 0.5, body_force = [1, 0, 0] }
initial = { kind = "expression", u = "z*(1 - z)" }
time = { end = 1, dt = 0.1 }
particles.tracers.count = 500"#,
    );
    for order in ["6", "8"] {
        scratch.run(order).set(&format!("numerics.interpolation_order={order}")).exits(0);
        let [start, end] = ends(&scratch.directory(order), "tracers");
        let exact = Vec::from_iter(start.iter().map(|[x, y, z]| [x + z * (1.0 - z), *y, *z]));
        assert_close(order, distance(&end, &exact), 0.0, 1e-12);
    }
}

#[test]
fn inertial_particles_have_the_third_order_of_the_flows_steps() {
    let scratch = Scratch::with_case(ROLLS);
    let heavy = "particles.tracers.response_time=0.3 particles.tracers.region=[[0,0,1],[6,6,2]]";
    let [coarse, fine] = [0.1, 0.05].map(|dt| {
        let name = format!("{dt}");
        scratch.run(&name).set(heavy).set(&format!("time.dt={dt}")).exits(0);
        let rate = |t, [x, y, z, u, v, w]: [f64; 6]| {
            let fluid = rolls(t, [x, y, z]);
            [u, v, w, (fluid[0] - u) / 0.3, (fluid[1] - v) / 0.3, (fluid[2] - w) / 0.3]
        };
        let [start, end] = ends(&scratch.directory(&name), "tracers");
        let exact = start.iter().map(|x| {
            let start = [*x, rolls(0.0, *x)].concat().try_into().unwrap();
            *integrate(start, (1.0, 200), rate).first_chunk().unwrap()
        });
        distance(&end, &Vec::from_iter(exact))
    });
    assert!(coarse / fine > 6.5 && fine < 1e-5, "{coarse:e} and {fine:e}");
}

const STREAM: &str = r#"grid = { points = [6, 1, 8], size = [1, 1, "pi"] }
walls = { bottom = "free-slip", top = "free-slip" }
physics.viscosity = 0.1
initial = { kind = "expression", u = 0.5 }
time = { end = 2, dt = 0.1 }

[particles]
ball = { positions = [[0, 0, 1]], response_time = 2, settling = 3 }
bubble = { positions = [[0, 0, "pi - 1"]], response_time = 2, settling = -3 }
clay = { positions = [[0, 0, 1]], response_time = 2, settling = 3, at_walls = "stick" }
dust = { positions = [[0, 0, 1]], response_time = 1e-4, settling = 3 }
snow = { positions = [[0, 0, 1]], settling = 3 }
"#;

/// The height and the vertical velocity of `ball`, some time after it had these.
fn flight([z, w]: [f64; 2], t: f64) -> [f64; 2] {
    let decay = (-t / 2.0).exp();
    [z - 3.0 * t + 2.0 * (w + 3.0) * (1.0 - decay), (w + 3.0) * decay - 3.0]
}

#[test]
fn particles_rebound_stick_and_come_to_lie_where_the_exact_paths_do() {
    let scratch = Scratch::with_case(STREAM);
    scratch.run("run").exits(0);
    let run = scratch.directory("run");
    let newton = |t: f64, _| {
        let [z, w] = flight([1.0, 0.0], t);
        t - z / w
    };
    let contact = (0..20).fold(1.0, newton);
    let [z, w] = flight([0.0, -flight([1.0, 0.0], contact)[1]], 2.0 - contact);
    assert!(z > 0.1);
    for (group, exact) in [
        ("ball", [[1.0, 0.0, z], [0.5, 0.0, w]]),
        ("bubble", [[1.0, 0.0, PI - z], [0.5, 0.0, -w]]),
        ("clay", [[0.5 * contact, 0.0, 0.0], [0.0; 3]]),
        ("dust", [[1.0, 0.0, 0.0], [0.5, 0.0, 0.0]]),
        ("snow", [[1.0, 0.0, 0.0], [0.5, 0.0, 0.0]]),
    ] {
        let found = ["position", "velocity"].map(|name| vectors(&run, group, 20, name)[0]);
        assert_close(group, distance(&found, &exact), 0.0, 1e-11);
    }
}

/// Long steps take some of them beyond a wall, on which they would stay.
#[test]
fn tracers_that_settle_along_the_walls_are_mirrored_like_others() {
    let scratch = Scratch::with_case(ROLLS);
    let near = "particles.tracers.region=[[0,0,1e-9],[6,6,1e-8]] time={dt=0.02,steps=5}";
    let sideways = "walls.bottom=no-slip physics.up=[1,0,0] particles.tracers.settling=0.1";
    scratch.run("run").set(near).set(sideways).set("initial.noise=0.1").exits(0);
    let [_, end] = ends(&scratch.directory("run"), "tracers");
    assert!(end.iter().all(|[_, _, z]| *z > 0.0), "{end:?}");
}
