//! Seeded types and arrays.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_data::ArrayData;
use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, FieldRef, TimeUnit};
use fastrand::Rng;

/// The flat types that Parquet holds as they are.
pub fn flat_types() -> Vec<DataType> {
    let mut types = vec![Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    types.extend([Float16, Float32, Float64, Decimal32(9, 2), Decimal64(9, 1), Decimal64(18, 3)]);
    types.extend([9, 18, 20, 38].map(|digits| Decimal128(digits, 4)));
    types.extend([Decimal256(60, 10), Date32, Time32(TimeUnit::Millisecond)]);
    types.extend([Time64(TimeUnit::Nanosecond), Duration(TimeUnit::Second)]);
    types.push(Timestamp(TimeUnit::Nanosecond, None));
    types.push(Timestamp(TimeUnit::Millisecond, Some("+05:30".into())));
    types.extend([Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary(3)]);
    types.push(Dictionary(Int16.into(), Utf8.into()));
    types.push(Dictionary(UInt32.into(), Int64.into()));
    types
}

fn field(name: &str, data_type: DataType) -> FieldRef {
    Field::new(name, data_type, true).into()
}

/// A type that nests this deep.
pub fn nested_type(rng: &mut Rng, depth: usize) -> DataType {
    if depth == 0 {
        return rng.choice(flat_types()).unwrap();
    }
    let inner = nested_type(rng, depth - 1);
    match rng.usize(..6) {
        0 => List(field("item", inner)),
        1 => LargeList(field("item", inner)),
        2 => ListView(field("item", inner)),
        3 => FixedSizeList(field("item", inner), 2),
        4 => Struct([field("a", inner), field("b", nested_type(rng, 0))].into()),
        _ => {
            let members = [Field::new("key", Utf8, false).into(), field("value", inner)];
            Map(Field::new("entries", Struct(members.into()), false).into(), false)
        }
    }
}

/// Each row is made from a seed of its own, and is null for some seeds. What lies under a null is
/// made from `junk`. So the same seeds give the same rows, whatever the junk.
pub fn array(field: &Field, seeds: &[u64], junk: &mut Rng) -> ArrayRef {
    let present = Vec::from_iter(seeds.iter().map(|seed| !field.is_nullable() || seed % 5 != 0));
    let mut rows = Vec::new();
    for (&seed, &present) in seeds.iter().zip(&present) {
        rows.push(Rng::with_seed(if present { seed } else { junk.u64(..) }));
    }
    let nulls = field.is_nullable().then(|| NullBuffer::from(present));
    let data_type = field.data_type();
    let values = match data_type {
        Null => return new_null_array(&Null, seeds.len()),
        List(item) | LargeList(item) | ListView(item) | Map(item, _) => {
            let lengths = Vec::from_iter(rows.iter_mut().map(|row| row.usize(..4)));
            let items = array(item, &item_seeds(&mut rows, &lengths), junk);
            return lists(data_type, item, &lengths, items, nulls);
        }
        FixedSizeList(item, length) => {
            let lengths = vec![*length as usize; rows.len()];
            let items = array(item, &item_seeds(&mut rows, &lengths), junk);
            return Arc::new(FixedSizeListArray::new(item.clone(), *length, items, nulls));
        }
        Struct(members) => {
            let ones = vec![1; rows.len()];
            let member = |member: &FieldRef| array(member, &item_seeds(&mut rows, &ones), junk);
            let arrays = members.iter().map(member).collect();
            return Arc::new(StructArray::new(members.clone(), arrays, nulls));
        }
        _ => flat_values(data_type, &mut rows),
    };
    make_array(values.to_data().into_builder().nulls(nulls).build().unwrap())
}

fn item_seeds(rows: &mut [Rng], lengths: &[usize]) -> Vec<u64> {
    let mut seeds = Vec::new();
    for (row, &length) in rows.iter_mut().zip(lengths) {
        seeds.extend((0..length).map(|_| row.u64(..)));
    }
    seeds
}

fn lists(
    data_type: &DataType,
    item: &FieldRef,
    lengths: &[usize],
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
    let lists = ListArray::new(item.clone(), offsets, items, nulls);
    match data_type {
        Map(..) => make_array(
            lists.into_data().into_builder().data_type(data_type.clone()).build().unwrap(),
        ),
        ListView(_) => Arc::new(ListViewArray::from(lists)),
        _ => cast(&lists, data_type).unwrap(),
    }
}

fn flat_values(data_type: &DataType, rows: &mut [Rng]) -> ArrayRef {
    let count = rows.len();
    let rows = rows.iter_mut();
    let text = |row: &mut Rng| "aé\"".repeat(row.usize(..6));
    let values: ArrayRef = match data_type {
        Boolean => Arc::new(BooleanArray::from(Vec::from_iter(rows.map(Rng::bool)))),
        Dictionary(_, values) if values.is_string() => {
            Arc::new(StringArray::from_iter_values(rows.map(text)))
        }
        other
            if other.is_integer() || other.is_floating() || matches!(other, FixedSizeBinary(_)) =>
        {
            // Any bits are a value of these.
            let width = other.primitive_width().unwrap_or(3);
            let mut bytes = Vec::new();
            for row in rows {
                bytes.extend_from_slice(&row.u64(..).to_le_bytes()[..width]);
            }
            let data = ArrayData::builder(other.clone()).len(count);
            make_array(data.add_buffer(Buffer::from_slice_ref(bytes)).build().unwrap())
        }
        other if other.is_string() || other.is_binary() => {
            Arc::new(StringArray::from_iter_values(rows.map(text)))
        }
        Time32(_) | Date32 => {
            Arc::new(Int32Array::from_iter_values(rows.map(|row| row.i32(0..80_000))))
        }
        Time64(_) => Arc::new(Int64Array::from_iter_values(rows.map(|row| row.i64(0..1 << 40)))),
        _ => Arc::new(Int64Array::from_iter_values(rows.map(|row| row.i64(-9999..9999)))),
    };
    cast(&values, data_type).unwrap()
}
