//! The inverse of the block sort.
//!
//! Each row links to the row of the rotation that starts a byte earlier, so following the links
//! from the block's own row spells it backwards. One walk would wait for memory at every step.
//! Instead, several lanes at once spell the stretches between evenly spaced rows, and the one true
//! walk copies those. Its twin is `kernels/bzip2_unsort.cu`.

/// A link has a byte and 24 bits for how many equal bytes lie above it in the last column.
pub const MOST_TRANSFORMED: usize = 1 << 24;
const LANES: usize = 16;
/// One row in so many starts a stretch.
const SPACING: usize = 512;

#[inline(always)]
pub fn link(byte: u8, equal_before: u32) -> u32 {
    equal_before << 8 | u32::from(byte)
}

/// Some bytes of `staged`, and the row that the walk is at after them.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: usize,
    end: usize,
    next: usize,
}

/// The links of all rows, and the first row that starts with each byte.
struct RowLinks<'a>(&'a [u32], [u32; 256]);

impl RowLinks<'_> {
    #[inline(always)]
    fn follow(&self, row: usize) -> (u8, usize) {
        let link = self.0[row];
        (link as u8, (self.1[link as usize % 256] + (link >> 8)) as usize)
    }
}

#[derive(Default)]
pub struct Unsorter {
    staged: Vec<u8>,
    stretches: Vec<Stretch>,
}

impl Unsorter {
    /// The block whose own row is `origin`. `counts` says how often each byte occurs.
    pub fn unsort(&mut self, links: &[u32], counts: &[u32; 256], origin: usize) -> Vec<u8> {
        let mut total = 0;
        let rows = RowLinks(links, counts.map(|count| (total += count, total - count).1));
        self.spell_stretches(&rows, origin % SPACING);

        let mut block = Vec::with_capacity(links.len());
        let mut row = origin;
        loop {
            match self.stretches.get(row / SPACING) {
                Some(stretch)
                    if row % SPACING == origin % SPACING && stretch.end > stretch.start =>
                {
                    block.extend_from_slice(&self.staged[stretch.start..stretch.end]);
                    row = stretch.next;
                }
                _ => {
                    let byte;
                    (byte, row) = rows.follow(row);
                    block.push(byte);
                }
            }
            if row == origin {
                break;
            }
        }
        block.reverse();
        // The walk through a periodic block comes round after one period.
        while block.len() < links.len() {
            block.extend_from_within(..block.len().min(links.len() - block.len()));
        }
        block
    }

    /// Spells from the rows `phase`, `phase + SPACING` and so on, until a lane finds no more work.
    /// The others stop where they are.
    fn spell_stretches(&mut self, rows: &RowLinks<'_>, phase: usize) {
        let count = (rows.0.len() - phase).div_ceil(SPACING);
        self.stretches.clear();
        if count < 2 * LANES {
            return;
        }
        // No row is visited twice, and all lanes take the same number of steps. An odd number of
        // cache lines keeps them from evicting each other.
        let stride = (rows.0.len() / LANES + 1).next_multiple_of(128) + 64;
        self.staged.resize(LANES * stride, 0);
        self.stretches.resize(count, Stretch::default());
        let staged = &mut self.staged[..];
        let stretches = &mut self.stretches[..];
        let mut at: [usize; LANES] = std::array::from_fn(|lane| phase + lane * SPACING);
        // Each lane's stretch, and where its bytes start.
        let mut open: [(usize, usize); LANES] = std::array::from_fn(|lane| (lane, lane * stride));
        let mut unused = LANES;
        let mut step = 0;
        while unused + LANES <= count {
            for lane in 0..LANES {
                let place = lane * stride + step;
                let (byte, next) = rows.follow(at[lane]);
                staged[place] = byte;
                at[lane] = next;
                if next % SPACING == phase {
                    let (stretch, start) = open[lane];
                    stretches[stretch] = Stretch { start, end: place + 1, next };
                    open[lane] = (unused, place + 1);
                    at[lane] = phase + unused * SPACING;
                    unused += 1;
                }
            }
            step += 1;
        }
        for (lane, (stretch, start)) in open.into_iter().enumerate() {
            stretches[stretch] = Stretch { start, end: lane * stride + step, next: at[lane] };
        }
    }
}

/// The block that has this last column and this row of its own, which is one of the column's.
pub fn inverse(last: &[u8], origin: usize) -> Vec<u8> {
    assert!(origin < last.len() && last.len() <= MOST_TRANSFORMED);
    let mut counts = [0; 256];
    let links = Vec::from_iter(last.iter().map(|&byte| {
        counts[usize::from(byte)] += 1;
        link(byte, counts[usize::from(byte)] - 1)
    }));
    Unsorter::default().unsort(&links, &counts, origin)
}
