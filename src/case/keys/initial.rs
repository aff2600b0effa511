//! `[initial]`

use crate::case::reader::Reader;
use crate::case::values::*;
use crate::case::{Expression, FileOptions, Source, WakeOptions};
use crate::physics::Problem;

#[derive(Clone, Debug)]
pub struct InitialOptions {
    pub field: InitialField,
    /// Overrides the starting time, which is otherwise the file's, or 0.
    pub time: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum InitialField {
    TaylorGreen,
    /// One for each field.
    Expressions(Vec<Expression>),
    File(FileOptions),
}

pub(super) fn read(
    reader: &mut Reader,
    source: &Source,
    problem: Problem,
    _wake: Option<&WakeOptions>,
) -> InitialOptions {
    let kinds = choice(&["taylor-green", "expression", "file"]);
    let kind = reader.required("initial.kind", kinds, r#""taylor-green""#);
    let mut of_kind = |name: &str, read: &dyn Fn(&mut Reader) -> InitialField| {
        reader.only_with(&format!("initial.kind = {name:?}"), kind == name, "initial.kind", read)
    };
    let expressions = of_kind("expression", &|reader| {
        let read =
            |reader: &mut Reader, key| reader.defaulted(key, field, Expression::constant(0.0));
        let velocity = ["initial.u", "initial.v", "initial.w"].map(|key| read(reader, key));
        let (condition, holds) = ("physics.diffusivity", problem.equations.buoyancy.is_some());
        let b = reader.only_with(condition, holds, condition, |reader| read(reader, "initial.b"));
        InitialField::Expressions(velocity.into_iter().chain(b).collect())
    });
    let file = of_kind("file", &|reader| InitialField::File(super::file::read(reader, source)));
    let time = match file {
        Some(_) => reader.optional("initial.time", real),
        None => Some(reader.defaulted("initial.time", real, 0.0)),
    };
    InitialOptions { field: expressions.or(file).unwrap_or(InitialField::TaylorGreen), time }
}
