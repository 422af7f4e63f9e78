//! An input of JSON that has been read as far as its first row, and where a job's cells are in it.

use column::json::{Keys, KeysBuilder};
use column::{Dialect, Grammar, Names, Result, Shape, Widths};
use expr::layout::{CONSTANT_COLUMN, Notation, Slot};

use super::ahead::Ahead;
use super::json::{self, Columns, Framing, JsonHead, JsonOutline};
use super::request::Wanted;
use super::text_head::TextHead;
use super::{Options, Origin, path_columns};

impl TextHead {
    /// Reads the head of the `index`th input. One without any row has none.
    pub fn read_json(
        mut ahead: Ahead,
        framing: Framing,
        index: usize,
        mut again: Option<Origin>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let is_unseen = again.is_none();
        // Its columns and their types depend on all its rows.
        if again.is_none() && !ahead.ended {
            again = Some(ahead.spool()?);
        }
        let sample = json::read_sample(&mut ahead, framing, options)?;
        if sample.is_empty() {
            return Ok(None);
        }
        let mut outline = JsonOutline::default();
        outline.add(&sample, 0, None);
        let own = Columns::new(&outline);
        let names = Names::new(own.names[..own.own].to_vec());
        let mut head = Self::new(ahead, Grammar::new(Dialect::JSON), names, sample);
        head.index = index;
        head.again = again;
        // No row can be ragged.
        head.widths = Widths::exactly(0);
        head.json = Some(JsonHead { framing, columns: None, is_unseen });
        head.path_columns = path_columns::added_to(&head.names, head.name(), options)?;
        Ok(Some(head))
    }

    /// Where the `wanted` columns are. A row may have no keys but the `allowed`, if those are given.
    pub(super) fn json_shape(
        &self,
        json: &JsonHead,
        wanted: &[Wanted],
        allowed: Option<&[String]>,
    ) -> Shape {
        let of_path =
            |name: &String| self.path_columns.iter().position(|column| column.name == *name);
        let column_of = |name: &String| json.columns.as_ref().and_then(|all| all.find(name));
        let path_of =
            |name: &String| column_of(name).map_or(vec![name.clone()], |own| own.path.clone());

        let mut builder = KeysBuilder::default();
        for name in allowed.unwrap_or_default() {
            builder.allow(&path_of(name)[..1]);
        }
        let was_surveyed = json.columns.as_ref().is_none_or(|all| all.is_whole && !json.is_unseen);
        for wanted in wanted {
            if let Wanted::Column(name, _) = wanted
                && of_path(name).is_none()
            {
                let is_presumed = !was_surveyed && column_of(name).is_some_and(|own| !own.is_text);
                builder.read(&path_of(name), is_presumed);
            }
        }
        let keys: Keys = builder.finish(allowed.is_some());

        let slot = |wanted: &Wanted| match wanted {
            Wanted::Exploded(slot) => *slot,
            Wanted::Column(name, _) => {
                let column = match of_path(name) {
                    Some(index) => CONSTANT_COLUMN + index as u32,
                    None => keys.number_of(&path_of(name)) as u32,
                };
                Slot { column, notation: Notation::PLAIN }
            }
        };
        let slots = wanted.iter().map(slot).collect();
        Shape { keys: Some(keys.into()), ..self.shape_with(slots) }
    }
}
