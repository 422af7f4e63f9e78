//! Gives a column the form in which it is kept for many queries, or passes from one operator to the next.

use arrow_schema::DataType;
use gpu::{Buffer, Pointer};

use crate::download::Copying;
use crate::launch::Entry;
use crate::layout::{SHORT_DIGITS, ShortenArguments, WidenArguments};
use crate::{Column, Entries, Index, Meaning, Missing, Result, Words};

/// How many bytes hold each integer from the least to the greatest, with its sign.
fn width_between(least: i64, greatest: i64) -> u32 {
    let holds =
        |width: &u32| [least, greatest].iter().all(|end| matches!(end >> (8 * width - 1), -1 | 0));
    [1, 2, 4].into_iter().find(holds).unwrap_or(8)
}

impl Column {
    /// A copy that shares no memory and takes little: integers are narrow, and texts that repeat have a
    /// dictionary, whose ranks the threads of the current pool find.
    pub fn compacted(&self) -> Result<Self> {
        if self.entries.on_host.is_some() {
            return Self::on_host(self.gpu(), &self.download(0..self.len)?);
        }
        let width = match self.meaning() {
            Meaning::Text => return self.with_dictionary(),
            Meaning::Decimal(_) | Meaning::Time(_) => {
                let bounds = self.bounds()?;
                width_between(bounds.least, bounds.greatest)
            }
            _ => self.entries.words.width,
        };
        let copy = self.copied(Copying { width, ..Copying::default() }, self.data_type.clone())?;
        // Queries need them, and a first one should be no slower than the next.
        if copy.meaning() != Meaning::Opaque {
            copy.bounds()?;
        }
        Ok(copy)
    }

    fn with_dictionary(&self) -> Result<Self> {
        let gpu = self.gpu();
        let index = Index::new(gpu, vec![self.identities()?], self.len, Missing::IsAValue, 0)?;
        let leaders = index.leaders.set_rows(gpu)?;
        drop(index);
        if leaders.count() > self.len / 2 {
            return self.packed();
        }
        let dictionary = self.take(gpu, &leaders)?.packed()?;
        dictionary.rank_entries()?.bounds()?;
        let index =
            Index::new(gpu, vec![dictionary.clone()], leaders.count(), Missing::IsAValue, 0)?;
        let codes = Self::of_rows(gpu, &index.find(std::slice::from_ref(self), self.len)?.firsts);
        let width =
            [1, 2].into_iter().find(|width| leaders.count() <= 1 << (8 * width)).unwrap_or(4);
        let codes = codes.copied(Copying { width, ..Copying::default() }, DataType::Int64)?;
        Ok(dictionary.coded(codes.entries.words.clone(), self.len))
    }

    /// Its doubles as the decimals with the fewest places that they are nearest to, if those are all short.
    pub fn to_short_decimals(&self) -> Result<Option<Self>> {
        let gpu = self.gpu();
        let misfits = gpu.zeroed::<u32>(1)?;
        let mut arguments = ShortenArguments {
            view: self.view(),
            misfits: misfits.pointer(),
            digits: Pointer::NULL,
            places: 0,
            rows: self.len as u32,
        };
        // SAFETY: it only reads the view's rows.
        unsafe { gpu.launch(Entry::of_rows("shorten_doubles"), self.len, &arguments)? };
        let misfits_found = misfits.get(0)?;
        let Some(places) = (1..=SHORT_DIGITS).find(|places| misfits_found >> places & 1 == 0)
        else {
            return Ok(None);
        };
        let digits = gpu.buffer::<i64>(self.len)?;
        arguments.digits = digits.pointer();
        arguments.places = places;
        // SAFETY: there is a word for each row.
        unsafe { gpu.launch(Entry::of_rows("shorten_doubles"), self.len, &arguments)? };
        let data_type = DataType::Decimal64(18, places as i8);
        self.with_row_words(Words::signed(digits), data_type).map(Some)
    }

    /// Itself, or if it has float32, the doubles that those stand for.
    pub(crate) fn widened(&self) -> Result<Self> {
        if *self.data_type() != DataType::Float32 || self.entries.on_host.is_some() {
            return Ok(self.clone());
        }
        let gpu = self.gpu();
        let powers = Buffer::from_slice(gpu.device(), &expr::POWERS)?;
        let doubles = gpu.buffer::<u64>(self.len)?;
        let arguments = WidenArguments {
            view: self.view(),
            powers: powers.pointer(),
            doubles: doubles.pointer(),
            rows: self.len as u64,
        };
        // SAFETY: there is a word for each row.
        unsafe { gpu.launch(Entry::of_rows("widen_singles"), self.len, &arguments)? };
        self.with_row_words(Words::signed(doubles), DataType::Float64)
    }

    /// A column that has one of these words for each of its rows, and is null where it is.
    fn with_row_words(&self, words: Words, data_type: DataType) -> Result<Self> {
        let gpu = self.gpu();
        let validity =
            self.copy_to(gpu.device(), &(0..self.len), Copying::default(), Pointer::NULL)?;
        let entries = Entries::new(gpu, self.len, words);
        Ok(entries.with_validity(validity.map(Into::into)).into_column(data_type))
    }
}
