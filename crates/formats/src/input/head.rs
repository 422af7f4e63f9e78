//! An input whose names are known, be it text or typed.

use std::sync::Arc;

use arrow_schema::FieldRef;
use column::{Error, Names, Result, Rows, Shape, Text};

use super::ahead::Ahead;
use super::cursor::Cursor;
use super::numerals::Guess;
use super::open::Opened;
use super::path_columns::PathColumn;
use super::request::{Request, Wanted};
use super::text_head::TextHead;
use super::typed::TypedHead;
use super::workbook::Export;
use super::{Options, Origin, json};

pub(super) enum Head {
    Text(Box<TextHead>),
    Typed(Box<TypedHead>),
}

impl Head {
    /// Reads the head of the `index`th input. One without any record or column has none.
    pub fn read(
        origin: Origin,
        index: usize,
        options: &Options,
        threads: usize,
    ) -> Result<Option<Self>> {
        let name = origin.name();
        let again = origin.again();
        let path = if let Origin::Path(path) = &origin { Some(path.clone()) } else { None };
        let opened = match path.as_ref().and_then(|path| options.kept_footer.get(path)) {
            Some(table) => Opened::Typed(table),
            None => origin.open(options, threads)?,
        };
        Ok(match opened {
            Opened::Text(stream) => {
                let head = TextHead::read(Ahead::new(name, stream)?, index, again, options)?;
                head.map(|head| Self::Text(head.into()))
            }
            Opened::Sheet(csv, export) => {
                let Export { options, codes } = *export;
                let head = TextHead::read(Ahead::new(name, csv)?, index, again, &options)?;
                head.map(|head| Self::Text(head.with_codes(&codes, &options).into()))
            }
            Opened::Typed(table) => {
                if let Some(path) = &path {
                    options.kept_footer.keep(path, &table);
                }
                TypedHead::new(name, index, table, options)?.map(|head| Self::Typed(head.into()))
            }
        })
    }

    pub fn text(&self) -> Option<&TextHead> {
        if let Self::Text(head) = self { Some(head) } else { None }
    }

    /// The columns of its table, if both are JSON.
    pub fn json_columns(&self) -> Option<&Arc<json::Columns>> {
        self.text()?.json.as_ref()?.columns.as_ref()
    }

    pub fn typed(&self) -> Option<&TypedHead> {
        if let Self::Typed(head) = self { Some(head) } else { None }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Text(head) => head.name(),
            Self::Typed(head) => &head.name,
        }
    }

    pub fn names(&self) -> &Names {
        match self {
            Self::Text(head) => &head.names,
            Self::Typed(head) => &head.names,
        }
    }

    /// The names of the columns that are surely more than the delimiter that ends each row.
    pub fn used_names(&self) -> &[String] {
        let all = self.names().all();
        self.text().map_or(all, |head| &all[..head.used_columns])
    }

    /// The columns that its path adds to its names. A typed one has them among those.
    pub fn path_columns(&self) -> &[PathColumn] {
        self.text().map_or(&[], |head| &head.path_columns)
    }

    /// How a column writes numbers.
    pub fn guess(&self, column: usize) -> Guess {
        self.text().map_or(Guess::PLAIN, |head| head.notations[column])
    }

    /// The type that it states for a column, if it states any.
    pub fn field(&self, column: usize) -> Option<&FieldRef> {
        Some(&self.typed()?.fields[column])
    }

    /// Whether it is a sheet which says that a column is text.
    pub fn has_codes(&self, column: usize) -> bool {
        self.text().is_some_and(|head| head.code_columns.contains(&column))
    }

    /// The guesses that the user should know of.
    pub fn notices(&self) -> Vec<String> {
        self.text().map_or(Vec::new(), |head| head.notices.clone())
    }

    /// The options for the inputs after this one, whose first rows are likely to be what its own is.
    pub fn options_for_later(&self, options: &Options) -> Options {
        let has_header = self.text().is_none_or(|head| head.has_header);
        let mut options = options.clone();
        for (name, number) in self.names().all().iter().zip(1..) {
            if !has_header || *name != format!("c{number}") {
                options.mentions.add_name(name);
            }
        }
        options
    }

    /// The error for a column that is not there.
    pub fn unknown_column(&self, name: &str) -> Error {
        match self {
            Self::Text(head) => head.unknown_column(name),
            Self::Typed(head) => head.unknown_column(name),
        }
    }

    /// Shows `look` the first rows, if there are any, and their shape with the `wanted` columns.
    pub fn with_first_rows(
        &self,
        wanted: &[Wanted],
        options: &Options,
        look: &mut dyn FnMut(&Rows<'_>, &Shape),
    ) {
        match self {
            Self::Text(head) if head.sample.is_empty() => {}
            Self::Text(head) => {
                if let Ok(shape) = head.shape(wanted, options) {
                    look(&Rows::Text(Text::pad(&mut head.sample.clone())), &shape);
                }
            }
            Self::Typed(head) => {
                if let Some((batch, shape)) = head.first_rows(wanted, options) {
                    look(&Rows::Batches(Box::new(batch)), &shape);
                }
            }
        }
    }

    /// Starts on the rows, unless none are in the scope. It may add to the `notices`.
    pub fn into_cursor(
        self,
        request: &Request<'_>,
        notices: &mut Vec<String>,
    ) -> Result<Option<Cursor>> {
        match self {
            Self::Text(head) => head.into_cursor(request, notices),
            Self::Typed(head) => Ok(head.into_cursor(request)?.map(Cursor::Typed)),
        }
    }
}
