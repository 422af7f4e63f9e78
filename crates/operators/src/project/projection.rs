//! From the chosen columns to a program and a type for each.

use std::collections::HashSet;

use arrow_schema::{DataType, Field, FieldRef};
use column::arrays::{LISTS, carried_as, is_carried};
use column::{Kind, Names, Result, json};
use expr::layout::{MOST_PLACES, ROUND, Span};
use expr::{Catalog, Compiler, Expr, Programs, Typed};
use formats::input::Source;
use formats::output::{OutputType, Piece, Prepared, Style, Writer};

use super::arrays;
use super::precision::Operands;

/// What the devices do with each row.
pub struct Projection {
    pub programs: Programs,
    /// Empty if all rows are kept.
    pub filter: Span,
    /// The test, after that, of the keys that a join needs. It too may be empty.
    pub probe: Span,
    pub outputs: Vec<Typed>,
    /// The type of each output.
    pub types: Vec<OutputType>,
    /// For each of Arrow's, whether its values are cast to it.
    pub is_cast: Vec<bool>,
    pub writer: Writer,
    /// The columns from this one on are an item's own items.
    pub first_part: usize,
    pub skip_bad: bool,
    /// Whether rows reach the sink as columns, so that it can count them.
    pub counted: bool,
}

impl Projection {
    pub fn prepare(&self, piece: Piece) -> Prepared {
        if self.counted { Prepared::Piece(piece) } else { self.writer.prepare(piece) }
    }

    pub fn text_columns(&self) -> usize {
        self.outputs.iter().filter(|output| output.kind == Kind::Text).count()
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.outputs.iter().map(|output| output.kind).collect()
    }
}

/// How the columns of text files that are stored get their types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// From a pass over all rows.
    Surveyed,
    /// From the first rows. The job stores every row, and fails on one that goes against them.
    Presumed,
    /// The same for a job that filters, and so must check the rows that it does not store.
    Checked,
}

/// How an output column gets its values.
enum Treatment {
    /// It passes through in the type that its files give it.
    Kept(FieldRef),
    /// It needs one type that holds for all rows.
    Stored,
    /// It is written as text, and a cell keeps its spelling.
    Printed,
}

struct Output {
    expr: Expr,
    treatment: Treatment,
    is_rounded: bool,
}

/// The output columns before they are compiled, and their writer.
pub struct Outputs {
    names: Vec<String>,
    exprs: Vec<Expr>,
    spelled: HashSet<String>,
    is_intermediate: bool,
    round: Option<u32>,
    writer: Writer,
}

/// The same once they are.
pub struct Compiled {
    programs: Vec<Typed>,
    types: Vec<OutputType>,
    is_cast: Vec<bool>,
    writer: Writer,
}

fn column_of(expr: &Expr, source: &Source) -> Option<usize> {
    match expr {
        Expr::Column(name) => source.names().find(name),
        _ => None,
    }
}

fn field_of<'a>(expr: &Expr, source: &'a Source) -> Option<&'a FieldRef> {
    source.field(column_of(expr, source)?)
}

impl Outputs {
    /// A faulty style is refused here, before any survey.
    pub fn new(columns: Vec<(String, Expr)>, style: &Style, source: &Source) -> Result<Self> {
        let (names, exprs): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut writer = Writer::new(style, &Names::distinct(&names))?;
        let is_kept = |(name, expr): (&String, &Expr)| {
            matches!(expr, Expr::Column(own) if own == name) && field_of(expr, source).is_some()
        };
        // Metadata describes the columns, so it holds only while they are the same.
        if names == source.names().all() && names.iter().zip(&exprs).all(is_kept) {
            writer.set_metadata(source.metadata().clone().into());
        }
        Ok(Self {
            names,
            exprs,
            spelled: HashSet::new(),
            is_intermediate: false,
            round: style.round,
            writer,
        })
    }

    /// See [`Parsed`](crate::rows::Parsed).
    pub fn carrying(self, spelled: &HashSet<String>, is_intermediate: bool) -> Self {
        Self { spelled: spelled.clone(), is_intermediate, ..self }
    }

    fn treat(&self, at: usize, compiler: &Compiler<'_>, source: &Source) -> Output {
        let expr = &self.exprs[at];
        let is_key = self.writer.is_key(at);
        let is_computed_number = !matches!(expr, Expr::Column(_))
            && compiler.kind(expr).is_ok_and(|kind| kind.is_numeric() && kind != Kind::Bool);
        if let Some(places) = self.round
            && is_computed_number
            && !is_key
        {
            let expr = Expr::Function(ROUND, places.min(MOST_PLACES) as i32, vec![expr.clone()]);
            return Output { expr, treatment: Treatment::Stored, is_rounded: true };
        }
        let treatment = match field_of(expr, source) {
            Some(field) if is_carried(field) && !self.is_intermediate && !is_key => {
                Treatment::Stored
            }
            Some(field) => Treatment::Kept(field.clone()),
            None if self.spelled.contains(&self.names[at]) => Treatment::Printed,
            None if self.writer.is_typed() || is_key => Treatment::Stored,
            None => Treatment::Printed,
        };
        Output { expr: expr.clone(), treatment, is_rounded: false }
    }

    /// Compiles those that the writer uses.
    pub fn compile(
        mut self,
        compiler: &mut Compiler<'_>,
        source: &Source,
        typing: Typing,
    ) -> Result<Compiled> {
        let used = self.writer.narrow();
        let outputs = Vec::from_iter(used.iter().map(|&at| self.treat(at, compiler, source)));
        let has_keys = used.iter().any(|&at| self.writer.is_key(at));
        survey(&outputs, source, typing, self.is_intermediate || has_keys)?;

        let mut programs = Vec::new();
        let mut types = Vec::new();
        let mut is_cast = Vec::new();
        for (Output { expr, treatment, .. }, &at) in outputs.iter().zip(&used) {
            let goes_on = self.is_intermediate || self.writer.is_key(at);
            let cast = match (treatment, column_of(expr, source)) {
                (Treatment::Stored, Some(column)) => {
                    let field = source.stored_field(column, goes_on)?;
                    // From JSON to JSON, arrays and objects stay as they are written.
                    let stays =
                        |field: &Field| self.writer.is_json() && field.data_type().is_nested();
                    field.map(|field| if stays(&field) { json::text_field() } else { field })
                }
                (Treatment::Stored, None) | (Treatment::Printed, _)
                    if self.is_intermediate && compiler.is_list(expr)? =>
                {
                    Some(carried_as(LISTS, "", DataType::Utf8))
                }
                (Treatment::Stored, None) => {
                    let kind = compiler.stored_kind(expr)?;
                    let operands = Operands { source, partners: compiler.partners() };
                    let zoned = compiler.stored_zone(expr).map(|zone| zone.data_type());
                    let data_type = operands.decimal_type(expr, kind)?.or(zoned);
                    data_type.map(|data_type| Field::new("", data_type, true))
                }
                _ => None,
            };
            let typed = match (treatment, &cast) {
                (_, Some(field)) if matches!(field.data_type(), DataType::Timestamp(..)) => {
                    compiler.stored(expr)?
                }
                (_, Some(field)) if !arrays::is_from_text(field.data_type()) => {
                    compiler.number(expr)?
                }
                (_, Some(_)) | (Treatment::Kept(_), _) => compiler.as_text(expr)?,
                (Treatment::Stored, None) => compiler.stored(expr)?,
                (Treatment::Printed, None) => compiler.printed(expr)?,
            };
            if typing == Typing::Checked {
                compiler.check_type(expr)?;
            }
            is_cast.push(cast.is_some());
            types.push(match (treatment, cast) {
                (_, Some(field)) => OutputType::Arrow(field.into()),
                (Treatment::Kept(field), None) => OutputType::Arrow(field.clone()),
                _ => OutputType::Own(typed.kind),
            });
            programs.push(typed);
        }
        let mut writer = self.writer;
        // JSON tells an empty string from a missing value by itself.
        let is_json = source.dialect().is_some_and(|dialect| dialect.is_json);
        writer.empty_strings =
            source.options().all_text && source.options().nulls.is_empty() && !is_json;
        writer.set_types(&types, outputs.iter().map(|output| output.is_rounded).collect());
        Ok(Compiled { programs, types, is_cast, writer })
    }
}

/// Has the source find out, in as few passes as it can, what the outputs' types depend on.
fn survey(
    outputs: &[Output],
    source: &Source,
    typing: Typing,
    is_intermediate: bool,
) -> Result<()> {
    let mut stored = Vec::new();
    let mut operands = Vec::new();
    let mut printed = Vec::new();
    for Output { expr, treatment, .. } in outputs {
        match treatment {
            Treatment::Kept(_) => {}
            Treatment::Stored => match column_of(expr, source) {
                Some(column) => stored.push(column),
                None => expr.each_part(&mut |part| operands.extend(column_of(part, source))),
            },
            Treatment::Printed => printed.extend(column_of(expr, source)),
        }
    }
    // The type of a result depends on its operands' counts of digits too, which only a survey finds.
    stored.retain(|column| !operands.contains(column));
    if typing != Typing::Surveyed {
        source.presume_types(&stored, is_intermediate);
    }
    let mut all = [stored, operands].concat();
    all.sort_unstable();
    all.dedup();
    source.survey(&all)?;
    source.survey_for_respelling(&printed)
}

impl Compiled {
    /// `programs` are all of the job's. If it has a limit, its rows are `counted`.
    pub fn finish(
        self,
        mut programs: Programs,
        filter: Span,
        source: &Source,
        counted: bool,
    ) -> Projection {
        if self.types.iter().any(|output| matches!(output, OutputType::Arrow(_))) {
            programs.cpu_only = programs.cpu_only.or(Some("a typed column"));
        }
        let parts = programs.explosion.as_ref().map_or(0, |explosion| explosion.parts);
        Projection {
            programs,
            filter,
            probe: Span::EMPTY,
            outputs: self.programs,
            types: self.types,
            is_cast: self.is_cast,
            writer: self.writer,
            first_part: source.names().all().len() - parts,
            skip_bad: source.options().skip_bad,
            counted,
        }
    }
}
