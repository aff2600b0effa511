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

/// In bytes. A run's sums have left the caches by the time they are read.
const SUMS_AHEAD: usize = 2048;

const UNPOISONED: &str = "nothing panics under the lock";

/// Some [`Locations`], one in each lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Points {
    pub s: [Lanes; 3],
    /// Where its stencil starts in its section.
    pub start: [u32; LANES],
    pub cell: [u32; LANES],
}

/// Of each field at some [`Points`].
pub type Values = [Lanes; FIELDS];

/// The terms of some planes, which count from the stencil's first.
pub struct Terms {
    pub planes: Range<usize>,
    pub sums: Vec<Values>,
}

pub struct Run {
    /// The section, times the number of planes, plus the stencil's first plane.
    pub key: usize,
    pub points: Vec<Points>,
    /// Only the sum that starts at the first plane grows, and other terms wait for their turn. So
    /// no bit depends on the order of the planes, or on who has them.
    terms: Mutex<Vec<Terms>>,
}

impl Run {
    fn new(key: usize, points: Vec<Points>) -> Self {
        Self { key, points, terms: Mutex::default() }
    }

    /// What a plane is to add its terms to, and then to [`Self::put`] back.
    pub fn take(&self, plane: usize) -> Terms {
        let mut terms = self.terms.lock().expect(UNPOISONED);
        match terms.iter().position(|terms| terms.planes == (0..plane)) {
            Some(place) => Terms { planes: 0..plane + 1, ..terms.swap_remove(place) },
            None => {
                let sums = vec![Values::zeroed(); self.points.len()];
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
            let sums = first.sums.as_flattened_mut().as_flattened_mut();
            let added = second.sums.as_flattened().as_flattened();
            sums.iter_mut().zip(added).for_each(|(sum, term)| *sum += term);
            first.planes.end = second.planes.end;
            terms.remove(1);
        }
    }

    pub fn pack_points(&self, bytes: &mut Vec<u8>) {
        pack(bytes, &[self.key]);
        pack(bytes, &self.points);
    }

    pub fn unpack_points(bytes: &mut &[u8]) -> Self {
        let key = unpack(bytes)[0];
        Self::new(key, unpack(bytes))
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
        let empty = |key: &usize| {
            let [_, count] = std::mem::take(&mut table[*key]);
            vec![Points::zeroed(); (count as usize).div_ceil(LANES)]
        };
        let mut runs = Vec::from_iter(keys.iter().map(empty));
        for ((place, at), s) in self.places.iter().zip(locations.indices()).zip(locations.s()) {
            let [run, place] = place.map(usize::from);
            let points = &mut runs[run][place / LANES];
            let lane = place % LANES;
            points.start[lane] = cells[at[Z] as usize].start + FIELDS as u32 * at[X];
            points.cell[lane] = at[Z];
            points.s.iter_mut().zip(s).for_each(|(lanes, s)| lanes[lane] = *s);
        }
        self.runs.clear();
        self.runs.extend(keys.drain(..).zip(runs).map(|(key, points)| Run::new(key, points)));
    }

    /// Once all planes have added their terms: the fields plus `offset`, at each position.
    pub fn read(&mut self, offset: [f64; FIELDS], values: &mut Vec<[f64; FIELDS]>) {
        let sums = Vec::from_iter(self.runs.iter_mut().map(|run| {
            let terms = run.terms.get_mut().expect(UNPOISONED);
            let [Terms { sums, .. }] = &terms[..] else { unreachable!("all planes have come") };
            &sums[..]
        }));
        values.clear();
        values.extend(self.places.iter().map(|place| {
            let [run, place] = place.map(usize::from);
            let sums = &sums[run][place / LANES];
            prefetch_after(&sums[0][..1], SUMS_AHEAD + place % LANES * size_of::<[f64; FIELDS]>());
            std::array::from_fn(|field| sums[field][place % LANES] + offset[field])
        }));
        self.runs.clear();
    }
}
