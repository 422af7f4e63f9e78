//! Reads the rows of an Arrow array the same way, whichever of several layouts it has.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait, downcast_dictionary_array, downcast_run_array};
use arrow_buffer::{ArrowNativeType, Buffer, ToByteSlice};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{DataType, FieldRef};

/// Arrow's own code recurses over types, so deeper ones could overflow a thread's stack.
pub const MOST_DEPTH: usize = 100;

/// The fields that a list, a map, a struct, a union or a run-end encoding holds.
pub fn child_fields(data_type: &DataType) -> Vec<&FieldRef> {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _)
        | DataType::RunEndEncoded(_, item) => vec![item],
        DataType::Struct(members) => members.iter().collect(),
        DataType::Union(members, _) => members.iter().map(|(_, member)| member).collect(),
        _ => Vec::new(),
    }
}

/// Whether a type nests deeper than [`MOST_DEPTH`].
pub fn is_too_deep(data_type: &DataType) -> bool {
    let mut pending = vec![(data_type, 0)];
    while let Some((data_type, depth)) = pending.pop() {
        if depth > MOST_DEPTH {
            return true;
        }
        if let DataType::Dictionary(_, values) = data_type {
            pending.push((values, depth + 1));
        }
        for child in child_fields(data_type) {
            pending.push((child.data_type(), depth + 1));
        }
    }
    false
}

/// The values of an array of text or binary.
#[derive(Clone, Copy)]
pub enum ByteValues<'a> {
    /// Offsets of 32 bits, and the bytes that they point into.
    Offsets(&'a [i32], &'a [u8]),
    /// The same with offsets of 64 bits.
    LargeOffsets(&'a [i64], &'a [u8]),
    /// Views, and the buffers that the long ones point into.
    Views(&'a [u128], &'a [Buffer]),
    /// The width of every value, and their bytes.
    Fixed(usize, &'a [u8]),
}

impl<'a> ByteValues<'a> {
    /// Gives `None` for an array of another type.
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        Some(match array.data_type() {
            DataType::Utf8 => {
                let array = array.as_string::<i32>();
                Self::Offsets(array.value_offsets(), array.value_data())
            }
            DataType::Binary => {
                let array = array.as_binary::<i32>();
                Self::Offsets(array.value_offsets(), array.value_data())
            }
            DataType::LargeUtf8 => {
                let array = array.as_string::<i64>();
                Self::LargeOffsets(array.value_offsets(), array.value_data())
            }
            DataType::LargeBinary => {
                let array = array.as_binary::<i64>();
                Self::LargeOffsets(array.value_offsets(), array.value_data())
            }
            DataType::Utf8View => {
                let array = array.as_string_view();
                Self::Views(array.views(), array.data_buffers())
            }
            DataType::BinaryView => {
                let array = array.as_binary_view();
                Self::Views(array.views(), array.data_buffers())
            }
            &DataType::FixedSizeBinary(width) => {
                Self::Fixed(width as usize, array.as_fixed_size_binary().value_data())
            }
            _ => return None,
        })
    }

    /// The value of a row that is not null.
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [u8] {
        match self {
            Self::Offsets(offsets, bytes) => &bytes[between(offsets, row)],
            Self::LargeOffsets(offsets, bytes) => &bytes[between(offsets, row)],
            Self::Fixed(width, bytes) => &bytes[row * width..][..width],
            Self::Views(views, buffers) => {
                let view = ByteView::from(views[row]);
                let length = view.length as usize;
                if view.length <= MAX_INLINE_VIEW_LEN {
                    // A short value lies in its view, after its length.
                    return &views[row].to_byte_slice()[4..][..length];
                }
                &buffers[view.buffer_index as usize][view.offset as usize..][..length]
            }
        }
    }
}

#[inline(always)]
fn between<O: OffsetSizeTrait>(offsets: &[O], row: usize) -> Range<usize> {
    offsets[row].as_usize()..offsets[row + 1].as_usize()
}

type RowMap<'a, T> = Box<dyn Fn(usize) -> T + Send + Sync + 'a>;

/// A dictionary or a run-end encoding: an array whose rows stand for those of another.
pub struct Encoded<'a> {
    /// That other.
    pub values: &'a dyn Array,
    /// Where among the values a row that is not null lies.
    pub index: RowMap<'a, usize>,
}

impl<'a> Encoded<'a> {
    /// Gives `None` for an array of another type.
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        downcast_dictionary_array! {
            array => {
                let keys = array.keys().values();
                let index = Box::new(move |row: usize| keys[row].as_usize());
                Some(Self { values: array.values(), index })
            },
            _ => downcast_run_array! {
                array => {
                    let index = Box::new(move |row| array.get_physical_index(row));
                    Some(Self { values: array.values(), index })
                },
                _ => None,
            },
        }
    }
}

/// An array of lists of any kind, or of maps, which are lists of entries.
pub struct Lists<'a> {
    /// The items of all rows.
    pub items: &'a dyn Array,
    /// Which of them are those of a row that is not null.
    pub range: RowMap<'a, Range<usize>>,
}

impl<'a> Lists<'a> {
    /// Gives `None` for an array of another type.
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        Some(match array.data_type() {
            DataType::List(_) => Self::of_offsets::<i32>(array),
            DataType::LargeList(_) => Self::of_offsets::<i64>(array),
            DataType::ListView(_) => Self::of_views::<i32>(array),
            DataType::LargeListView(_) => Self::of_views::<i64>(array),
            DataType::Map(..) => {
                let maps = array.as_map();
                let range = Box::new(move |row| between(maps.value_offsets(), row));
                Self { items: maps.entries(), range }
            }
            &DataType::FixedSizeList(_, length) => {
                let length = length as usize;
                let range = Box::new(move |row| row * length..(row + 1) * length);
                Self { items: array.as_fixed_size_list().values(), range }
            }
            _ => return None,
        })
    }

    fn of_offsets<O: OffsetSizeTrait>(array: &'a dyn Array) -> Self {
        let lists = array.as_list::<O>();
        let range = Box::new(move |row| between(lists.value_offsets(), row));
        Self { items: lists.values(), range }
    }

    fn of_views<O: OffsetSizeTrait>(array: &'a dyn Array) -> Self {
        let lists = array.as_list_view::<O>();
        let range = Box::new(move |row: usize| {
            let start = lists.offsets()[row].as_usize();
            start..start + lists.sizes()[row].as_usize()
        });
        Self { items: lists.values(), range }
    }
}
