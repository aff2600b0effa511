//! The points to interpolate at, in runs that need the same planes.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::locating::Locations;
use super::stencils::{FIELDS, Stencils};
use crate::core::block::{LANES, Lanes};
use crate::core::layout::{X, Y, Z};
use crate::core::packing::{pack, unpack};
use crate::core::simd::prefetch_after;

/// The points that a thread takes at a time.
pub const PIECE: usize = 4096;

/// The [`Points`] in a span. With a particle for every 16 cells, its rows take 100 kB.
pub const SPAN: usize = 32;

/// In bytes. A run has left the caches since it was last used, so each point fetches a share of
/// what lies this far on.
const AHEAD: usize = 2048;

const UNPOISONED: &str = "nothing panics under the lock";

/// Some [`Locations`], one in each lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Points {
    pub s: [Lanes; 3],
    /// Where its stencil starts in its section.
    pub start: [u32; LANES],
    pub cell: [u32; LANES],
}

/// Of each field at some [`Points`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Values(pub [Lanes; FIELDS]);

/// The terms of some planes, which count from the stencil's first.
pub struct Terms {
    pub planes: Range<usize>,
    pub sums: Vec<Values>,
}

#[derive(Default)]
pub struct Run {
    /// The section, times the number of planes, plus the stencil's first plane.
    pub key: usize,
    pub points: Vec<Points>,
    /// For each span, the tile in its middle.
    pub tiles: Vec<u32>,
    /// Only the sum that starts at the first plane grows, and other terms wait for their turn. So
    /// no bit depends on the order of the planes, or on who has them.
    terms: Mutex<Vec<Terms>>,
    /// The memory of the last stage's sums.
    spare: Mutex<Vec<Values>>,
}

/// With room for just so many, unless it already has a little more.
fn fit<T: Zeroable + Clone>(values: &mut Vec<T>, count: usize) {
    values.reserve_exact(count.saturating_sub(values.len()));
    values.resize(count, T::zeroed());
    values.shrink_to(count + count / 4 + 1);
}

impl Run {
    fn find_tiles(&mut self, stencils: &Stencils) {
        let length = stencils.row_length() as u32;
        self.tiles.clear();
        self.tiles.extend(self.points.chunks(SPAN).map(|span| {
            let middle = &span[span.len() / 2];
            stencils.tile(middle.start[0] % length / FIELDS as u32, middle.cell[0])
        }));
    }

    /// What a plane is to add its terms to, and then to [`Self::put`] back.
    pub fn take(&self, plane: usize) -> Terms {
        let mut terms = self.terms.lock().expect(UNPOISONED);
        match terms.iter().position(|terms| terms.planes == (0..plane)) {
            Some(place) => Terms { planes: 0..plane + 1, ..terms.swap_remove(place) },
            None => {
                let mut sums = std::mem::take(&mut *self.spare.lock().expect(UNPOISONED));
                sums.clear();
                fit(&mut sums, self.points.len());
                Terms { planes: plane..plane + 1, sums }
            }
        }
    }

    pub fn put(&self, new: Terms) {
        let mut terms = self.terms.lock().expect(UNPOISONED);
        terms.push(new);
        terms.sort_unstable_by_key(|terms| terms.planes.start);
        while let [first, second, ..] = &mut terms[..]
            && first.planes == (0..second.planes.start)
        {
            let sums: &mut [f64] = bytemuck::must_cast_slice_mut(&mut first.sums);
            let added: &[f64] = bytemuck::must_cast_slice(&second.sums);
            sums.iter_mut().zip(added).for_each(|(sum, term)| *sum += term);
            first.planes.end = second.planes.end;
            terms.remove(1);
        }
    }

    pub fn pack_points(&self, bytes: &mut Vec<u8>) {
        pack(bytes, &[self.key]);
        pack(bytes, &self.points);
        pack(bytes, &self.tiles);
    }

    pub fn unpack_points(bytes: &mut &[u8]) -> Self {
        let key = unpack(bytes)[0];
        Self { key, points: unpack(bytes), tiles: unpack(bytes), ..Self::default() }
    }

    pub fn pack_terms(self, bytes: &mut Vec<u8>) {
        let terms = self.terms.into_inner().expect(UNPOISONED);
        pack(bytes, &Vec::from_iter(terms.iter().map(|it| [it.planes.start, it.planes.end])));
        terms.iter().for_each(|terms| pack(bytes, &terms.sums));
    }

    pub fn unpack_terms(&self, bytes: &mut &[u8]) {
        for [start, end] in unpack::<[usize; 2]>(bytes) {
            self.put(Terms { planes: start..end, sums: unpack(bytes) });
        }
    }
}

/// Up to [`PIECE`] points.
#[derive(Default)]
pub struct Piece {
    pub runs: Vec<Run>,
    /// Of each point: its run, and its place in that.
    places: Vec<[u16; 2]>,
}

/// One thread's.
#[derive(Default)]
pub struct PieceScratch {
    pub locations: Locations,
    /// By key, the place of its run and how many points that has. They are zero between uses.
    table: Vec<[u32; 2]>,
    /// Of each run.
    keys: Vec<usize>,
}

impl Piece {
    /// For a point, with its sums.
    pub const BYTES_EACH: usize =
        (size_of::<Points>() + size_of::<Values>()) / LANES + size_of::<[u16; 2]>();

    /// Takes the points of the scratch's locations. Each run keeps their order.
    pub fn fill(&mut self, stencils: &Stencils, scratch: &mut PieceScratch) {
        let PieceScratch { locations, table, keys } = scratch;
        let planes = stencils.points(Y);
        table.resize(stencils.sections.len() * planes, [0; 2]);
        let table = &mut table[..];
        let cells = &stencils.cells[..];
        self.places.resize(locations.count(), [0; 2]);
        for (place, at) in self.places.iter_mut().zip(locations.indices()) {
            let key = cells[at[Z] as usize].section as usize * planes + at[Y] as usize;
            let [run, count] = &mut table[key];
            if *count == 0 {
                *run = keys.len() as u32;
                keys.push(key);
            }
            *place = [*run as u16, *count as u16];
            *count += 1;
        }
        // The last stage had nearly the same runs, whose memory needs no new pages and no zeros.
        // Spare lanes keep old points: those lie in the same section, and lanes never mix.
        let mut runs = Vec::from_iter(keys.drain(..).map(|key| Run { key, ..Run::default() }));
        for old in self.runs.drain(..) {
            let [run, count] = table[old.key];
            if count > 0 {
                runs[run as usize] = old;
            }
        }
        for run in &mut runs {
            let [_, count] = std::mem::take(&mut table[run.key]);
            fit(&mut run.points, (count as usize).div_ceil(LANES));
            run.terms.get_mut().expect(UNPOISONED).clear();
        }
        for ((place, at), s) in self.places.iter().zip(locations.indices()).zip(locations.s()) {
            let [run, place] = place.map(usize::from);
            let points = &mut runs[run].points[place / LANES];
            let lane = place % LANES;
            prefetch_after(&points.s[0][..1], AHEAD + lane * size_of::<Points>() / LANES);
            points.start[lane] = cells[at[Z] as usize].start + FIELDS as u32 * at[X];
            points.cell[lane] = at[Z];
            points.s.iter_mut().zip(s).for_each(|(lanes, s)| lanes[lane] = *s);
        }
        runs.iter_mut().for_each(|run| run.find_tiles(stencils));
        self.runs = runs;
    }

    /// Once all planes have added their terms: the fields plus `offset`, at each position.
    pub fn read(&mut self, offset: [f64; FIELDS], values: &mut Vec<[f64; FIELDS]>) {
        let sums = Vec::from_iter(self.runs.iter_mut().map(|run| {
            let terms = run.terms.get_mut().expect(UNPOISONED);
            assert_eq!(terms.len(), 1, "all planes have come");
            let sums = run.spare.get_mut().expect(UNPOISONED);
            *sums = terms.remove(0).sums;
            &sums[..]
        }));
        values.clear();
        values.extend(self.places.iter().map(|place| {
            let [run, place] = place.map(usize::from);
            let Values(sums) = &sums[run][place / LANES];
            prefetch_after(&sums[0][..1], AHEAD + place % LANES * size_of::<[f64; FIELDS]>());
            std::array::from_fn(|field| sums[field][place % LANES] + offset[field])
        }));
    }
}
