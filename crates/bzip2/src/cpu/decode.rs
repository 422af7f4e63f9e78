//! Decodes and checks a block. Nothing in its bits is trusted. Its twin is
//! `kernels/bzip2_decode.cu`.

use std::hint::select_unpredictable;

use super::code::QUICK_BITS;
use super::randomised;
use super::recent::MoveToFrontList;
use super::unsort::{Unsorter, link};
use crate::bits::Reader;
use crate::fault::require;
use crate::format::{Crc, GROUP, MAGIC_BITS, MOST_BLOCK_BYTES, MOST_CODE_BITS, MOST_TABLES};
use crate::layout::CodeTable;
use crate::{Fault, runs};

/// About how much of a block is unpacked at a time.
const SLICE_BYTES: usize = 3 << 19;
/// How many links are written at once, whether a run has so many or not.
const BURST: usize = 8;
/// How many short codes one look at the bits is good for.
const PER_PEEK: usize = 5;
const _: () = assert!(PER_PEEK * QUICK_BITS <= 57 && GROUP.is_multiple_of(PER_PEEK));

/// A block that has passed its checksum.
#[derive(Default)]
pub struct Decoded {
    /// How many bits it took in the stream.
    pub bits: usize,
    /// Its length with runs packed.
    pub length: usize,
    pub crc: u32,
    /// Its next bytes.
    pub slice: Vec<u8>,
    /// The rest, with runs packed, is this from `unpacked` on.
    packed: Vec<u8>,
    unpacked: usize,
}

impl Decoded {
    /// Replaces the slice by the next, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool, Fault> {
        self.slice.clear();
        self.unpacked += runs::unpack(&self.packed[self.unpacked..], &mut self.slice, SLICE_BYTES)?;
        Ok(!self.slice.is_empty())
    }

    /// Moves to the slice with the byte at this offset from the present one, and gives its place there.
    pub fn seek(&mut self, mut offset: usize) -> Result<usize, Fault> {
        while offset >= self.slice.len() {
            offset -= self.slice.len();
            require(self.advance()?, "a block is shorter on the CPU")?;
        }
        Ok(offset)
    }
}

/// What comes before a block's symbols.
pub struct Header {
    pub crc: u32,
    pub is_randomised: bool,
    pub origin: usize,
    pub used: Vec<u8>,
    pub selectors: Vec<u8>,
    pub codes: Vec<CodeTable>,
}

impl Header {
    pub fn read(bits: &mut Reader<'_>) -> Result<Self, Fault> {
        let (mut header, tables) = Self::read_start(bits)?;
        for _ in 0..tables {
            header.codes.push(read_code(bits, header.alphabet())?);
        }
        Ok(header)
    }

    /// How many symbols each code has: two for runs, a rank for all bytes but one, and the end.
    pub(super) fn alphabet(&self) -> usize {
        self.used.len() + 2
    }

    /// Reads all but the codes, and says how many of those follow.
    pub(super) fn read_start(bits: &mut Reader<'_>) -> Result<(Self, usize), Fault> {
        bits.take(MAGIC_BITS);
        let crc = bits.take(32) as u32;
        let is_randomised = bits.take(1) == 1;
        let origin = bits.take(24) as usize;
        let set = |mask: u64| (0..16u8).filter(move |bit| mask << bit & 0x8000 != 0);
        let mut used = Vec::new();
        for high in set(bits.take(16)) {
            used.extend(set(bits.take(16)).map(|low| 16 * high + low));
        }
        require(!used.is_empty(), "a block uses no byte")?;

        let tables = bits.take(3) as usize;
        let groups = bits.take(15);
        require((2..=MOST_TABLES).contains(&tables), "a block has not 2 to 6 tables")?;
        let selectors = read_selectors(bits, tables as u32, groups as usize)?;
        let codes = Vec::with_capacity(tables);
        Ok((Self { crc, is_randomised, origin, used, selectors, codes }, tables))
    }
}

/// A GPU's lane does this for hundreds of blocks in turn, so it is worth a list of its own: the
/// tables are the hexadecimal digits of one word, with the most recent lowest.
fn read_selectors(reader: &mut Reader<'_>, tables: u32, count: usize) -> Result<Vec<u8>, Fault> {
    let mut bits = *reader;
    let mut recent = 0x543210u32;
    let mut selectors = vec![0; count];
    for some in selectors.chunks_mut(57 / MOST_TABLES) {
        let mut word = !bits.peek();
        for selector in some {
            let rank = word.leading_zeros();
            if rank >= tables {
                reader.position = bits.position + tables as usize + 1;
                return Err(Fault::Damaged("a selector names no table"));
            }
            word = word << 1 << rank;
            bits.position = bits.position + rank as usize + 1;
            let table = recent >> (4 * rank) & 15;
            let through = (16 << (4 * rank)) - 1;
            recent ^= (recent ^ (recent << 4 | table)) & through;
            *selector = table as u8;
        }
    }
    *reader = bits;
    Ok(selectors)
}

fn read_code(bits: &mut Reader<'_>, alphabet: usize) -> Result<CodeTable, Fault> {
    let mut length = bits.take(5) as usize;
    let mut lengths = Vec::with_capacity(alphabet);
    while lengths.len() < alphabet {
        require((1..=MOST_CODE_BITS).contains(&length), "a code has not 1 to 20 bits")?;
        match bits.take(1) {
            0 => lengths.push(length as u8),
            _ => length = length + 1 - 2 * bits.take(1) as usize,
        }
    }
    Ok(CodeTable::new(&lengths))
}

/// Turns the symbols into a link for each row, counts each byte, and gives the number of rows.
///
/// A digit of a run is handled as rank 0 with a count, so that no branch tells it from a rank.
fn read_links(
    reader: &mut Reader<'_>,
    header: &Header,
    room: &mut Vec<u32>,
    counts: &mut [u32; 256],
) -> Result<usize, Fault> {
    let mut bits = *reader;
    let end = header.used.len() + 1;
    let mut list = MoveToFrontList::new(header.used.iter().copied());
    let mut recent = list.recent();
    let mut links = &mut room[..];
    let mut length = 0;
    let mut digit = 0;
    let outcome = 'block: {
        for &selector in &header.selectors {
            let code = &header.codes[usize::from(selector)];
            for _ in 0..GROUP / PER_PEEK {
                let mut word = bits.peek();
                for _ in 0..PER_PEEK {
                    let mut entry = code.quick(word);
                    if entry.length() > 0 {
                        bits.position += entry.length();
                        word <<= entry.length();
                    } else {
                        let Some(long) = code.long(bits.peek()) else {
                            break 'block Err("some bits are no code");
                        };
                        entry = long;
                        bits.position += entry.length();
                        word = bits.peek();
                    }
                    let symbol = entry.symbol();
                    if symbol == end {
                        break 'block Ok(length);
                    }
                    let count = select_unpredictable(symbol < 2, (symbol + 1) << digit, 1);
                    digit = select_unpredictable(symbol < 2, digit + 1, 0u32);
                    if length + count + BURST > links.len() {
                        if length + count > MOST_BLOCK_BYTES {
                            break 'block Err("a block is too long for its level");
                        }
                        links = grow(room, length + count);
                    }
                    let byte = recent.byte_at(symbol.saturating_sub(1));
                    let first = link(byte, counts[usize::from(byte)]);
                    counts[usize::from(byte)] += count as u32;
                    write_links(&mut links[length..], first, count);
                    length += count;
                }
            }
            if bits.overran() {
                break;
            }
        }
        Err("a block has too few selectors")
    };
    *reader = bits;
    outcome.map_err(Fault::Damaged)
}

/// Makes room for `rows` links or more. Clearing room for a full block would slow small files.
#[cold]
fn grow(room: &mut Vec<u32>, rows: usize) -> &mut [u32] {
    room.resize(MOST_BLOCK_BYTES.min(4 * rows.max(4096)) + BURST, 0);
    room
}

/// Writes the links of a run of equal bytes, and up to `BURST` more.
#[inline(always)]
fn write_links(links: &mut [u32], first: u32, count: usize) {
    let mut burst: [u32; BURST] = std::array::from_fn(|at| first + link(0, at as u32));
    let mut done = 0;
    loop {
        links[done..done + BURST].copy_from_slice(&burst);
        done += BURST;
        if done >= count {
            return;
        }
        burst = burst.map(|before| before + link(0, BURST as u32));
    }
}

/// The working memory for decoding blocks.
#[derive(Default)]
pub struct BlockDecoder {
    links: Vec<u32>,
    unsorter: Unsorter,
    spare: Vec<u8>,
}

impl BlockDecoder {
    /// Decodes the block whose magic number `bits` stands at. If the bits end first, it is cut.
    pub fn decode(&mut self, mut bits: Reader<'_>) -> Result<Decoded, Fault> {
        let start = bits.position;
        let mut counts = [0; 256];
        let read = Header::read(&mut bits).and_then(|header| {
            Ok((read_links(&mut bits, &header, &mut self.links, &mut counts)?, header))
        });
        let (length, header) = if bits.overran() { Err(Fault::Cut) } else { read }?;
        require(header.origin < length, "a block's origin lies outside it")?;
        let mut bytes = self.unsorter.unsort(&self.links[..length], &counts, header.origin);
        if header.is_randomised {
            randomised::undo(&mut bytes);
        }
        self.check(&bytes, bits.position - start, header.crc)
    }

    /// Unpacks all of a block for its checksum, and keeps the first slice.
    fn check(&mut self, bytes: &[u8], bits: usize, crc: u32) -> Result<Decoded, Fault> {
        let length = bytes.len();
        let mut slice = Vec::with_capacity(length + length / 4);
        let mut found = Crc::default();
        let unpacked = runs::unpack(bytes, &mut slice, SLICE_BYTES)?;
        found.add(&slice);
        let mut rest = &bytes[unpacked..];
        while !rest.is_empty() {
            self.spare.clear();
            rest = &rest[runs::unpack(rest, &mut self.spare, 64 << 10)?..];
            found.add(&self.spare);
        }
        require(found.value() == crc, "a block fails its checksum")?;
        Ok(Decoded { bits, length, crc, slice, packed: bytes[unpacked..].to_vec(), unpacked: 0 })
    }
}
