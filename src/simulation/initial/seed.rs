//! Whether a magnetic field has anything to grow from.

use num_complex::Complex64;

use crate::model::Model;
use crate::solver::Solver;

/// For the log, once the start is complete. Collective.
pub fn warn_if_unseeded(model: &Model, solver: &dyn Solver) -> Option<String> {
    let magnetic = model.equations.magnetic.filter(|magnetic| magnetic.mean == [0.0; 3])?;
    let fields = magnetic.equation.fields();
    let mut formulas = model.equations.all_formulas();
    let has_target =
        formulas.any(|(field, _, it)| fields.contains(&field) && it.as_constant() != Some(0.0));
    let modes = &solver.state().modes;
    let has_modes = modes.columns().any(|column| {
        let mut values = modes.column(column).zip((0..model.fields().len()).cycle());
        values.any(|(value, field)| fields.contains(&field) && value != Complex64::ZERO)
    });
    let [is_seeded] = solver.exchange().comm.max([f64::from(has_target || has_modes)]);
    (is_seeded == 0.0).then(|| {
        let remedy = "give magnetic.mean, magnetic.initial or magnetic.noise";
        format!("warning: nothing seeds the magnetic field, so it will stay zero; {remedy}")
    })
}
