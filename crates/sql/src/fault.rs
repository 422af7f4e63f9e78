//! An error that may point at its place in the text of a query.

use column::Error;
use sqlparser::tokenizer::Location;

/// An error, with the place that was found for it first. That is the innermost.
#[derive(Debug)]
pub struct Fault {
    error: Error,
    place: Option<Location>,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// The fault of something in SQL that Warpmill does not have.
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        format!("{what} is not supported").into()
    }

    /// The same at a place, unless it has one. The parser gives line 0 where it knows none.
    #[must_use]
    pub fn at(mut self, place: Location) -> Self {
        if self.place.is_none() && place.line > 0 {
            self.place = Some(place);
        }
        self
    }
}

/// Refuses the first of these clauses that is there.
pub fn refuse_any(clauses: &[(bool, &str)]) -> Result<()> {
    match clauses.iter().find(|(is_there, _)| *is_there) {
        Some((_, name)) => Err(Fault::unsupported(format_args!("`{name}`"))),
        None => Ok(()),
    }
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Error::Usage(cause).into()
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, place: None }
    }
}

impl From<sqlparser::parser::ParserError> for Fault {
    fn from(error: sqlparser::parser::ParserError) -> Self {
        let cause = expr::describe(error);
        // The parser has its place only as the end of its message.
        let placed = cause.rsplit_once(" at Line: ").and_then(|(cause, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            let place = Location::new(line.parse().ok()?, column.parse().ok()?);
            Some(Self::from(cause).at(place))
        });
        placed.unwrap_or_else(|| cause.into())
    }
}

impl From<Fault> for Error {
    fn from(Fault { error, place }: Fault) -> Self {
        match (error, place) {
            (Error::Usage(cause), Some(Location { line, column })) => {
                Error::Usage(format!("the query: line {line}, column {column}: {cause}"))
            }
            (error, _) => error,
        }
    }
}
