//! NumPy's `.npy` files of numbers or bools. An array of two dimensions is rows and columns, and
//! one of fewer is one column. NumPy has no other missing value than NaN, so that is one.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use column::cell_text::Fallible;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use rayon::prelude::*;

use super::{Selection, Shared, Stretch, Stretches, Table};
use crate::input::MOST_COLUMNS;

pub const FORMAT: &str = "a NumPy array";
/// NumPy itself reads no longer header unless it is told to.
const MOST_HEADER_BYTES: u64 = 10_000;
/// How many values are read at a time.
const PIECE_VALUES: usize = 1 << 16;

pub(super) struct Npy {
    file: Shared,
    /// The offset of the first value.
    start: usize,
    data_type: DataType,
    width: usize,
    swapped: bool,
    by_column: bool,
    rows: usize,
    columns: usize,
    schema: SchemaRef,
}

impl Npy {
    pub fn open(file: &Shared) -> Fallible<Self> {
        let mut head = Vec::new();
        file.clone().take(MOST_HEADER_BYTES).read_to_end(&mut head)?;
        let text = head.get(10..).unwrap_or_default().split(|&byte| byte == b'\n').next();
        let count =
            |set: &[u8]| text.unwrap_or_default().iter().filter(|byte| set.contains(byte)).count();
        // These also keep the parser from deep nesting, and its product of the shape from wrapping.
        if count(b"{[(") > 3 {
            Err("it holds records with fields; save each field as an array of its own")?;
        } else if count(b"0123456789") > 20 {
            Err("its shape is too large")?;
        }
        let mut rest = &head[..];
        let header = NpyHeader::from_reader(&mut rest).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof if file.length() > MOST_HEADER_BYTES => {
                format!("its header is longer than {MOST_HEADER_BYTES} bytes")
            }
            ErrorKind::UnexpectedEof => "its header is cut short".into(),
            _ => error.to_string(),
        })?;
        let unknown = || format!("its type is {}, not a number or a bool", header.dtype().descr());
        let DType::Plain(plain) = header.dtype() else { Err(unknown())? };
        let data_type = match (plain.type_char(), plain.size_field()) {
            (TypeChar::Bool, 1) => DataType::Boolean,
            (TypeChar::Int, 1) => DataType::Int8,
            (TypeChar::Int, 2) => DataType::Int16,
            (TypeChar::Int, 4) => DataType::Int32,
            (TypeChar::Int, 8) => DataType::Int64,
            (TypeChar::Uint, 1) => DataType::UInt8,
            (TypeChar::Uint, 2) => DataType::UInt16,
            (TypeChar::Uint, 4) => DataType::UInt32,
            (TypeChar::Uint, 8) => DataType::UInt64,
            (TypeChar::Float, 2) => DataType::Float16,
            (TypeChar::Float, 4) => DataType::Float32,
            (TypeChar::Float, 8) => DataType::Float64,
            _ => Err(unknown())?,
        };
        let (rows, columns) = match *header.shape() {
            [] => (1, 1),
            [rows] => (rows as usize, 1),
            [rows, columns] if columns <= MOST_COLUMNS as u64 => (rows as usize, columns as usize),
            [_, _] => Err(format!("it has more than {MOST_COLUMNS} columns, which is the limit"))?,
            ref shape => Err(format!("it has {} dimensions, and a table has 2", shape.len()))?,
        };
        let start = head.len() - rest.len();
        let width = plain.size_field() as usize;
        let needed = rows as u128 * (columns * width) as u128;
        let held = file.length() - start as u64;
        if needed != u128::from(held) {
            Err(format!("its shape takes {needed} bytes, but {held} follow the header"))?;
        }
        let swapped =
            ![Endianness::of_machine(), Endianness::Irrelevant].contains(&plain.endianness());
        let by_column = header.order() == Order::Fortran || columns == 1;
        let field = |column| Field::new(format!("c{}", column + 1), data_type.clone(), true);
        let schema = Schema::new(Vec::from_iter((0..columns).map(field))).into();
        Ok(Self {
            file: file.clone(),
            start,
            data_type,
            width,
            swapped,
            by_column,
            rows,
            columns,
            schema,
        })
    }

    fn piece_rows(&self) -> usize {
        PIECE_VALUES.div_ceil(self.columns.max(1))
    }

    /// Fills the bytes of some rows for each of the `wanted` columns.
    fn read(&self, rows: Range<usize>, wanted: &mut [(usize, &mut [u8])]) -> std::io::Result<()> {
        let width = self.width;
        let row_bytes = self.columns * self.width;
        let mut whole = vec![0; if self.by_column { 0 } else { rows.len() * row_bytes }];
        self.file.read_exact_at(&mut whole, self.start + rows.start * row_bytes)?;
        for (column, out) in wanted {
            if self.by_column {
                self.file
                    .read_exact_at(out, self.start + (*column * self.rows + rows.start) * width)?;
            }
            for (value, row) in out.chunks_mut(width).zip(whole.chunks(row_bytes)) {
                value.copy_from_slice(&row[*column * width..][..width]);
            }
            if self.swapped {
                out.chunks_mut(width).for_each(<[u8]>::reverse);
            }
        }
        Ok(())
    }

    /// Room for the values of so many rows, aligned for any type.
    fn room(&self, rows: usize) -> Vec<u64> {
        vec![0; (rows * self.width).div_ceil(8)]
    }

    fn bytes<'a>(&self, room: &'a mut [u64], rows: usize) -> &'a mut [u8] {
        &mut bytemuck::cast_slice_mut(room)[..rows * self.width]
    }

    fn array(&self, mut room: Vec<u64>, rows: usize) -> Fallible<ArrayRef> {
        if self.data_type == DataType::Boolean {
            let truths = self.bytes(&mut room, rows).iter().map(|&byte| Some(byte != 0));
            return Ok(Arc::new(BooleanArray::from_iter(truths)));
        }
        let data = ArrayData::builder(self.data_type.clone()).len(rows);
        Ok(make_array(data.add_buffer(Buffer::from_vec(room)).build()?))
    }

    fn batch(&self, rows: Range<usize>, wanted: &[usize]) -> Fallible<RecordBatch> {
        let mut rooms = vec![self.room(rows.len()); wanted.len()];
        let outs = rooms.iter_mut().map(|room| self.bytes(room, rows.len()));
        self.read(rows.clone(), &mut Vec::from_iter(wanted.iter().copied().zip(outs)))?;
        let arrays =
            rooms.into_iter().map(|room| self.array(room, rows.len()).map(nans_as_missing));
        Ok(RecordBatch::try_new_with_options(
            self.schema.project(wanted)?.into(),
            arrays.collect::<Fallible<_>>()?,
            &RecordBatchOptions::new().with_row_count(Some(rows.len())),
        )?)
    }

    /// A whole column, read on the threads of the current pool.
    fn column(&self, column: usize) -> Fallible<ArrayRef> {
        let mut room = self.room(self.rows);
        let step = self.piece_rows();
        let pieces = self.bytes(&mut room, self.rows).par_chunks_mut(step * self.width);
        pieces.enumerate().try_for_each(|(piece, out)| {
            self.read(piece * step..piece * step + out.len() / self.width, &mut [(column, out)])
        })?;
        self.array(room, self.rows)
    }
}

impl Table for Npy {
    fn format(&self) -> &'static str {
        FORMAT
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let columns: Arc<[usize]> = selection.columns.into();
        Ok(Box::new((0..self.rows).step_by(self.piece_rows()).map(move |start| {
            let end = self.rows.min(start + self.piece_rows());
            let array = self.clone();
            let columns = columns.clone();
            Ok(Stretch {
                rows: start as u64..end as u64,
                bytes: (end - start) * self.columns * self.width,
                decode: Box::new(move || {
                    Ok(Box::new(
                        [array.batch(start..end, &columns).map(super::Run::Decoded)].into_iter(),
                    ))
                }),
            })
        })))
    }

    fn whole_column(&self, column: usize) -> Option<Fallible<ArrayRef>> {
        Some(self.column(column))
    }
}

/// The same values, with a missing one for each NaN.
pub(super) fn nans_as_missing(array: ArrayRef) -> ArrayRef {
    let is_nan = match array.data_type() {
        DataType::Float16 => {
            BooleanArray::from_unary(array.as_primitive::<Float16Type>(), |x| x.is_nan())
        }
        DataType::Float32 => {
            BooleanArray::from_unary(array.as_primitive::<Float32Type>(), f32::is_nan)
        }
        DataType::Float64 => {
            BooleanArray::from_unary(array.as_primitive::<Float64Type>(), f64::is_nan)
        }
        _ => return array,
    };
    arrow_select::nullif::nullif(&array, &is_nan).expect("the mask has the array's length")
}
