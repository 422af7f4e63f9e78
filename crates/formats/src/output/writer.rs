//! Prepares rows for a sink, on any thread.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use column::text::append;
use column::{Error, Kind, Names, Result, Ties, Value, write_value};

use super::cell::CellWriter;
use super::columnar::MOST_PARQUET_COLUMNS;
use super::{Format, Piece, Quoting, Style, Template, arrow};

/// Rows on their way to a sink.
pub enum Prepared {
    /// Their lines.
    Text(Vec<u8>),
    /// Their columns, which the sink prepares.
    Piece(Piece),
    /// Their columns as Arrow has them.
    Batch(RecordBatch),
}

/// Fixed texts: before all rows, around the cells of each, and after all. The first row leaves out
/// the first `between` bytes.
pub(super) struct Lines {
    pub opening: Vec<u8>,
    pub between: usize,
    pub row: Template,
    pub closing: &'static [u8],
}

/// A style, checked against a result's names.
pub struct Writer {
    pub(super) format: Format,
    pub(super) names: Names,
    pub(super) cells: CellWriter,
    pub(super) lines: Option<Lines>,
    pub(super) schema: SchemaRef,
    /// For each column, whether the style's rounding is for it.
    rounded: Vec<bool>,
    /// Whether JSON has an empty string, and not `null`, where text is empty.
    pub empty_strings: bool,
}

impl Writer {
    /// Fails if a template names a column that is not there.
    pub fn new(style: &Style, names: &Names) -> Result<Self> {
        let (columns, mut cells) = (names.all().len(), CellWriter::new(style, names.all().len()));
        let (mut opening, mut between, mut closing) = (Vec::new(), 0, &b""[..]);
        let name = |column: usize| Value::Text((&names.all()[column]).into());
        let row = match &style.format {
            Format::Parquet(_) if columns > MOST_PARQUET_COLUMNS => {
                return Err(Error::Usage(format!(
                    "the result has {columns} columns, and the limit for Parquet is {MOST_PARQUET_COLUMNS}; Arrow has none"
                )));
            }
            Format::Aligned | Format::Parquet(_) | Format::Arrow => None,
            Format::Template(text) => Some(Template::parse(text, names).map_err(Error::Usage)?),
            &Format::Delimited(delimiter) => {
                let before = |column| if column == 0 { vec![] } else { vec![delimiter] };
                let row = Template::of_all(columns, before, if columns == 0 { "" } else { "\n" });
                row.write(&mut opening, |column, out| cells.write(&name(column), out));
                Some(row)
            }
            Format::JsonLines => {
                let before = |column: usize| {
                    let mut text = vec![if column == 0 { b'{' } else { b',' }];
                    cells.write(&name(column), &mut text);
                    [text, vec![b':']].concat()
                };
                Some(Template::of_all(columns, before, "}\n"))
            }
            Format::Challenge => {
                cells.rounding = Some((style.round.unwrap_or(1), Ties::Upward));
                (opening, between, closing) = (b"{".into(), 2, b"}\n");
                Some(Template::of_all(columns, |column| [", ", "=", "/"][column.min(2)].into(), ""))
            }
        };
        let (lines, schema) = (
            row.map(|row| Lines { opening, between, row, closing }),
            arrow::schema(names, std::iter::empty()),
        );
        Ok(Self {
            format: style.format.clone(),
            names: names.clone(),
            cells,
            lines,
            schema,
            rounded: Vec::new(),
            empty_strings: false,
        })
    }

    /// Whether columns must have types that hold for all rows.
    pub fn is_typed(&self) -> bool {
        self.format.is_columnar() || self.format == Format::JsonLines
    }

    /// The columns that it writes, in order. Pieces then hold only those.
    pub fn narrow(&mut self) -> Vec<usize> {
        let Some(Lines { row, .. }) = &mut self.lines else {
            return (0..self.names.all().len()).collect();
        };
        let mut used = row.columns.clone();
        used.sort_unstable();
        used.dedup();
        row.columns
            .iter_mut()
            .for_each(|column| *column = used.partition_point(|other| other < column));
        used
    }

    /// Sets the types of the pieces' columns, and for each whether it is rounded.
    pub fn set_kinds(&mut self, kinds: &[Kind], rounded: Vec<bool>) {
        (self.schema, self.rounded) =
            (arrow::schema(&self.names, kinds.iter().copied().map(arrow::data_type)), rounded);
    }

    /// Whether it writes lines.
    pub fn has_lines(&self) -> bool {
        self.lines.is_some()
    }

    /// The form of its lines, if a cell in them is only its text with CSV's quotes or none.
    pub fn plain_lines(&self) -> Option<(&Template, Quoting)> {
        let plain = !self.cells.escapes()
            && self.cells.quoting != Quoting::Json
            && !self.rounded.contains(&true);
        self.lines.as_ref().filter(|_| plain).map(|lines| (&lines.row, self.cells.quoting))
    }

    /// Does all that can be done for a piece before its turn.
    pub fn prepare(&self, piece: Piece) -> Prepared {
        match self.format {
            Format::Aligned => Prepared::Piece(piece),
            Format::Parquet(_) | Format::Arrow => Prepared::Batch(piece.into_batch(&self.schema)),
            _ => {
                let mut text = Vec::with_capacity(piece.bytes());
                self.write_lines(&piece, &mut text);
                Prepared::Text(text)
            }
        }
    }

    /// Appends a piece's lines, if it writes lines.
    #[inline(always)]
    pub fn write_lines(&self, piece: &Piece, out: &mut Vec<u8>) {
        let (Some(Lines { row: template, .. }), cells) = (&self.lines, &self.cells) else { return };
        let plain = Vec::from_iter(
            piece
                .columns
                .iter()
                .map(|column| column.kind == Kind::Text && cells.is_plain(&column.bytes)),
        );
        let quoted = cells.quoting == Quoting::Json;
        if !plain.contains(&false)
            && matches!(cells.quoting, Quoting::None | Quoting::Csv { alone: false, .. })
        {
            return template.write_texts(piece, out);
        }
        for row in 0..piece.rows {
            template.write(
                out,
                #[inline(always)]
                |at, out| {
                    let column = &piece.columns[at];
                    if plain[at] && column.offsets[row] < column.offsets[row + 1] {
                        let (start, end) =
                            (column.offsets[row] as usize, column.offsets[row + 1] as usize);
                        out.extend(quoted.then_some(b'"'));
                        append(out, &column.bytes, start, end - start);
                        out.extend(quoted.then_some(b'"'));
                    } else if quoted
                        && self.empty_strings
                        && column.kind == Kind::Text
                        && column.text(row).is_empty()
                    {
                        out.extend_from_slice(b"\"\"");
                    } else if column.kind != Kind::Text
                        && !self.rounded[at]
                        && column.number(row).is_present()
                    {
                        cells.write_figure(column.kind, out, |out| {
                            write_value(column.number(row), column.kind, false, out)
                        });
                    } else {
                        cells.write(&column.value(row), out);
                    }
                },
            );
        }
    }
}
