//! What a case will need on a number of ranks, from arithmetic alone.

use bytesize::ByteSize;
use serde::Serialize;

use super::computing::plane_parts;
use super::cost::STAGES;
use super::outputs::{self, Footprint, OutputMemory, expected_count};
use super::particles::ParticleLoad;
use super::ranks::AlikeRanks;
use crate::case::{Case, InitialField, Stepping};
use crate::core::block::Block;
use crate::core::grid::Grid;
use crate::core::layout::{Layout, Y, Z};
use crate::core::numerics::{Dealias, Numerics, Precision};
use crate::parallel::Spread;
use crate::parallel::transport::probe_bytes;
use crate::simulation::initial;
use crate::solver::STABLE_CFL;
use crate::spectral::{Sharing, Spectrum};

#[derive(Serialize)]
pub struct Resources {
    pub points: [usize; 3],
    #[serde(skip)]
    point_count: f64,
    /// With phase shifts, the box round the sphere of those that are kept.
    pub modes: [usize; 3],
    pub numerics: Numerics,
    pub ranks: usize,
    pub threads: usize,
    /// Where columns run along z, the kx planes that a rank holds in spectral space.
    pub x_planes_per_rank: Option<Spread>,
    pub planes_per_rank: Spread,
    pub columns_per_rank: Spread,
    pub ranks_without_planes: usize,
    /// Of a two-dimensional run: what more ranks and threads can give.
    pub two_dimensional: Option<String>,
    /// Of all groups.
    pub particles: f64,
    /// The mean work of a rank over the most, in the worse of the two passes.
    pub balance: f64,
    /// Between two ranks under `alltoall` and `pairwise`.
    pub largest_message_bytes: f64,
    pub exchanged_bytes_per_step: f64,
    /// The solver's arrays, without what MPI and HDF5 take.
    pub memory_bytes_per_rank: Spread,
    pub memory_bytes: f64,
    /// What the copies of the state add to that under `launch`.
    pub copies_bytes_per_rank: Spread,
    pub copies_bytes: f64,
    pub checkpoint_bytes: f64,
    pub snapshot_bytes: f64,
    /// With one more than is kept, since pruning follows writing.
    pub checkpoints_disk_bytes: f64,
    /// None where the count depends on steps that adapt.
    pub snapshots: Option<f64>,
    pub other_outputs: Vec<Footprint>,
    pub warnings: Vec<String>,
}

impl Resources {
    pub fn new(case: &Case, ranks: usize, threads: usize) -> Self {
        let layout = case.grid.layout(ranks);
        let exchanged = case.problem().plan().step.exchanged();
        let alike = AlikeRanks::of(&layout);
        let spread = |count: &dyn Fn(usize) -> usize| alike.spread(|rank| count(rank) as f64);
        let planes = spread(&|rank| layout.planes(rank).len());
        let groups = spread(&|rank| layout.groups(rank).len());
        let blocks = |planes: usize, groups: usize| planes as f64 * groups as f64;
        let pair = |from, to| blocks(layout.planes(from).len(), layout.groups(to).len());
        let moved =
            blocks(layout.points[Y], layout.group_count()) - alike.sum(|rank| pair(rank, rank));
        // The lowest ranks hold the largest shares.
        let largest = if ranks > 1 { pair(0, 1).max(pair(1, 0)) } else { 0.0 };
        let memory = alike.spread(rank_bytes(case, layout, threads));
        let copied_fields =
            if case.parallel.copies { 2 * case.problem().plan().unknowns } else { 0 };
        let particles = ParticleLoad::of(case);
        let copied_particles =
            if case.parallel.copies { 2.0 * particles.stored_bytes } else { 0.0 };
        let copies = alike.spread(|rank| {
            Spectrum::estimate_bytes(&layout, rank, copied_fields)
                + copied_particles * layout.share_of_planes(rank)
        });
        let checkpoint_bytes = outputs::checkpoint_bytes(case);
        let columns_per_rank = match (layout.numerics.dealias, layout.column_axis) {
            // A sphere's are counted as they are stored, in whole groups.
            (Dealias::PhaseShift, Y) => spread(&|rank| layout.groups(rank).len() * layout.lanes()),
            _ => Spread::of((0..ranks).map(|rank| layout.columns(rank).len() as f64)),
        };
        Self {
            points: layout.points,
            point_count: case.grid.point_count(),
            modes: layout.modes,
            numerics: layout.numerics,
            ranks,
            threads,
            x_planes_per_rank: (layout.column_axis == Z)
                .then(|| spread(&|rank| layout.x_planes(rank).len())),
            planes_per_rank: planes,
            columns_per_rank,
            ranks_without_planes: ranks.saturating_sub(layout.most_plane_owners()),
            two_dimensional: two_dimensional(&case.grid),
            particles: particles.count,
            balance: (planes.mean / planes.max).min(groups.mean / groups.max),
            largest_message_bytes: largest * (exchanged.outbound * Block::BYTES) as f64,
            exchanged_bytes_per_step: moved
                * STAGES
                * ((exchanged.inbound + exchanged.outbound) * Block::BYTES) as f64,
            memory_bytes_per_rank: memory,
            memory_bytes: (memory.mean * ranks as f64).round(),
            copies_bytes_per_rank: copies,
            copies_bytes: (copies.mean * ranks as f64).round(),
            checkpoint_bytes,
            snapshot_bytes: outputs::snapshot_bytes(case),
            checkpoints_disk_bytes: checkpoint_bytes * (case.output.keep_checkpoints as f64 + 1.0),
            snapshots: case
                .output
                .fields
                .as_ref()
                .map_or(Some(0.0), |fields| expected_count(case, fields)),
            other_outputs: outputs::footprints(case),
            warnings: warnings(case),
        }
    }

    /// The size up to which links are timed.
    pub fn probe_bytes(&self) -> usize {
        probe_bytes(self.largest_message_bytes as usize)
    }

    /// Labelled lines for the log and for `check`.
    pub fn lines(&self) -> Vec<String> {
        let times = |[x, y, z]: [usize; 3]| format!("{x} x {y} x {z}");
        let range = |Spread { min, max, .. }| {
            if min == max { format!("{max}") } else { format!("{min} to {max}") }
        };
        let idle = match self.ranks_without_planes {
            0 => String::new(),
            count => format!("; {count} of {} ranks have no plane", self.ranks),
        };
        let snapshots = match self.snapshots {
            Some(0.0) => "no snapshots".into(),
            Some(count) => format!("about {count} snapshots of {}", size(self.snapshot_bytes)),
            None => format!("snapshots of {}", size(self.snapshot_bytes)),
        };
        let others =
            self.other_outputs.iter().map(|Footprint { name, bytes_each, count }| match count {
                Some(count) => format!("{name} about {}", size(count * bytes_each)),
                None => format!("{name} {} each time", size(*bytes_each)),
            });
        let kept = match self.numerics.dealias {
            Dealias::TwoThirds => format!("{} modes kept", times(self.modes)),
            Dealias::PhaseShift => {
                format!("phase shifts keep a sphere within {} modes", times(self.modes))
            }
        };
        let precision = match self.numerics.precision {
            Precision::Double => "",
            Precision::Single => ", in single precision",
        };
        let mut lines = vec![
            format!("grid       {} points, {kept}{precision}", times(self.points)),
            format!(
                "layout     {} planes in y and {} a rank; balance {:.0}%{idle}",
                range(self.planes_per_rank),
                self.x_planes_per_rank.map_or_else(
                    || range(self.columns_per_rank) + " (kx, kz) columns",
                    |planes| range(planes) + " in kx"
                ),
                100.0 * self.balance,
            ),
            format!(
                "messages   up to {} between two ranks; {} in all a step",
                size(self.largest_message_bytes),
                size(self.exchanged_bytes_per_step),
            ),
            format!(
                "memory     up to {} a rank, {} in all ({:.0} bytes a point), plus MPI's own",
                size(self.memory_bytes_per_rank.max),
                size(self.memory_bytes),
                self.memory_bytes / self.point_count,
            ),
            match self.copies_bytes {
                0.0 => "copies     none".into(),
                bytes => format!(
                    "copies     under launch, up to {} more a rank on equal hosts, {} in all, in /dev/shm",
                    size(self.copies_bytes_per_rank.max),
                    size(bytes),
                ),
            },
            format!(
                "disk       checkpoints of {}, {} at a time; {snapshots}",
                size(self.checkpoint_bytes),
                size(self.checkpoints_disk_bytes),
            ),
            format!("outputs    {}", others.collect::<Vec<_>>().join(", ")),
        ];
        if self.particles > 0.0 {
            let share = self.planes_per_rank.max / self.points[Y] as f64;
            let most = self.particles * share;
            let line = format!(
                "particles  {}; up to {most:.0} a rank if they are spread evenly",
                self.particles
            );
            lines.insert(2, line);
        }
        lines.splice(2..2, self.two_dimensional.iter().map(|text| format!("2-D        {text}")));
        lines.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        lines
    }
}

fn two_dimensional(grid: &Grid) -> Option<String> {
    let layout = grid.layout(1);
    Some(if grid.flat_axis()? == Y {
        let parts = plane_parts(grid, &layout);
        let threads = layout.x_blocks().min(parts * Sharing::new(&layout, parts, 1).strips);
        let sharing = match threads {
            1 => "it is too small for threads to share".into(),
            _ => format!("up to {threads} threads share it"),
        };
        format!("one rank has the only plane, so more ranks give little or are slower; {sharing}")
    } else {
        match layout.most_plane_owners() {
            1 => "the planes are too few for more than one core".into(),
            cores => format!("up to {cores} cores, as ranks or as threads, share the planes"),
        }
    })
}

/// What is allowed, but likely to spoil the run.
fn warnings(case: &Case) -> Vec<String> {
    let mut warnings = Vec::from_iter(case.problem().false_instability().map(|level| {
        format!(
            "the elements do not resolve physics.n_squared: at z = {:.4} it becomes {:.1e}, where the fluid may convect by itself; put an edge where N2 changes fast, or add points",
            level.z, level.projected
        )
    }));
    let by_alfven_waves = STABLE_CFL / case.problem().mean_field_rate();
    let longest = case.problem().linear_rates().stable_step().min(by_alfven_waves);
    if matches!(case.time.stepping, Stepping::Fixed { dt } if dt > longest) {
        warnings.push(format!(
            "explicit terms such as buoyancy and rotation may be unstable with a time.dt above {longest:.3e}"
        ));
    }
    let is_late = |release| case.time.end.is_some_and(|end| release > end);
    for options in case.particles.iter().filter(|options| options.release.is_some_and(is_late)) {
        warnings
            .push(format!("{} lies after time.end, so they will not move", options.key("release")));
    }
    let from = case.output.average.as_ref().and_then(|average| average.from);
    if from.zip(case.time.end).is_some_and(|(from, end)| from > end) {
        warnings.push("average.from lies after time.end, so nothing will be averaged".into());
    }
    warnings
}

/// As a function of the rank.
pub fn rank_bytes(case: &Case, layout: Layout, threads: usize) -> impl Fn(usize) -> f64 {
    let reads_file = matches!(case.initial.field, InitialField::File(..));
    let outputs = OutputMemory::new(case);
    let particles = ParticleLoad::of(case);
    move |rank| {
        case.problem().estimate_bytes(&layout, rank, threads)
            + if reads_file { initial::regridding_bytes(&layout, rank) } else { 0.0 }
            + outputs.bytes(&layout, rank, threads)
            + particles.memory_bytes(&layout, rank, threads)
    }
}

pub fn size(bytes: f64) -> ByteSize {
    ByteSize(bytes as u64)
}
