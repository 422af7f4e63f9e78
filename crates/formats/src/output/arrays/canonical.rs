//! Lays values out in a field's type, in the one way that depends on the values alone.
//!
//! Nothing is left of where the arrays were cut, of their offsets, or of what lay under nulls.
//! Arrow's own `concat` and `cast` keep some of each, and it would reach the file.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer, OffsetBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::{ArrayData, ArrayDataBuilder, ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType, Field, UnionFields, UnionMode};
use arrow_select::concat::concat;
use column::array_access::{ByteValues, Lists, child_fields};
use column::text::{Text, append};

use super::Picks;
use super::dictionary::Numbering;

type Result<T> = std::result::Result<T, ArrowError>;

/// Makes arrays of one field. Its dictionaries only grow from each array to the next.
pub struct Canonical {
    data_type: DataType,
    /// Whether it is a dictionary whose order has a meaning, as `low`, `medium`, `high` has.
    is_ordered: bool,
    children: Vec<Canonical>,
    numbering: Numbering,
    /// The values that have been numbered, if it is a dictionary.
    entries: Option<ArrayRef>,
}

fn all_rows<'a>(parts: &'a [Picks<'_>]) -> impl Iterator<Item = Option<usize>> + 'a {
    parts.iter().flat_map(|part| part.rows.iter().copied())
}

/// A cast that fails where a value would not survive it.
fn cast(array: &dyn Array, data_type: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, data_type, &CastOptions { safe: false, ..Default::default() })
}

/// Offsets or sizes, of 64 bits if they are `large`.
fn offset_buffer(offsets: &[usize], large: bool) -> Result<Buffer> {
    if large {
        return Ok(offsets.iter().map(|&offset| offset as i64).collect());
    }
    let largest = offsets.iter().copied().max().unwrap_or(0);
    if i32::try_from(largest).is_err() {
        return Err(ArrowError::OffsetOverflowError(largest));
    }
    Ok(offsets.iter().map(|&offset| offset as i32).collect())
}

/// The texts of views, of which none is null.
fn end_to_end(texts: &StringViewArray) -> Result<ArrayRef> {
    let total: usize = texts.lengths().map(|length| length as usize).sum();
    if i32::try_from(total).is_err() {
        return Err(ArrowError::OffsetOverflowError(total));
    }
    let mut bytes = Vec::with_capacity(total + Text::PADDING);
    let mut offsets = Vec::with_capacity(texts.len() + 1);
    offsets.push(0);
    for &view in texts.views() {
        let length = view as u32 as usize;
        if length <= MAX_INLINE_VIEW_LEN as usize {
            let end = bytes.len() + length;
            bytes.extend_from_slice(&(view >> 32).to_le_bytes());
            bytes.truncate(end);
        } else {
            let ByteView { buffer_index, offset, .. } = view.into();
            append(
                &mut bytes,
                &texts.data_buffers()[buffer_index as usize],
                offset as usize,
                length,
            );
        }
        offsets.push(bytes.len() as i32);
    }
    // SAFETY: the offsets rise from 0 to the end of the bytes, and each text was UTF-8.
    let texts = unsafe {
        StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), bytes.into(), None)
    };
    Ok(Arc::new(texts))
}

impl Canonical {
    pub fn new(field: &Field) -> Self {
        Self::of_type(field.data_type(), field.dict_is_ordered() == Some(true))
    }

    fn of_type(data_type: &DataType, is_ordered: bool) -> Self {
        let children = match data_type {
            DataType::Dictionary(_, values) => vec![Self::of_type(values, false)],
            _ => child_fields(data_type).into_iter().map(|child| Self::new(child)).collect(),
        };
        let numbering = Numbering::default();
        Self { data_type: data_type.clone(), is_ordered, children, numbering, entries: None }
    }

    /// Whether each array that it makes depends on those before.
    pub fn has_dictionary(&self) -> bool {
        matches!(self.data_type, DataType::Dictionary(..))
            || self.children.iter().any(Self::has_dictionary)
    }

    /// The rows of all arrays, of which there is at least one, as one array.
    pub fn concatenate(&mut self, arrays: &[&dyn Array]) -> Result<ArrayRef> {
        let is_flat = self.data_type.is_primitive() || self.data_type == DataType::Utf8;
        let is_canonical =
            |array: &&dyn Array| *array.data_type() == self.data_type && array.nulls().is_none();
        if is_flat && arrays.iter().all(is_canonical) {
            return concat(arrays);
        }
        // Parquet's texts are read as views, and most of them come this way.
        if let ([only], DataType::Utf8) = (arrays, &self.data_type)
            && let Some(views) = only.as_string_view_opt()
            && views.null_count() == 0
        {
            return end_to_end(views);
        }
        self.build(&Vec::from_iter(arrays.iter().map(|&array| Picks::all(array))))
    }

    /// Some rows of an array, in memory of their own.
    pub fn pick(&mut self, array: &dyn Array, rows: &[Option<usize>]) -> Result<ArrayRef> {
        self.build(&[Picks::new(array, rows.into())])
    }

    fn build(&mut self, parts: &[Picks<'_>]) -> Result<ArrayRef> {
        let rows = parts.iter().map(|part| part.rows.len()).sum();
        // An array of the type Null has no layout to read from.
        if all_rows(parts).all(|row| row.is_none()) && self.children.is_empty() {
            return Ok(new_null_array(&self.data_type, rows));
        }
        let mut nulls = None;
        if all_rows(parts).any(|row| row.is_none()) {
            nulls = Some(NullBuffer::from_iter(all_rows(parts).map(|row| row.is_some())));
        }
        let data = ArrayData::builder(self.data_type.clone()).len(rows);
        let data = match self.data_type.clone() {
            DataType::Dictionary(key_type, _) => return self.dictionary(parts, &key_type),
            DataType::Utf8View | DataType::BinaryView => return self.views(parts),
            DataType::RunEndEncoded(ends, _) => self.runs(parts, ends.data_type(), data)?,
            DataType::Union(members, mode) => self.unions(parts, &members, mode, data)?,
            DataType::Struct(_) => self.structs(parts, data.nulls(nulls))?,
            DataType::Boolean => self.booleans(parts, data.nulls(nulls))?,
            DataType::Utf8 | DataType::Binary => self.texts(parts, false, data.nulls(nulls))?,
            DataType::LargeUtf8 | DataType::LargeBinary => {
                self.texts(parts, true, data.nulls(nulls))?
            }
            DataType::FixedSizeBinary(width) => {
                self.fixed(parts, width as usize, data.nulls(nulls))?
            }
            other => match other.primitive_width() {
                Some(width) => self.fixed(parts, width, data.nulls(nulls))?,
                None => self.lists(parts, data.nulls(nulls))?,
            },
        };
        Ok(make_array(data.build()?))
    }

    fn mismatch(&self, part: &Picks<'_>) -> ArrowError {
        let found = part.array.data_type();
        ArrowError::CastError(format!("cannot write {found} as {}", self.data_type))
    }

    /// Gives each row's text or binary to `take`.
    #[inline(always)]
    fn each_text(&self, parts: &[Picks<'_>], mut take: impl FnMut(Option<&[u8]>)) -> Result<()> {
        for part in parts {
            let values = ByteValues::of(part.array);
            if values.is_none() && part.present().next().is_some() {
                return Err(self.mismatch(part));
            }
            for row in &part.rows {
                take(row.zip(values).map(|(row, values)| values.get(row)));
            }
        }
        Ok(())
    }

    fn texts(
        &self,
        parts: &[Picks<'_>],
        large: bool,
        data: ArrayDataBuilder,
    ) -> Result<ArrayDataBuilder> {
        let mut bytes = Vec::new();
        let mut offsets = vec![0];
        self.each_text(parts, |text| {
            bytes.extend_from_slice(text.unwrap_or_default());
            offsets.push(bytes.len());
        })?;
        Ok(data.add_buffer(offset_buffer(&offsets, large)?).add_buffer(Buffer::from_vec(bytes)))
    }

    fn views(&self, parts: &[Picks<'_>]) -> Result<ArrayRef> {
        let mut views = BinaryViewBuilder::new();
        self.each_text(parts, |text| views.append_option(text))?;
        match self.data_type {
            DataType::Utf8View => Ok(Arc::new(views.finish().to_string_view()?)),
            _ => Ok(Arc::new(views.finish())),
        }
    }

    fn booleans(&self, parts: &[Picks<'_>], data: ArrayDataBuilder) -> Result<ArrayDataBuilder> {
        let mut truths = Vec::new();
        for part in parts {
            let values = cast(part.array, &self.data_type)?;
            let values = values.as_boolean();
            truths.extend(part.rows.iter().map(|row| row.is_some_and(|row| values.value(row))));
        }
        Ok(data.add_buffer(BooleanBuffer::from(truths).into_inner()))
    }

    fn fixed(
        &self,
        parts: &[Picks<'_>],
        width: usize,
        data: ArrayDataBuilder,
    ) -> Result<ArrayDataBuilder> {
        let mut bytes = MutableBuffer::new(width * all_rows(parts).count());
        for part in parts {
            let mut values = part.array.to_data();
            let mut rows = &part.rows;
            let taken;
            if *values.data_type() != self.data_type {
                // Only the chosen rows are cast, since another might fail.
                let indices = part.rows.iter().map(|row| row.map(|row| row as u64));
                let chosen =
                    arrow_select::take::take(part.array, &UInt64Array::from_iter(indices), None)?;
                values = cast(&chosen, &self.data_type)?.to_data();
                let places = part.rows.iter().enumerate().map(|(at, row)| row.map(|_| at));
                taken = Vec::from_iter(places);
                rows = &taken;
            }
            let values = &values.buffers()[0][values.offset() * width..];
            for row in rows {
                match row {
                    Some(row) => bytes.extend_from_slice(&values[row * width..][..width]),
                    None => bytes.extend_zeros(width),
                }
            }
        }
        Ok(data.add_buffer(bytes.into()))
    }

    fn lists(&mut self, parts: &[Picks<'_>], data: ArrayDataBuilder) -> Result<ArrayDataBuilder> {
        let null_items = match self.data_type {
            DataType::FixedSizeList(_, length) => length as usize,
            _ => 0,
        };
        let mut items = Vec::new();
        let mut offsets = vec![0];
        let mut end = 0;
        for part in parts {
            let Some(lists) = Lists::of(part.array) else {
                if part.present().next().is_some() {
                    return Err(self.mismatch(part));
                }
                offsets.resize(offsets.len() + part.rows.len(), end);
                items.push(Picks::new(part.array, vec![None; null_items * part.rows.len()]));
                continue;
            };
            for row in &part.rows {
                end += row.map_or(0, |row| (lists.range)(row).len());
                offsets.push(end);
            }
            items.push(part.items(&lists, null_items));
        }
        let Some(item) = self.children.first_mut() else { return Err(self.mismatch(&parts[0])) };
        let data = data.add_child_data(item.build(&items)?.to_data());
        let large = matches!(self.data_type, DataType::LargeList(_) | DataType::LargeListView(_));
        Ok(match self.data_type {
            DataType::FixedSizeList(..) => data,
            DataType::ListView(_) | DataType::LargeListView(_) => {
                let sizes = Vec::from_iter(offsets.windows(2).map(|pair| pair[1] - pair[0]));
                let starts = offset_buffer(&offsets[..sizes.len()], large)?;
                data.add_buffer(starts).add_buffer(offset_buffer(&sizes, large)?)
            }
            _ => data.add_buffer(offset_buffer(&offsets, large)?),
        })
    }

    fn structs(
        &mut self,
        parts: &[Picks<'_>],
        mut data: ArrayDataBuilder,
    ) -> Result<ArrayDataBuilder> {
        let count = self.children.len();
        for member in 0..count {
            let mut values = Vec::new();
            for part in parts {
                values.push(match part.array.data_type() {
                    DataType::Struct(members) if members.len() == count => part.member(member),
                    DataType::Null => part.clone(),
                    _ => return Err(self.mismatch(part)),
                });
            }
            data = data.add_child_data(self.children[member].build(&values)?.to_data());
        }
        Ok(data)
    }

    fn unions(
        &mut self,
        parts: &[Picks<'_>],
        members: &UnionFields,
        mode: UnionMode,
        mut data: ArrayDataBuilder,
    ) -> Result<ArrayDataBuilder> {
        // A union has no nulls of its own, so a null is one of its first type.
        let first = members.iter().next().map_or(0, |(type_id, _)| type_id);
        let mut type_ids = Vec::new();
        for part in parts {
            let union = part.array.as_union_opt().ok_or_else(|| self.mismatch(part))?;
            type_ids
                .extend(part.rows.iter().map(|row| row.map_or(first, |row| union.type_id(row))));
        }
        for ((type_id, _), child) in members.iter().zip(&mut self.children) {
            let mut values = Vec::from_iter(parts.iter().map(|part| part.variant(type_id)));
            if mode == UnionMode::Dense {
                let mut owners = type_ids.iter();
                for part in &mut values {
                    part.rows.retain(|_| owners.next() == Some(&type_id));
                }
            }
            data = data.add_child_data(child.build(&values)?.to_data());
        }
        data = data.add_buffer(Buffer::from_slice_ref(&type_ids));
        if mode == UnionMode::Dense {
            let mut counts = [0; 256];
            let mut offsets = Vec::new();
            for type_id in type_ids {
                let count = &mut counts[type_id as u8 as usize];
                offsets.push(*count);
                *count += 1;
            }
            data = data.add_buffer(offset_buffer(&offsets, false)?);
        }
        Ok(data)
    }

    fn dictionary(&mut self, parts: &[Picks<'_>], key_type: &DataType) -> Result<ArrayRef> {
        let mut keys = Vec::new();
        let mut fresh = Vec::new();
        for part in parts {
            if self.is_ordered
                && let Some(entries) = part.dictionary
            {
                fresh.push(self.numbering.add(&Picks::all(entries), &mut Vec::new()));
            }
            fresh.push(self.numbering.add(part, &mut keys));
        }
        let old_entries = self.entries.take();
        let entries = match &old_entries {
            Some(old) if all_rows(&fresh).next().is_none() => old.clone(),
            Some(old) => {
                fresh.insert(0, Picks::all(old));
                self.children[0].build(&fresh)?
            }
            None => self.children[0].build(&fresh)?,
        };
        self.entries = Some(entries.clone());

        let keys = UInt64Array::from_iter(keys.iter().map(|key| key.map(|key| key as u64)));
        let keys = cast(&keys, key_type).map_err(|_| {
            let count = entries.len();
            ArrowError::CastError(format!(
                "a dictionary has {count} distinct values, which its keys of type {key_type} cannot number"
            ))
        })?;
        let data = keys.to_data().into_builder().data_type(self.data_type.clone());
        Ok(make_array(data.add_child_data(entries.to_data()).build()?))
    }

    fn runs(
        &mut self,
        parts: &[Picks<'_>],
        end_type: &DataType,
        data: ArrayDataBuilder,
    ) -> Result<ArrayDataBuilder> {
        let mut numbering = Numbering::default();
        let mut numbers = Vec::new();
        let mut ends: Vec<i64> = Vec::new();
        let mut values = Vec::new();
        for part in parts {
            let start = numbers.len();
            numbering.add(part, &mut numbers);
            let mut firsts = Vec::new();
            for (at, &row) in (start..).zip(&part.rows) {
                if at > 0 && numbers[at] == numbers[at - 1] {
                    ends.pop();
                } else {
                    firsts.push(row);
                }
                ends.push(at as i64 + 1);
            }
            values.push(Picks { array: part.array, rows: firsts, dictionary: part.dictionary });
        }
        let ends = cast(&Int64Array::from(ends), end_type)?;
        let values = self.children[0].build(&values)?;
        Ok(data.add_child_data(ends.to_data()).add_child_data(values.to_data()))
    }
}
