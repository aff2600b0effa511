//! A checksum of numbered blocks that can be formed in any order, and in parts that add up.
//!
//! Each of a block's 32 words of 32 bits has a sum of its own. Word j of block n adds a x + b y
//! modulo 2^32, where x and y are its signed halves, and a and b those of a key, made odd. That is
//! the inner product of Carter and Wegman (1979), in one instruction. Any change to one half
//! changes the sum, and changes to two in the same sum cancel for about one key in 2^15.
//!
//! The key is k xor (k >> 16), with k = n f + f^2 and f = [`FACTORS`]`[j mod 16]`. Without the shift, a
//! would be the same for blocks that are 2^16 apart.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::AddAssign;

use super::InstructionSet;
use crate::core::block::Block;

const WORDS: usize = Block::BYTES / size_of::<u32>();
/// The two halves of a block share them.
const KEYS: usize = WORDS / 2;
const ODD: u32 = 0x0001_0001;

/// The odd powers of 2^32 over the golden ratio.
const FACTORS: [u32; KEYS] = {
    let mut factors = [0x9e37_79b9_u32; KEYS];
    let mut j = 1;
    while j < KEYS {
        factors[j] = factors[j - 1].wrapping_mul(factors[0]).wrapping_mul(factors[0]);
        j += 1;
    }
    factors
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Checksum(pub [u32; WORDS]);

/// Of some blocks: the first has this one, and each further one `stride` more.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub first: usize,
    pub stride: usize,
}

impl Checksum {
    /// All instruction sets give the same.
    #[inline]
    pub fn add<'a>(
        &mut self,
        instructions: InstructionSet,
        numbers: Numbers,
        blocks: impl Iterator<Item = &'a Block>,
    ) {
        assert!(instructions <= InstructionSet::fastest(), "this CPU lacks the instructions");
        // SAFETY: the assertion found the features that the function enables.
        unsafe {
            match instructions {
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => avx2(self, numbers, blocks),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => avx512(self, numbers, blocks),
                _ => baseline(self, numbers, blocks),
            }
        }
    }
}

impl AddAssign for Checksum {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, term)| *sum = sum.wrapping_add(term));
    }
}

#[inline(always)]
fn multiples(number: usize, with_square: bool) -> [u32; KEYS] {
    let mut keys = FACTORS;
    for key in &mut keys {
        *key = key.wrapping_mul((number as u32).wrapping_add(if with_square { *key } else { 0 }));
    }
    keys
}

/// Compilers do not find these instructions for the plain loop.
macro_rules! checksum {
    ($(#[$attribute:meta])* $name:ident($vector:ty): $add:expr, $key:expr, $inner_product:expr) => {
        $(#[$attribute])*
        unsafe fn $name<'a>(
            checksum: &mut Checksum,
            Numbers { first, stride }: Numbers,
            blocks: impl Iterator<Item = &'a Block>,
        ) {
            const PARTS: usize = size_of::<[u32; KEYS]>() / size_of::<$vector>();
            type Half = [$vector; PARTS];
            let keys = [multiples(first, true), multiples(stride, false), [ODD; KEYS]];
            // SAFETY: both are plain integers, of one size.
            let [mut keys, steps, odd] = unsafe { transmute::<[[u32; KEYS]; 3], [Half; 3]>(keys) };
            // SAFETY: likewise.
            let mut sums = unsafe { transmute::<Checksum, [Half; 2]>(*checksum) };
            for block in blocks {
                // SAFETY: likewise, for the bits of numbers.
                let words = unsafe { transmute::<Block, [Half; 2]>(*block) };
                for part in 0..PARTS {
                    let key = $key(keys[part], odd[part]);
                    for half in 0..2 {
                        let term = $inner_product(words[half][part], key);
                        sums[half][part] = $add(sums[half][part], term);
                    }
                    keys[part] = $add(keys[part], steps[part]);
                }
            }
            // SAFETY: as above.
            *checksum = unsafe { transmute::<[Half; 2], Checksum>(sums) };
        }
    };
}

#[cfg(target_arch = "x86_64")]
checksum!(
    #[target_feature(enable = "sse2")]
    baseline(__m128i): _mm_add_epi32,
    |k, odd| _mm_or_si128(_mm_xor_si128(k, _mm_srli_epi32::<16>(k)), odd),
    _mm_madd_epi16
);
#[cfg(target_arch = "x86_64")]
checksum!(
    #[target_feature(enable = "avx2")]
    avx2(__m256i): _mm256_add_epi32,
    |k, odd| _mm256_or_si256(_mm256_xor_si256(k, _mm256_srli_epi32::<16>(k)), odd),
    _mm256_madd_epi16
);
#[cfg(target_arch = "x86_64")]
checksum!(
    #[target_feature(enable = "avx512f,avx512bw")]
    avx512(__m512i): _mm512_add_epi32,
    |k, odd| _mm512_or_si512(_mm512_xor_si512(k, _mm512_srli_epi32::<16>(k)), odd),
    _mm512_madd_epi16
);
#[cfg(target_arch = "aarch64")]
checksum!(
    #[target_feature(enable = "neon")]
    baseline(uint32x4_t): vaddq_u32,
    |k, odd| vorrq_u32(veorq_u32(k, vshrq_n_u32::<16>(k)), odd),
    |words, keys| {
        let words = vreinterpretq_s16_u32(words);
        let keys = vreinterpretq_s16_u32(keys);
        let low = vmull_s16(vget_low_s16(words), vget_low_s16(keys));
        vreinterpretq_u32_s32(vpaddq_s32(low, vmull_high_s16(words, keys)))
    }
);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
checksum!(baseline(u32): u32::wrapping_add, |k: u32, odd| (k ^ (k >> 16)) | odd, inner_product);

#[cfg(any(test, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn inner_product(word: u32, key: u32) -> u32 {
    let product = |shift: u32| i32::from((word >> shift) as i16) * i32::from((key >> shift) as i16);
    product(0).wrapping_add(product(16)) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDE_WORDS: usize = Block::BYTES / size_of::<u64>();

    fn sum(set: InstructionSet, first: usize, stride: usize, blocks: &[Block]) -> Checksum {
        let mut checksum = Checksum::default();
        checksum.add(set, Numbers { first, stride }, blocks.iter());
        checksum
    }

    /// Zeros, signs alone, equal words and noise: the first three are where a weak sum fails.
    fn samples() -> impl Iterator<Item = Vec<Block>> {
        let words: [fn(u64) -> u64; 4] = [
            |_| 0,
            |at| (at % 3 / 2) << 63,
            |at| 1 + at / 16,
            |at| (at + 1).pow(5).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        ];
        let block = |word: fn(u64) -> u64, number: u64| {
            bytemuck::must_cast::<[u64; WIDE_WORDS], _>(std::array::from_fn(|at| {
                word(16 * number + at as u64)
            }))
        };
        words.into_iter().map(move |word| (0..5).map(|number| block(word, number)).collect())
    }

    #[test]
    fn parts_add_up_to_the_formula_with_every_instruction_set() {
        for blocks in samples() {
            let expected = std::array::from_fn(|j| {
                let words = blocks.iter().map(|it| bytemuck::must_cast::<_, [u32; WORDS]>(*it)[j]);
                let factor = FACTORS[j % KEYS];
                let keys = (7..).step_by(65).map(|n| factor.wrapping_mul(factor.wrapping_add(n)));
                let keys = keys.map(|k| (k ^ (k >> 16)) | ODD);
                let terms = words.zip(keys).map(|(word, key)| inner_product(word, key));
                terms.fold(0, u32::wrapping_add)
            });
            for set in InstructionSet::available() {
                let mut parts = sum(set, 7 + 2 * 65, 65, &blocks[2..]);
                parts += sum(set, 7, 65, &blocks[..1]);
                parts.add(set, Numbers { first: 7 + 65, stride: 0 }, blocks[1..2].iter());
                assert_eq!(parts, Checksum(expected));
            }
        }
    }

    /// Blocks may also change places with those of another message, a power of two away.
    #[test]
    fn every_flipped_bit_and_every_swap_of_words_or_blocks_changes_it() {
        let set = InstructionSet::fastest();
        for (blocks, first) in samples().zip([0, 1, 1 << 28, usize::MAX / 3]) {
            let check = |stride: usize, change: &dyn Fn(&mut [u64])| {
                let mut other = blocks.clone();
                change(bytemuck::cast_slice_mut(&mut other));
                let is_same = bytemuck::cast_slice::<_, u64>(&other)
                    == bytemuck::cast_slice::<_, u64>(&blocks);
                let [changed, sound] = [&other, &blocks].map(|it| sum(set, first, stride, it));
                assert_eq!(changed == sound, is_same);
            };
            for one in 0..blocks.len() * WIDE_WORDS {
                (0..64).for_each(|bit| check(1, &|words| words[one] ^= 1 << bit));
                check(1, &|words| words[one] = words[one].rotate_left(16));
                for other in 0..one {
                    check(1, &|words| words.swap(one, other));
                    check(1, &|words| [one, other].into_iter().for_each(|at| words[at] ^= 1 << 63));
                }
            }
            for power in 0..31 {
                check(1 << power, &|words| words[..2 * WIDE_WORDS].rotate_left(WIDE_WORDS));
            }
        }
    }
}
