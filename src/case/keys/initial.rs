//! `[initial]`

use std::path::PathBuf;

use super::file::FileOptions;
use super::physics::for_each_scalar;
use super::wake::{WakeOptions, WakeStart};
use super::{magnetic, scalars};
use crate::case::case_file::CaseFile;
use crate::case::reader::Reader;
use crate::case::values::*;
use crate::core::expression::Expression;
use crate::core::grid::Grid;
use crate::core::layout::AXIS_NAMES;
use crate::model::{Equation, Model};
use crate::solver::Problem;

const KIND: &str = "initial.kind";

#[derive(Clone, Debug)]
pub struct InitialOptions {
    pub field: InitialField,
    /// Overrides the starting time, which is otherwise the file's, or 0.
    pub time: Option<f64>,
    /// The rms of the white noise on each field.
    pub noise: Vec<f64>,
    /// One for each field, if `[scalars]` or `[magnetic]` has any that `field` does not hold.
    pub table_formulas: Option<Vec<Expression>>,
    /// One for each field, if `initial.add` has any.
    pub additions: Option<Vec<Expression>>,
}

#[derive(Clone, Debug)]
pub enum InitialField {
    TaylorGreen,
    /// One for each field.
    Expressions(Vec<Expression>),
    Random(InitialSpectrum),
    Wake(WakeStart),
    File(FileOptions),
}

#[derive(Clone, Debug)]
pub enum InitialSpectrum {
    Model { energy: f64, peak: f64 },
    Table { path: PathBuf, column: usize },
}

pub fn read(
    reader: &mut Reader,
    case_file: &CaseFile,
    problem: Problem,
    wake: Option<&WakeOptions>,
) -> InitialOptions {
    let kinds = choice(&["taylor-green", "expression", "random", "wake", "file"]);
    let kind = reader.required(KIND, kinds, r#""taylor-green""#);
    match (kind, wake) {
        ("wake", None) => reader.refuse(KIND, "needs a [wake] table, with at least reynolds"),
        ("wake" | "file" | "expression", _) | (_, None) => {}
        _ => reader.refuse(KIND, r#"must be "wake", "file" or "expression" in a case with [wake]"#),
    }
    if kind == "random" && problem.grid.elements.is_some() {
        reader.refuse(KIND, "needs a periodic z; between [walls], use initial.noise");
    }

    let of_scalars = scalars::names(reader).into_iter().map(|name| {
        reader.defaulted(&scalars::key(&name, "initial"), field, Expression::constant(0.0))
    });
    let mut of_tables: Vec<_> = of_scalars.collect();
    of_tables.extend(magnetic::initial(reader));
    if kind == "file" {
        refuse_formulas(reader);
    }
    let mut of_kind = |name: &str, read: &dyn Fn(&mut Reader) -> InitialField| {
        reader.only_with(&format!("{KIND} = {name:?}"), kind == name, KIND, read)
    };
    let fields = [
        of_kind("expression", &|reader| {
            InitialField::Expressions([expressions(reader, problem), of_tables.clone()].concat())
        }),
        of_kind("random", &|reader| {
            InitialField::Random(spectrum(reader, case_file, problem.grid))
        }),
        of_kind("wake", &|reader| InitialField::Wake(super::wake::start(reader, problem.grid))),
        of_kind("file", &|reader| {
            InitialField::File(super::file::read(reader, case_file, problem))
        }),
    ];
    let field = fields.into_iter().flatten().next().unwrap_or(InitialField::TaylorGreen);
    let are_needed = !matches!(field, InitialField::Expressions(_))
        && of_tables.iter().any(|formula| formula.as_constant() != Some(0.0));
    let others = vec![Expression::constant(0.0); problem.model.fields().len() - of_tables.len()];
    InitialOptions {
        time: time(reader, &field),
        noise: noise(reader, problem, &field),
        additions: additions(reader, problem, kind == "file"),
        table_formulas: are_needed.then(|| [others, of_tables].concat()),
        field,
    }
}

/// Where the formula that a field starts from was set, to start an error.
pub fn locate_start(locate: impl Fn(&str) -> String, model: &Model, field: usize) -> String {
    match (model.equations.of(field), model.fields()[field]) {
        (equation @ Equation::Induction { .. }, _) => {
            let axis = AXIS_NAMES[field - equation.fields().start];
            format!("{}: {axis} entry", locate(magnetic::INITIAL))
        }
        (_, name @ ("u" | "v" | "w" | "b")) => locate(&format!("initial.{name}")),
        (_, name) => locate(&scalars::key(name, "initial")),
    }
}

fn time(reader: &mut Reader, field: &InitialField) -> Option<f64> {
    const KEY: &str = "initial.time";
    match field {
        InitialField::File(_) => reader.optional(KEY, real),
        InitialField::Wake(wake) => {
            let condition = "other kinds; a wake's clock is set by wake.start";
            reader.only_with(condition, false, KIND, |reader| reader.optional(KEY, real));
            Some(wake.start - wake.relaxation)
        }
        _ => Some(reader.defaulted(KEY, real, 0.0)),
    }
}

/// Of the velocity and b.
fn expressions(reader: &mut Reader, problem: Problem) -> Vec<Expression> {
    let read = |reader: &mut Reader, name: &str| {
        reader.defaulted(&format!("initial.{name}"), field, Expression::constant(0.0))
    };
    let velocity = ["u", "v", "w"].map(|name| read(reader, name));
    let scalars = for_each_scalar(reader, problem.model, |reader, name| {
        (name == "b").then(|| read(reader, name))
    });
    velocity.into_iter().chain(scalars.into_iter().flatten()).collect()
}

/// They may be left over from the run that wrote the file, and adding them again would double it.
fn refuse_formulas(reader: &mut Reader) {
    for name in ["u", "v", "w", "b"] {
        let key = format!("initial.{name}");
        if reader.outlasts(&key, KIND) {
            reader.refuse(&key, &format!(
                r#"applies only with {KIND} = "expression"; to add it to the file's field, make it initial.add.{name}"#
            ));
        }
    }
}

fn additions(reader: &mut Reader, problem: Problem, is_file: bool) -> Option<Vec<Expression>> {
    let read = |reader: &mut Reader, name: &str| {
        let key = format!("initial.add.{name}");
        // Like the case file's noise, they may be in the file.
        if is_file {
            reader.drop_written(&key, KIND);
        }
        reader.optional(&key, field).unwrap_or(Expression::constant(0.0))
    };
    let velocity = ["u", "v", "w"].map(|name| read(reader, name));
    let scalars = for_each_scalar(reader, problem.model, read);
    let all = [velocity.into(), scalars, magnetic::for_each_component(reader, read)].concat();
    all.iter().any(|formula| formula.as_constant() != Some(0.0)).then_some(all)
}

fn noise(reader: &mut Reader, problem: Problem, field: &InitialField) -> Vec<f64> {
    // The case file's noise belongs to the start that the file replaces, and may be in the file.
    let read = |reader: &mut Reader, key: &str| {
        if let InitialField::File(_) = field {
            reader.drop_written(key, KIND);
        }
        reader.defaulted(key, non_negative, 0.0)
    };
    if let InitialField::File(_) = field {
        reader.drop_written("initial.buoyancy_noise", KIND);
    }
    let velocity = [read(reader, "initial.noise"); 3];
    let scalars = for_each_scalar(reader, problem.model, |reader, name| match name {
        "b" => read(reader, "initial.buoyancy_noise"),
        _ => read(reader, &scalars::key(name, "noise")),
    });
    let magnetic = magnetic::with_table(reader, |reader| [read(reader, "magnetic.noise"); 3]);
    velocity.into_iter().chain(scalars).chain(magnetic.into_iter().flatten()).collect()
}

fn spectrum(reader: &mut Reader, case_file: &CaseFile, grid: &Grid) -> InitialSpectrum {
    const TABLE: &str = "initial.spectrum";
    let path = reader.optional(TABLE, input_path(case_file));
    let has_table = reader.has(TABLE);
    let column = reader.only_with(TABLE, has_table, TABLE, |reader| {
        reader.defaulted("initial.column", at_least(2), 2)
    });
    let condition = "the model spectrum, without initial.spectrum";
    let model = reader.only_with(condition, !has_table, TABLE, |reader| model(reader, grid));
    model.unwrap_or(InitialSpectrum::Table {
        path: path.unwrap_or_default(),
        column: column.unwrap_or_default(),
    })
}

fn model(reader: &mut Reader, grid: &Grid) -> InitialSpectrum {
    let first = grid.shell_width();
    let energy = reader.defaulted("initial.energy", positive, 0.5);
    let peak = reader.defaulted_by_size("initial.peak", positive, 4.0 * first);
    if peak < first / 2.0 {
        let problem =
            format!("is a wavenumber, and lies below this box's first shell, k = {first}");
        reader.refuse("initial.peak", &problem);
    }
    InitialSpectrum::Model { energy, peak }
}
