//! Has the threads work out a function that the GPU lacks, for each entry of a dictionary of texts.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, StringViewBuilder};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields};
use column::layout::{Notation, Slot};
use column::{Batch, Dialect, Grammar, Kind, Rows, Shape, Vectors, Widths};
use expr::layout::{KIND_MISSING, Span};
use expr::{Evaluator, Programs, Walker};
use rayon::prelude::*;

use crate::{Column, Meaning, Result, decline};

/// How many entries a thread takes at a time.
const SHARE: usize = 1 << 15;
const BLOCK_BYTES: usize = 32 << 10;

/// Whether a function with values of this kind can be worked out so, on this column.
pub(crate) fn takes(column: &Column, kind: Kind) -> bool {
    column.meaning() == Meaning::Text
        && column.repeats_its_entries()
        && !column.has_gaps()
        && [Kind::Text, Kind::Bool, Kind::Integer].contains(&kind)
}

/// The values of a program that reads only this column.
pub(crate) fn evaluate(
    programs: &Programs,
    program: Span,
    kind: Kind,
    column: &Column,
) -> Result<Column> {
    let dictionary = column.dictionary();
    let count = dictionary.row_count();
    let of_share = |first: usize| {
        let texts = dictionary.download(first..count.min(first + SHARE))?;
        values_of(programs, program, kind, texts)
    };
    let firsts = Vec::from_iter((0..count.max(1)).step_by(SHARE));
    let shares = firsts.into_par_iter().map(of_share).collect::<Result<Vec<_>>>()?;
    let shares = Vec::from_iter(shares.iter().map(|share| share as &dyn Array));
    let values = arrow_select::concat::concat(&shares).expect("they have one type");
    let field = Field::new("", values.data_type().clone(), true);
    Ok(column.through(&Column::upload(column.gpu(), &field, &values)?))
}

fn values_of(programs: &Programs, program: Span, kind: Kind, texts: ArrayRef) -> Result<ArrayRef> {
    // The program reads one slot, so all may have the same texts.
    let slots = programs.columns.len();
    let fields = Fields::from(vec![Field::new("", DataType::Utf8View, true); slots]);
    let batch = Batch::new(0, texts.len(), &fields, vec![texts; slots]);
    let shape = Shape {
        grammar: Grammar::new(Dialect::CSV),
        widths: Widths::exactly(1),
        slots: vec![Slot { column: 0, notation: Notation::PLAIN }; slots],
        constants: Vec::new(),
        keys: None,
    };

    let mut evaluator = Evaluator::new(programs);
    let mut texts = StringViewBuilder::new();
    let mut integers = Int64Builder::new();
    let mut fit = true;
    let mut visit = |block: &mut column::Block<'_>| {
        let values = evaluator.run(programs, program, block);
        fit &= values.iter().all(|value| value.is_present() || value.kind == KIND_MISSING);
        if kind == Kind::Text {
            for text in evaluator.texts().map(|text| text.map(str::from_utf8).transpose()) {
                fit &= text.is_ok();
                texts.append_option(text.unwrap_or_default());
            }
        } else {
            fit &= values.iter().all(|value| value.kind == 0 || value.kind == KIND_MISSING);
            integers.extend(values.iter().map(|value| value.is_present().then_some(value.bits)));
        }
        fit
    };
    let rows = Rows::Batches(Box::new(batch));
    let walked = Walker::new(Vectors::best(), BLOCK_BYTES, true).walk(
        (&rows, &shape),
        programs,
        false,
        &mut visit,
    );
    match kind {
        _ if walked.is_err() || !fit => decline("a value that is bad, or too long for a word"),
        Kind::Text => Ok(Arc::new(texts.finish())),
        _ => Ok(Arc::new(integers.finish())),
    }
}
