//! Vector arithmetic from one generic source, with the instruction set picked at run time.

mod checksum;
mod complex;
mod instruction_set;
mod peak;
#[cfg(not(target_arch = "x86_64"))]
mod portable;
mod prefetch;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use checksum::{Checksum, Numbers};
pub use complex::Complex;
pub use instruction_set::{InstructionSet, Real};
pub use peak::Peak;
pub use prefetch::{prefetch_after, prefetch_block, prefetch_page_after};
pub use vector::{Kernel, Tile, Vector};
