//! How wide each column of a page is, and which columns stand side by side.

/// Where lines have no bound, a wider cell does not widen its column. Otherwise one long cell
/// would be paid for in spaces on every row.
const MOST_ALIGNED_WIDTH: usize = 256;
/// Text is not cut to less than this to make room for other columns. It holds a UUID or a timestamp.
const LEAST_CUT_WIDTH: usize = 36;
/// Each column has a bar before it and a space on each side, and a line ends with one more bar.
const COLUMN_FRAME: usize = 3;
const LINE_FRAME: usize = 1;

/// What the cells of a column need.
pub struct Measure {
    /// Whether all that are under the header look like numbers.
    pub is_numeric: bool,
    /// The width of the widest.
    widest: usize,
    /// That of the widest within [`MOST_ALIGNED_WIDTH`].
    widest_aligned: usize,
    /// That of the widest number.
    widest_number: usize,
}

impl Measure {
    pub fn of_header(width: usize) -> Self {
        // Even a column with nothing in it takes one place.
        let widest = width.max(1);
        let widest_aligned = widest.min(MOST_ALIGNED_WIDTH);
        Self { is_numeric: true, widest, widest_aligned, widest_number: 0 }
    }

    pub fn add(&mut self, width: usize, is_numeric: bool) {
        self.is_numeric &= is_numeric;
        self.widest = self.widest.max(width);
        if width <= MOST_ALIGNED_WIDTH {
            self.widest_aligned = self.widest_aligned.max(width);
        }
        if is_numeric {
            self.widest_number = self.widest_number.max(width);
        }
    }

    /// The width that it can do with. Half a number would mislead, so numbers stay whole.
    fn least(&self) -> usize {
        self.widest.min(LEAST_CUT_WIDTH).max(self.widest_number)
    }
}

/// A column of the page, with the width that its text gets.
#[derive(Clone, Copy)]
pub struct Placed {
    pub column: usize,
    pub width: usize,
}

fn line_width_of(table: &[Placed]) -> usize {
    LINE_FRAME + table.iter().map(|placed| placed.width + COLUMN_FRAME).sum::<usize>()
}

/// All columns as one table, for lines of any length.
pub fn unbounded(measures: &[Measure]) -> Vec<Placed> {
    let place = |column: usize| Placed { column, width: measures[column].widest_aligned };
    (0..measures.len()).map(place).collect()
}

/// All columns, in as many tables as it takes to keep each line within `line_width`.
pub fn within(measures: &[Measure], line_width: usize) -> Vec<Vec<Placed>> {
    let widest_column = line_width.saturating_sub(LINE_FRAME + COLUMN_FRAME).max(1);
    let place = |column: usize| {
        let width = measures[column].least().min(widest_column);
        Placed { column, width }
    };
    let mut tables: Vec<Vec<Placed>> = Vec::new();
    for next in (0..measures.len()).map(place) {
        let fits =
            |table: &[Placed]| line_width_of(table) + next.width + COLUMN_FRAME <= line_width;
        if let Some(table) = tables.last_mut()
            && fits(table)
        {
            table.push(next);
            continue;
        }
        // The first column often names the rows, so later tables have it too where there is room.
        let first = place(0);
        if next.column > 0 && fits(&[first]) {
            tables.push(vec![first, next]);
        } else {
            tables.push(vec![next]);
        }
    }
    for table in &mut tables {
        widen(table, measures, line_width);
    }
    tables
}

/// Shares what is left of a line among the columns whose text is cut, the narrowest first.
fn widen(table: &mut [Placed], measures: &[Measure], line_width: usize) {
    for _ in line_width_of(table)..line_width {
        let cut = table.iter_mut().filter(|placed| placed.width < measures[placed.column].widest);
        let Some(narrowest) = cut.min_by_key(|placed| placed.width) else { return };
        narrowest.width += 1;
    }
}
