//! The triply periodic box.

mod advection;
mod rk4;
mod solver;
mod statistics;
#[cfg(test)]
mod tests;
mod wavenumbers;

pub use solver::{Periodic, estimate_bytes, exchanged};
