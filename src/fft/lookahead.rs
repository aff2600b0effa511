//! Memory that a pass will need next, fetched into the cache while a transform computes.
//!
//! A transform is bound by arithmetic and the copies around it by memory, and the hardware's
//! prefetcher cannot follow blocks that lie a row apart.

use crate::block::Block;

/// Of [`Block::BYTES`] bytes. It is never read through, so it may outlive its array.
pub type Address = usize;

#[derive(Default)]
pub struct Lookahead {
    addresses: Vec<Address>,
    taken: usize,
    transforms: usize,
}

impl Lookahead {
    /// Starts afresh. What is added will be spread over this many transforms.
    pub fn restart(&mut self, transforms: usize) -> &mut Self {
        self.addresses.clear();
        (self.taken, self.transforms) = (0, transforms);
        self
    }

    /// Adds a block's worth of memory from each of `starts` on.
    pub fn add<'a, T: 'a>(&mut self, starts: impl Iterator<Item = &'a T>) {
        self.addresses.extend(starts.map(|start| std::ptr::from_ref(start).addr()));
    }

    pub fn add_run<T>(&mut self, run: &[T]) {
        self.add(run.iter().step_by(Block::BYTES / size_of::<T>()));
    }

    /// The share of the next transform.
    pub fn take(&mut self) -> &[Address] {
        let start = self.taken;
        self.taken += (self.addresses.len() - start).div_ceil(self.transforms.max(1));
        self.transforms = self.transforms.saturating_sub(1);
        &self.addresses[start..self.taken]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_is_handed_out_once_and_evenly() {
        let (blocks, mut ahead) = ([Block::ZERO; 8], Lookahead::default());
        ahead.restart(3).add_run(bytemuck::cast_slice::<_, f64>(&blocks));
        let shares = [(); 4].map(|()| ahead.take().to_vec());
        assert_eq!(shares.each_ref().map(Vec::len), [3, 3, 2, 0]);
        let starts = blocks.iter().map(|block| std::ptr::from_ref(block).addr());
        assert!(shares.concat().into_iter().eq(starts));
    }
}
