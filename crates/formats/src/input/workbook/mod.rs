//! Makes CSV of a workbook's sheet, as a spreadsheet would export it. That is then read as any other.

mod codes;

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::io::{self, BufReader};

use calamine::{Data, ExcelDateTime, Ods, Reader, Sheet, SheetType, SheetVisible, Xls, Xlsx};
use codec::zip::Member;
use column::names::loosen;
use column::{DOUBLE_DIGITS, quoted};

pub(super) use self::codes::Codes;
use super::Options;
use super::shared::Shared;
use crate::output::write_csv_cell;

/// The most cells of a sheet's rectangle, empty ones too.
const MOST_CELLS: u64 = 1 << 30;

#[derive(Debug, Clone, Copy)]
pub(super) enum Format {
    Xlsx,
    Xls,
    Ods,
}

type Bytes = BufReader<Shared>;

enum Workbook {
    Xlsx(Box<Xlsx<Bytes>>),
    Xls(Box<Xls<Bytes>>),
    Ods(Box<Ods<Bytes>>),
}

/// A cell that is not empty. Rows and columns count from 0.
struct Cell {
    row: u32,
    column: u32,
    value: Data,
}

fn refused(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

fn unreadable(error: impl Display) -> io::Error {
    refused(format!("cannot read it as a workbook: {error}"))
}

impl Format {
    /// The format of a zip archive, if it is a workbook.
    pub fn of_archive(members: &BTreeMap<String, Member>) -> io::Result<Option<Self>> {
        let has = |name: &str| members.contains_key(name);
        if has("xl/workbook.bin") {
            Err(refused("this is a binary workbook; save it as .xlsx or as CSV".into()))
        } else if has("[Content_Types].xml") {
            Ok(Some(Self::Xlsx))
        } else {
            Ok((has("mimetype") && has("content.xml")).then_some(Self::Ods))
        }
    }
}

impl Workbook {
    fn open(file: Shared, format: Format) -> io::Result<Self> {
        let file = BufReader::new(file);
        Ok(match format {
            Format::Xlsx => Self::Xlsx(Xlsx::new(file).map_err(unreadable)?.into()),
            Format::Xls => Self::Xls(Xls::new(file).map_err(unreadable)?.into()),
            Format::Ods => Self::Ods(Ods::new(file).map_err(unreadable)?.into()),
        })
    }

    fn sheets(&self) -> Vec<Sheet> {
        let all = match self {
            Self::Xlsx(book) => book.sheets_metadata(),
            Self::Xls(book) => book.sheets_metadata(),
            Self::Ods(book) => book.sheets_metadata(),
        };
        all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect()
    }

    /// The cells of a sheet, in the order of their rows and columns.
    fn cells(&mut self, sheet: &str) -> io::Result<Vec<Cell>> {
        let range = match self {
            Self::Xlsx(book) => return cells_of_xlsx(book, sheet),
            Self::Xls(book) => book.worksheet_range(sheet).map_err(unreadable)?,
            Self::Ods(book) => book.worksheet_range(sheet).map_err(unreadable)?,
        };
        let (top, left) = range.start().unwrap_or_default();
        let cell = |(row, column, value): (usize, usize, &Data)| Cell {
            row: top + row as u32,
            column: left + column as u32,
            value: value.clone(),
        };
        Ok(range.used_cells().map(cell).collect())
    }
}

/// They are read one by one, since a far corner would make the library's rectangle huge.
fn cells_of_xlsx(book: &mut Xlsx<Bytes>, sheet: &str) -> io::Result<Vec<Cell>> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(unreadable)? {
        let (row, column) = cell.pos;
        match Data::from(cell.value) {
            Data::Empty if cell.formula.is_some() => {
                return Err(refused(format!(
                    "the formula in row {}, column {} has no saved value; open the workbook in a spreadsheet and save it",
                    row + 1,
                    column + 1
                )));
            }
            Data::Empty => {}
            value => cells.push(Cell { row, column, value }),
        }
    }
    cells.sort_by_key(|cell| (cell.row, cell.column));
    Ok(cells)
}

/// How much a sheet is like a table: 0 if it is empty, 2 if two of its rows have several cells, and else 1.
fn likeness(cells: &[Cell]) -> usize {
    let wide_rows = cells.chunk_by(|a, b| a.row == b.row).filter(|row| row.len() > 1);
    usize::from(!cells.is_empty()) + usize::from(wide_rows.count() > 1)
}

/// The cells of the sheet that is `wanted`, or of the only one that holds a table.
fn choose_sheet(book: &mut Workbook, wanted: Option<&str>) -> io::Result<Vec<Cell>> {
    let sheets = book.sheets();
    let listed = |names: Vec<&String>| {
        Vec::from_iter(names.iter().map(|name| quoted(name.as_bytes()))).join(", ")
    };
    if let Some(wanted) = wanted {
        let Some(sheet) = sheets.iter().find(|sheet| loosen(&sheet.name) == loosen(wanted)) else {
            let all = listed(sheets.iter().map(|sheet| &sheet.name).collect());
            return Err(refused(format!(
                "it has no sheet {}; its sheets are {all}",
                quoted(wanted.as_bytes())
            )));
        };
        return book.cells(&sheet.name);
    }
    let mut best = Vec::new();
    let mut names = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let cells = book.cells(&sheet.name)?;
        if likeness(&cells) > likeness(&best) {
            names = vec![&sheet.name];
            best = cells;
        } else if !cells.is_empty() && likeness(&cells) == likeness(&best) {
            names.push(&sheet.name);
        }
    }
    if names.len() > 1 {
        return Err(refused(format!(
            "the sheets {} each hold a table; --sheet NAME chooses one",
            listed(names)
        )));
    }
    Ok(best)
}

/// A number with the 15 digits that a spreadsheet keeps, so that its 0.1 + 0.2 is 0.3.
fn write_number(value: f64, point: char, out: &mut String) {
    let places = DOUBLE_DIGITS as usize - 1;
    let is_whole = value.fract() == 0.0;
    let shown =
        if is_whole { value } else { format!("{value:.places$e}").parse().unwrap_or(value) };
    // Digits that only fill places would pass for those of an integer.
    let needs_exponent = shown.abs() > (1u64 << 53) as f64 || shown != 0.0 && shown.abs() < 1e-9;
    let text = if needs_exponent { format!("{shown:e}") } else { shown.to_string() };
    out.extend(text.chars().map(|letter| if letter == '.' { point } else { letter }));
}

fn write_time(time: &ExcelDateTime, out: &mut String) -> std::fmt::Result {
    const DAY_MILLIS: f64 = 86_400_000.0;
    let (year, month, day, hour, minute, second, millis) = time.to_ymd_hms_milli();
    if time.is_duration() || time.as_f64() < 1.0 {
        let all = (time.as_f64().abs() * DAY_MILLIS).round() as u64;
        let sign = if time.as_f64() < 0.0 { "-" } else { "" };
        write!(
            out,
            "{sign}{:02}:{:02}:{:02}",
            all / 3_600_000,
            all / 60_000 % 60,
            all / 1000 % 60
        )?;
        return if all.is_multiple_of(1000) { Ok(()) } else { write!(out, ".{:03}", all % 1000) };
    }
    write!(out, "{year:04}-{month:02}-{day:02}")?;
    if (hour, minute, second, millis) != (0, 0, 0, 0) {
        write!(out, " {hour:02}:{minute:02}:{second:02}")?;
    }
    if millis == 0 { Ok(()) } else { write!(out, ".{millis:03}") }
}

/// Each row of the sheet is a line, from its first, so that messages give its own numbers.
fn to_csv(cells: &[Cell], left: u32, point: char) -> io::Result<Vec<u8>> {
    let right = cells.iter().map(|cell| cell.column).max().unwrap_or(0);
    let rows = cells.last().map_or(0, |last| u64::from(last.row) + 1);
    if rows * (u64::from(right - left) + 1) > MOST_CELLS {
        return Err(refused(format!(
            "its sheet spans more than {MOST_CELLS} cells, which is the limit"
        )));
    }
    let mut csv = Vec::new();
    let mut text = String::new();
    let mut lines = 0;
    for row in cells.chunk_by(|a, b| a.row == b.row) {
        csv.resize(csv.len() + (row[0].row - lines) as usize, b'\n');
        lines = row[0].row + 1;
        let mut column = left;
        for cell in row {
            csv.resize(csv.len() + (cell.column - column) as usize, b',');
            column = cell.column;
            text.clear();
            match &cell.value {
                Data::Float(value) => write_number(*value, point, &mut text),
                Data::DateTime(time) => write_time(time, &mut text).map_err(unreadable)?,
                Data::Bool(holds) => text += if *holds { "TRUE" } else { "FALSE" },
                other => text += &other.to_string(),
            }
            write_csv_cell(text.as_bytes(), b',', &mut csv);
        }
        csv.resize(csv.len() + (right - column) as usize, b',');
        csv.push(b'\n');
    }
    Ok(csv)
}

/// What is known of a sheet besides its CSV.
pub(super) struct Export {
    /// The options that read it.
    pub options: Options,
    /// The columns whose type it does not show.
    pub codes: Vec<Codes>,
}

/// Exports the sheet of a workbook that the options ask for.
pub(super) fn export(
    file: Shared,
    format: Format,
    options: &Options,
) -> io::Result<(Vec<u8>, Export)> {
    let cells = choose_sheet(&mut Workbook::open(file, format)?, options.sheet.as_deref())?;
    let point = options.point().unwrap_or(b'.');
    // Its numbers say what the mark is. Without any, texts that look like numbers must show it.
    let has_fractions =
        cells.iter().any(|cell| matches!(cell.value, Data::Float(own) if own.fract() != 0.0));
    let options = Options {
        delimiter: Some(b','),
        quote: Some(b'"'),
        escape: Some(b'"'),
        decimal: if has_fractions { Some(point) } else { options.decimal },
        ..options.clone()
    };
    let left = cells.iter().map(|cell| cell.column).min().unwrap_or(0);
    let csv = to_csv(&cells, left, point.into())?;
    Ok((csv, Export { options, codes: codes::find(&cells, left) }))
}
