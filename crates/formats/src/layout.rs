// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The pages of Parquet's flat columns, as the kernels that read and write them get them.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use resident::layout::*;

/// A warp takes a page, or a fragment of one.
pub const PAGE_THREADS: u32 = 128;
pub const PAGE_BLOCKS: u32 = 12;

/// How a page has its values.
pub const AS_PLAIN: u32 = 0;
pub const AS_INDICES: u32 = 1;
pub const AS_DELTAS: u32 = 2;
pub const AS_PLAIN_BITS: u32 = 3;
pub const AS_RUNS_OF_BITS: u32 = 4;
/// It is a dictionary of numbers, which other pages read where it is.
pub const AS_NOTHING: u32 = 5;

/// Where its definition levels are.
pub const NO_LEVELS: u32 = 0;
pub const LEVELS_IN_BODY: u32 = 1;
pub const LEVELS_APART: u32 = 2;

pub const NOT_STATED: u32 = 0xFFFFFFFF;

/// Snappy's usual compressors take so many bytes at a time, and no copy reaches into an earlier
/// piece. Warps can then inflate the pieces at once.
pub const FRAGMENT_BYTES: u32 = 65536;
/// The start of a fragment that the page's first has taken over.
pub const NOT_APART: u32 = 0xFFFFFFFF;

/// So many bytes of a compressed page's body.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Fragment {
    pub page: u32,
    /// Where its elements start among the compressed bytes.
    pub start: u32,
}

/// All its bytes can be read up to 32 past their end.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Page {
    /// Its body as Snappy, or null if that is not compressed.
    pub compressed: gpu::Pointer<u8>,
    pub body: gpu::Pointer<u8>,
    pub levels: gpu::Pointer<u8>,
    pub dictionary: gpu::Pointer<u8>,
    /// Room for a word or a code for each of its rows, or null for a dictionary. Those that are
    /// present come first.
    pub values: gpu::Pointer<u8>,
    /// For each row its place among the column's values, or null if none may be missing.
    pub rows: gpu::Pointer<u32>,
    /// Room for its own texts.
    pub texts: gpu::Pointer<StoredText>,
    /// Its fragments, of which it has at least one if it is compressed.
    pub fragments: gpu::Pointer<Fragment>,
    pub compressed_bytes: u32,
    pub body_bytes: u32,
    pub level_bytes: u32,
    pub level_place: u32,
    pub dictionary_count: u32,
    /// The code of its own first text, or of its dictionary's.
    pub first_code: u32,
    pub first_row: u32,
    pub count: u32,
    pub encoding: u32,
    /// How many bytes a stored value has, or 0 for texts.
    pub stored_width: u32,
    pub is_big_endian: u32,
    pub width: u32,
    /// How many of its rows its header says to be missing, or NOT_STATED.
    pub stated_nulls: u32,
    pub padding: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PageArguments {
    pub pages: gpu::Pointer<Page>,
    pub fragments: gpu::Pointer<Fragment>,
    /// It becomes 1 if anything is amiss. The CPU then reads the file, and says what.
    pub is_damaged: gpu::Pointer<u32>,
    /// How many of the two the kernel takes.
    pub count: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TextCheckArguments {
    pub texts: gpu::Pointer<StoredText>,
    pub is_damaged: gpu::Pointer<u32>,
    pub count: u64,
}

/// The most rows of a page that is written.
pub const PAGE_ROWS: u32 = 65536;
pub const MOST_ENTRIES: u32 = 32768;
/// The shortest repeat that is looked for. It is a whole number of the format's groups of eight.
pub const RUN_VALUES: u32 = 32;
/// How Snappy's compressor finds a word again.
pub const HASH_BITS: u32 = 13;
pub const HASH_FACTOR: u32 = 0x9E3779B1;
pub const ENCODE_THREADS: u32 = 256;

/// A column that is being written.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WrittenColumn {
    /// A hash table of `slot_mask + 1` slots. Each is 0, or the inverted place among the plain bytes
    /// where a value first comes. Beside it, the number of that value's entry.
    pub slots: gpu::Pointer<u32>,
    pub entry_numbers: gpu::Pointer<u16>,
    pub slot_mask: u32,
    /// How many bytes a value has, or 0 for texts.
    pub width: u32,
    pub first_page: u32,
    /// Its dictionary's body, and the most bytes of that.
    pub body: u32,
    pub room: u32,
    /// They start at 0. It is plain if its entries turn out too many.
    pub entries: u32,
    pub entry_bytes: u32,
    pub is_plain: u32,
}

/// A page that is being written. Its places are among the plain bytes.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WrittenPage {
    /// For each value, its slot.
    pub slots: gpu::Pointer<u16>,
    /// Room for its body, if that has numbers of entries.
    pub numbered: gpu::Pointer<u8>,
    pub column: u32,
    pub body: u32,
    /// Where its levels start, where the values follow those, and where they end.
    pub levels: u32,
    pub values: u32,
    pub end: u32,
    /// For texts, the place of a word for each that tells how far into the values it starts.
    pub starts: u32,
    pub count: u32,
    pub padding: u32,
}

/// A page's bytes before they are compressed. They can be read up to 8 past their end.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Body {
    pub bytes: gpu::Pointer<u8>,
    pub length: u64,
}

/// A fragment that a body may have.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct BodyFragment {
    /// Room for its elements.
    pub elements: gpu::Pointer<u8>,
    pub body: u32,
    pub start: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct EncodeArguments {
    /// They can be read up to 8 past their end.
    pub plain: gpu::Pointer<u8>,
    pub columns: gpu::Pointer<WrittenColumn>,
    pub pages: gpu::Pointer<WrittenPage>,
    pub bodies: gpu::Pointer<Body>,
    pub fragments: gpu::Pointer<BodyFragment>,
    /// For each fragment, how many bytes its elements take.
    pub sizes: gpu::Pointer<u32>,
    /// Room for the elements of all fragments, one after another.
    pub joined: gpu::Pointer<u8>,
    /// How many blocks hash the values of each page.
    pub page_blocks: u32,
    pub seed: u32,
}
