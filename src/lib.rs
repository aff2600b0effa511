//! Pseudo-spectral simulation of turbulence on a distributed 3-D FFT.
//!
//! The solver is the `virvel` program. This library offers its transform: see [`Fft3d`].
//!
//! ```no_run
//! use virvel::{Fft3d, Transpose, World};
//!
//! let world = World::join();
//! let mut fft = Fft3d::new(&world, [256, 128, 175], Transpose::Auto)?;
//! let (mut points, mut modes) = (fft.new_points(), fft.new_modes());
//! points.fill(1.0);
//! fft.forward(points.view(), modes.view_mut());
//! fft.inverse(modes.view(), points.view_mut());
//! # Ok::<(), virvel::Error>(())
//! ```
//!
//! The arrays are those of the [`ndarray`] and [`num_complex`] that are re-exported here, so that a
//! program need not match their versions.

mod block;
mod case;
// Public only for `main.rs`, and no part of the interface.
#[doc(hidden)]
pub mod cli;
mod diagnose;
mod error;
mod fft;
mod grid;
mod launch;
mod layout;
mod legendre;
mod library;
mod output;
mod physics;
mod progress;
mod simd;
mod simulation;
mod spectral;
mod sys;
#[cfg(test)]
mod testing;
mod transport;
mod transpose;
mod watchdog;

pub use error::Error;
pub use library::{Fft3d, World};
pub use transpose::Transpose;
pub use {ndarray, num_complex};
