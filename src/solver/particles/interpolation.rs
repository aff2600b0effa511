//! Three fields at any number of points, from planes that come in any order and on any rank.
//!
//! The caller fills the pieces with its points, and then calls [`Interpolation::send_points`], gives
//! each plane as an image, calls [`Interpolation::collect_terms`], and reads the pieces.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::kernel::{Span, add_terms};
use super::ownership::Ownership;
use super::runs::{Piece, Run, SPAN};
use super::stencils::Stencils;
use crate::core::block::Block;
use crate::core::layout::Y;
use crate::core::simd::InstructionSet;
use crate::core::sys::team::Team;
use crate::parallel::transport::{Comm, Parcels};

pub struct Interpolation {
    pub(super) stencils: Stencils,
    pub(super) ownership: Ownership,
    pub(super) instructions: InstructionSet,
    /// Of this rank's own points.
    pub(super) pieces: Vec<Piece>,
    /// The runs that each peer has sent.
    guests: BTreeMap<usize, Vec<Run>>,
    /// Those that each peer has been sent.
    sent: BTreeMap<usize, Vec<RunPlace>>,
    /// All runs, in the order of their keys.
    index: Vec<(usize, RunPlace)>,
    pub(super) spare_images: Mutex<Vec<Vec<Block>>>,
}

#[derive(Clone, Copy)]
enum RunPlace {
    Own { piece: usize, run: usize },
    Guest { peer: usize, run: usize },
}

impl Interpolation {
    pub fn new(stencils: Stencils, ownership: Ownership, instructions: InstructionSet) -> Self {
        Self {
            stencils,
            ownership,
            instructions,
            pieces: Vec::new(),
            guests: BTreeMap::new(),
            sent: BTreeMap::new(),
            index: Vec::new(),
            spare_images: Mutex::default(),
        }
    }

    /// To the other ranks that have planes of their stencils. Collective.
    pub(super) fn send_points(&mut self, comm: &Comm) {
        let planes = self.stencils.points(Y);
        let mut outgoing = Parcels::new();
        self.index.clear();
        self.sent.clear();
        for (piece, Piece { runs, .. }) in self.pieces.iter().enumerate() {
            for (run, own) in runs.iter().enumerate() {
                let place = RunPlace::Own { piece, run };
                self.index.push((own.key, place));
                let stencil = (0..self.stencils.axes[Y].width).map(|k| (own.key + k) % planes);
                let owners = stencil.map(|plane| self.ownership.rank_of(plane));
                let mut peers = Vec::from_iter(owners.filter(|rank| *rank != comm.rank()));
                peers.sort_unstable();
                peers.dedup();
                for peer in peers {
                    own.pack_points(outgoing.entry(peer).or_default());
                    self.sent.entry(peer).or_default().push(place);
                }
            }
        }
        self.guests.clear();
        for (peer, bytes) in comm.deliver(self.ownership.ranks(), outgoing) {
            let runs = self.guests.entry(peer).or_default();
            let mut bytes = &bytes[..];
            while !bytes.is_empty() {
                let guest = Run::unpack_points(&mut bytes);
                self.index.push((guest.key, RunPlace::Guest { peer, run: runs.len() }));
                runs.push(guest);
            }
        }
        self.index.sort_unstable_by_key(|(key, _)| *key);
    }

    /// From those ranks. Collective.
    pub(super) fn collect_terms(&mut self, comm: &Comm) {
        let mut outgoing = Parcels::from_iter(self.sent.keys().map(|peer| (*peer, Vec::new())));
        for (peer, runs) in std::mem::take(&mut self.guests) {
            let bytes = outgoing.entry(peer).or_default();
            runs.into_iter().for_each(|run| run.pack_terms(bytes));
        }
        let incoming = comm.swap(outgoing);
        for (peer, places) in &self.sent {
            let mut bytes = &incoming[peer][..];
            places.iter().for_each(|place| self.run(*place).unpack_terms(&mut bytes));
        }
    }

    fn run(&self, place: RunPlace) -> &Run {
        match place {
            RunPlace::Own { piece, run } => &self.pieces[piece].runs[run],
            RunPlace::Guest { peer, run } => &self.guests[&peer][run],
        }
    }

    /// The runs that need a section of a plane, each with the plane's place in its stencil.
    pub(super) fn runs_at(&self, y: usize, section: usize) -> impl Iterator<Item = (usize, &Run)> {
        let planes = self.stencils.points(Y);
        (0..self.stencils.axes[Y].width).flat_map(move |plane| {
            let key = section * planes + (y + planes - plane % planes) % planes;
            let first = self.index.partition_point(|(other, _)| *other < key);
            let own = self.index[first..].iter().take_while(move |(other, _)| *other == key);
            own.map(move |(_, place)| (plane, self.run(*place)))
        })
    }

    /// Adds the terms of a section of a plane, which has these rows.
    pub(super) fn add_plane(&self, y: usize, section: usize, rows: &[f64], team: &Team) {
        let taken = self.runs_at(y, section).map(|(plane, run)| (plane, run, run.take(plane)));
        let mut taken = Vec::from_iter(taken);
        let mut spans = Vec::with_capacity(taken.iter().map(|(_, run, _)| run.tiles.len()).sum());
        for (plane, run, terms) in &mut taken {
            let own = run.points.chunks(SPAN).zip(terms.sums.chunks_mut(SPAN)).zip(&run.tiles);
            spans.extend(own.map(|((points, sums), &tile)| Span {
                plane: *plane,
                tile,
                points,
                sums,
            }));
        }
        // All runs take their turns on some rows while those are in cache.
        spans.sort_unstable_by_key(|span| span.tile);
        let each = team.run_length(spans.len());
        team.for_each(spans.chunks_mut(each), |spans| {
            add_terms(self.instructions, &self.stencils, rows, spans);
        });
        taken.into_iter().for_each(|(_, run, terms)| run.put(terms));
    }
}
