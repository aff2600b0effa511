//! Starts, resumes and refusals.

use virvel_rigs::{Scratch, assert_close, assert_mentions};

use super::{TANGLED, assert_solenoidal, last};

#[test]
fn every_start_loses_its_divergence() {
    let scratch = Scratch::with_case(TANGLED);
    let energy = |name| scratch.directory(name).series("magnetic_energy")[0];
    let formulas = "magnetic.initial=[sin(x)+sin(y),0,1] output.fields.steps=4";
    for kind in ["expression", "random"] {
        let run = scratch.run(kind).set(formulas).set(&format!("initial.kind={kind}"));
        let log = run.exits(0).stdout;
        assert_mentions(&log, &["of the magnetic energy", "projection 25.00%"]);
        assert_close("energy", energy(kind), 0.75, 1e-14);
    }
    scratch.run("noisy").set("magnetic.noise=1 initial.add.by=cos(x+y)").exits(0);

    // The file has its field, so the formula is not used for any component.
    let file = "initial.kind=file initial.path=expression/fields/step_00000000.h5";
    assert_mentions(&scratch.run("file").set(file).exits(0).stdout, &["magnetic.initial is not"]);
    assert_close("energy", energy("file"), 0.75, 1e-14);
    let renamed = "initial.names={bx=w,by=0,bz=0} grid.points=[16,12,10]";
    scratch.run("renamed").set(file).set(renamed).exits(0);
    assert_close("energy", energy("renamed"), 0.08, 1e-14);

    for name in ["expression", "random", "noisy", "file", "renamed"] {
        assert_solenoidal(&scratch.directory(name), 1e-14);
    }
}

#[test]
fn a_branch_may_change_the_diffusivity_the_mean_and_the_precision_but_not_the_fields() {
    let scratch = Scratch::with_case(TANGLED);
    scratch.run("single").set("numerics.precision=single").exits(0);
    assert!(last(&scratch.directory("single"), "magnetic_divergence") > 1e-11);
    let branch = |name| {
        let run = scratch.run(name).args("--from single/checkpoints/step_00000004");
        run.set("time.steps=6").args("--allow-change precision")
    };
    let changes = "magnetic.diffusivity=0.06 magnetic.mean=[0,0,1]";
    let error = branch("double").set(changes).exits(2).error();
    assert_mentions(&error, &["--allow-change magnetic.diffusivity"]);
    let error = branch("double").args("--unset magnetic").exits(2).error();
    assert_mentions(&error, &["cannot drop a magnetic field"]);

    branch("double").set(changes).args("--allow-change diffusivity --allow-change mean").exits(0);
    let [single, double] = ["single", "double"].map(|name| scratch.directory(name));
    assert_close("div(B)", last(&double, "magnetic_divergence"), 0.0, 1e-14);
    let ratio = last(&double, "magnetic_dissipation") / last(&single, "magnetic_dissipation");
    assert_close("dissipation", ratio, 2.0, 0.01);
}

#[test]
fn what_cannot_be_is_refused_with_its_cause() {
    let scratch = Scratch::with_case(TANGLED);
    for (overrides, parts) in [
        ("walls.elements=2", ["case.toml:6: magnetic", "no conditions for a magnetic field"]),
        ("les.model=amd", ["cannot go with [les]", "subgrid Maxwell stress"]),
        ("magnetic.initial=[0,sin(y),0]", ["magnetic.initial: y entry", "all a gradient"]),
        ("initial.kind=random magnetic.initial=[0,0,1/sin(x)]", ["z entry", "not finite"]),
        ("magnetic.mean=[1e20,0,0] numerics.precision=single", ["magnetic.mean", "single"]),
        ("scalars.bx.diffusivity=1", ["scalars.bx", "clash with [magnetic]"]),
        ("scalars.magnetic.diffusivity=1", ["scalars.magnetic", "clash with [magnetic]"]),
        ("define.bz=u", ["define.bz", "a field of [magnetic]"]),
    ] {
        assert_mentions(&scratch.virvel("check case.toml").set(overrides).exits(2).error(), &parts);
    }
    let without = || scratch.virvel("check case.toml --unset magnetic");
    assert_mentions(&without().set("initial.add.bx=1").exits(2).error(), &["only with [magnetic]"]);
    without().set("scalars.bx.diffusivity=1 initial.add.bx=1").exits(0);
}

#[test]
fn a_field_that_nothing_seeds_is_warned_of() {
    const WARNING: &str = "nothing seeds the magnetic field";
    let scratch = Scratch::with_case(TANGLED);
    let bare = "magnetic.mean=[0,0,0] magnetic.initial=[0,0,0]";
    let is_warned = |name: &str, overrides: &str| {
        let log = scratch.run(name).set(bare).set(overrides).ranks(2).exits(0).stdout;
        let is_zero = last(&scratch.directory(name), "magnetic_energy") == 0.0;
        assert_eq!(log.contains(WARNING), is_zero, "{overrides}");
        is_zero
    };
    let sponge = "sponge.rate=1 sponge.bottom=1";
    assert!(is_warned("bare", &format!("{sponge} output.fields.steps=4")));
    assert!(is_warned("file", "initial.kind=file initial.path=bare/fields/step_00000004.h5"));
    for (name, seed) in [
        ("mean", "magnetic.mean=[0,1,0]"),
        ("noise", "magnetic.noise=1e-9"),
        ("formula", "magnetic.initial=[0,0,sin(x)] initial.kind=random"),
        ("target", &format!("{sponge} sponge.target.bx=1")),
    ] {
        assert!(!is_warned(name, seed));
    }
}
