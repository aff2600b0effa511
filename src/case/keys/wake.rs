//! `[wake]`: the wake of a towed sphere, in units of its speed U and its diameter D.

use crate::case::reader::Reader;
use crate::case::values::*;
use crate::physics::{Buoyancy, Formula};

#[derive(Clone, Debug)]
pub struct WakeOptions {
    pub reynolds: f64,
    /// N, if the fluid is stratified.
    pub buoyancy_frequency: Option<f64>,
    pub prandtl: f64,
}

impl WakeOptions {
    pub(super) fn viscosity(&self) -> f64 {
        1.0 / self.reynolds
    }

    pub(super) fn buoyancy(&self) -> Option<Buoyancy> {
        self.buoyancy_frequency.map(|n| Buoyancy {
            diffusivity: self.viscosity() / self.prandtl,
            n_squared: Formula::new(move |_, _, _| n * n),
        })
    }
}

pub(super) fn read(reader: &mut Reader) -> Option<WakeOptions> {
    reader.only_with("[wake]", reader.has("wake"), "wake", |reader| {
        let reynolds = reader.required("wake.reynolds", positive, "5000");
        let froude = reader.optional("wake.froude", positive);
        let stratified =
            reader.only_with("wake.froude", reader.has("wake.froude"), "wake.froude", |reader| {
                let convention = reader.required(
                    "wake.froude_convention",
                    choice(&["2U/ND", "U/ND"]),
                    r#""2U/ND" or "U/ND""#,
                );
                (
                    if convention == "2U/ND" { 2.0 } else { 1.0 },
                    reader.defaulted("wake.prandtl", positive, 1.0),
                )
            });
        let (speed, prandtl) = stratified.unwrap_or((1.0, 1.0));
        WakeOptions { reynolds, buoyancy_frequency: froude.map(|froude| speed / froude), prandtl }
    })
}
