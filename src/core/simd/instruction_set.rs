//! Finds what the CPU has, and runs a kernel with it.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Kernel;
#[cfg(not(target_arch = "x86_64"))]
use super::portable;
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::core::block::Number;

/// From slowest to fastest. AVX2 and AVX-512 give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InstructionSet {
    /// What every CPU of the architecture has: SSE2 on x86-64, NEON on AArch64.
    Baseline,
    Avx2,
    Avx512,
}

impl InstructionSet {
    const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// Those that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|set| set.is_available()).collect()
    }

    /// A CPU that has it has all slower ones.
    #[inline]
    pub fn fastest() -> Self {
        static FASTEST: LazyLock<InstructionSet> = LazyLock::new(|| {
            InstructionSet::available().pop().expect("every CPU has the baseline")
        });
        *FASTEST
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub fn gives_same_bits_as(self, other: Self) -> bool {
        (self == Self::Baseline) == (other == Self::Baseline)
    }

    fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && Self::Avx2.is_available()
            }
            other => other == Self::Baseline,
        }
    }

    #[inline]
    pub fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
        T::run(self, kernel)
    }
}

/// A number that kernels can compute with.
pub trait Real: Number {
    fn run<K: Kernel<Self>>(instructions: InstructionSet, kernel: K) -> K::Output;
}

macro_rules! real {
    ($number:ident: $baseline_width:literal, $sse2:ident, $avx2:ident, $avx512:ident) => {
        impl Real for $number {
            #[inline]
            fn run<K: Kernel<Self>>(instructions: InstructionSet, kernel: K) -> K::Output {
                assert!(
                    instructions <= InstructionSet::fastest(),
                    "this CPU lacks the instructions"
                );
                match instructions {
                    // SAFETY: the assertion found the features that the function enables.
                    #[cfg(target_arch = "x86_64")]
                    InstructionSet::Avx2 => unsafe { x86::$avx2(kernel) },
                    // SAFETY: as above.
                    #[cfg(target_arch = "x86_64")]
                    InstructionSet::Avx512 => unsafe { x86::$avx512(kernel) },
                    // SAFETY: every such CPU has SSE2.
                    #[cfg(target_arch = "x86_64")]
                    InstructionSet::Baseline => unsafe { x86::$sse2(kernel) },
                    #[cfg(not(target_arch = "x86_64"))]
                    _ => portable::run::<Self, $baseline_width, K>(kernel),
                }
            }
        }
    };
}
real!(f64: 2, run_sse2, run_avx2, run_avx512);
real!(f32: 4, run_sse2_single, run_avx2_single, run_avx512_single);
