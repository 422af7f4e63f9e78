//! The queue of chunks over all inputs. Chunks are handed out in order, to any thread.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::ArrayRef;
use arrow_schema::{FieldRef, Metadata};
use column::{Dialect, Error, Fault, Kind, Names, Result, Rows, quoted};
use exec::{Demand, SLOT_EXTRA};
use expr::layout::{INDEX_COLUMN, MEMBER, Notation, PART_COLUMN, Slot, Span};
use expr::sifting::Sifting;
use expr::{Catalog, Compiler, Explosion, Expr, Programs};
use fsm::Vectors;
use indexmap::IndexSet;
use parking_lot::Mutex;

use super::cursor::Cursor;
use super::cut::{Cut, Growing};
use super::head::Head;
use super::later::Later;
use super::lending::Lending;
use super::numerals::Guess;
use super::outline::{Outline, Stated};
use super::request::{Request, Wanted};
use super::text_head::TextHead;
use super::typed::TypedHead;
use super::types::Knowledge;
use super::{Chunk, Failure, Options, Origin, Place, json, numerals, path_columns};

/// What one turn at the queue brought.
pub struct Taken<'a> {
    /// The records, unless none starts in this share of the input.
    pub chunk: Option<Chunk<'a>>,
    /// What is wrong with the input after them.
    pub failure: Option<Failure>,
    /// How many bytes of input this stands for.
    pub bytes: usize,
    /// How many turns came before it.
    pub number: u64,
}

impl<'a> Taken<'a> {
    pub(super) fn new(
        bytes: Growing<'a>,
        start: usize,
        cut: Cut,
        place: Place,
        share: usize,
    ) -> Self {
        let failure = cut.fault.map(|fault| {
            let fault = Fault { offset: fault.offset - start, ..fault };
            Failure::in_chunk(&place, &bytes.bytes()[start..], fault)
        });
        let chunk = (cut.end > start).then(|| Chunk {
            rows: Rows::Text(bytes.into_text(&place.part.shape.grammar, start, cut.end)),
            place,
        });
        Self { chunk, failure, bytes: share, number: 0 }
    }

    pub(super) fn failed(failure: Failure) -> Self {
        Self { chunk: None, failure: Some(failure), bytes: 0, number: 0 }
    }

    pub(crate) fn unreadable(place: &Place, error: std::io::Error) -> Self {
        Self::failed(Failure::at(
            place.part.index,
            place.offset,
            Error::io(&place.part.name)(error),
        ))
    }
}

pub(super) struct Queue {
    later: Later,
    pub cursor: Option<Cursor>,
    pub turns: u64,
}

/// Inputs that are read as one table. The first that is not empty gives the names.
pub struct Source {
    pub(super) options: Options,
    pub(super) vectors: Vectors,
    pub(super) threads: usize,
    pub(super) date_pattern: Option<Vec<u8>>,
    pub(super) stated: Vec<Stated>,
    metadata: Metadata,
    pub(super) all_sampled: bool,
    pub(super) knowledge: Mutex<Knowledge>,
    pub(super) first_name: String,
    /// A second way to each input, if all have one.
    pub(super) again: Option<Mutex<Vec<Origin>>>,
    size: Option<u64>,
    is_typed_input: bool,
    pub(super) first: Mutex<Option<Head>>,
    /// A copy of that head for after the start, if the GPU may take its whole columns.
    pub(super) gpu_head: Option<TypedHead>,
    pub(super) names: Names,
    /// Those of the first part's columns that may be no more than the delimiter that ends its rows.
    unnamed_columns: Range<usize>,
    /// Its columns, if the first part is JSON.
    pub(super) json: Option<Arc<json::Columns>>,
    /// The columns that the path of some input gives.
    path_names: IndexSet<String>,
    /// What each column stands for.
    pub(super) columns: Vec<Wanted>,
    pub(super) programs: Programs,
    dialect: Option<Dialect>,
    wanted: Vec<Wanted>,
    filter: Option<(Programs, Span)>,
    sifting: Option<Sifting>,
    /// Whether a later part's own columns would be lost.
    pub(super) exhaustive: AtomicBool,
    pub(super) notices: Mutex<IndexSet<String>>,
    pub(super) queue: Mutex<Queue>,
    pub(super) lending: Lending,
    pub(super) stopped: AtomicBool,
}

impl Source {
    /// Reads as far as the first row. A path that leads nowhere is an error at once.
    pub fn open(
        origins: Vec<Origin>,
        mut options: Options,
        vectors: Vectors,
        threads: usize,
    ) -> Result<Self> {
        options.check()?;
        let size = Origin::total_size(&origins)?;
        let mut again = Vec::from_iter(origins.iter().map(Origin::again));
        let mut first_name = origins.first().map_or("the input".into(), Origin::name);
        let of_origin = |origin: &Origin| path_columns::columns_of(&origin.name(), &options);
        let path_names =
            IndexSet::from_iter(origins.iter().flat_map(of_origin).map(|column| column.name));
        let mut origins = origins.into_iter().enumerate();
        let read = |(index, origin)| Head::read(origin, index, &options, threads).transpose();
        let mut first = origins.find_map(read).transpose()?;
        if let Some(Head::Text(head)) = &mut first
            && head.json.is_some()
        {
            again[head.index] = head.again.as_ref().and_then(Origin::again);
            let outline = json::outline_of(head, &again, &options, vectors, threads)?;
            head.start_table(json::Columns::new(&outline).into());
            options.json_outline = Some(outline);
        }
        if let Some(head) = &first {
            first_name = head.name().into();
        }
        let later_options =
            first.as_ref().map_or(options.clone(), |head| head.options_for_later(&options));
        let later = &again[again.len() - origins.len()..];
        let mut outline = match &first {
            Some(head) => Outline::new(head, later, &later_options, threads)?,
            None => Outline::default(),
        };
        let own_columns = first.as_ref().map_or(0, |head| head.names().all().len());
        let is_padded = outline.names.len() > own_columns;
        let unnamed_columns = match &first {
            Some(head) if !is_padded => head.used_names().len()..own_columns,
            _ => 0..0,
        };
        if let Some(head) = &first {
            outline.add_path_columns(
                head.path_columns().iter().map(|column| column.name.clone()),
                &options,
            );
            if options.pad {
                outline.add_path_columns(path_names.iter().cloned(), &options);
            }
        }
        let names = match &first {
            Some(_) if outline.names.len() > own_columns => Names::new(outline.names),
            Some(head) => head.names().clone(),
            // An empty table without a header has whichever numbered columns are asked for.
            None => Names::numbered(if options.header == Some(false) { 10_000 } else { 0 }),
        };
        let guess = |column: usize| outline.guesses.get(column).copied().unwrap_or(Guess::PLAIN);
        let text_head = first.as_ref().and_then(Head::text);
        let typed_head = first.as_ref().and_then(Head::typed);
        let is_typed_input = typed_head.is_some();
        let counts_its_bytes = typed_head.is_some_and(|head| head.counts_its_bytes());
        let is_plain = first.is_none() || text_head.is_some_and(TextHead::is_plain_file);
        let is_sampled = first.is_none() || text_head.is_some_and(TextHead::is_all_sampled);
        Ok(Self {
            json: first.as_ref().and_then(Head::json_columns).cloned(),
            date_pattern: options.date_pattern()?,
            programs: Programs::new(&options.nulls),
            is_typed_input,
            gpu_head: typed_head.filter(|head| head.suits_the_gpu()).cloned(),
            size: options.sharing.rows.size(if is_plain || counts_its_bytes { size } else { None }),
            options,
            vectors,
            threads,
            stated: outline.stated,
            metadata: outline.metadata,
            all_sampled: origins.len() == 0 && is_sampled,
            knowledge: Mutex::default(),
            again: again.into_iter().collect::<Option<_>>().map(Mutex::new),
            first_name,
            columns: (0..)
                .zip(names.all())
                .map(|(at, name)| Wanted::Column(name.clone(), guess(at)))
                .collect(),
            names,
            unnamed_columns,
            path_names,
            dialect: text_head.map(|head| head.grammar.dialect),
            notices: IndexSet::from_iter(first.iter().flat_map(Head::notices)).into(),
            first: first.into(),
            wanted: Vec::new(),
            filter: None,
            sifting: None,
            exhaustive: false.into(),
            queue: Mutex::new(Queue {
                later: Later::new(origins, later_options, threads)?,
                cursor: None,
                turns: 0,
            }),
            lending: Lending::default(),
            stopped: false.into(),
        })
    }

    pub(super) fn can_reopen(&self) -> bool {
        self.again.is_some()
    }

    /// A second source of the same inputs, started on these columns.
    pub(super) fn reopen(&self, columns: &[usize]) -> Result<Self> {
        let origins = self
            .again
            .iter()
            .flat_map(|origins| Vec::from_iter(origins.lock().iter().flat_map(Origin::again)));
        let mut options = self.options.clone();
        options.sharing.rows = options.sharing.surveyed.clone();
        options.kept_text = options.kept_text.recording();
        let mut source = Self::open(origins.collect(), options, self.vectors, self.threads)?;
        source.columns.clone_from(&self.columns);
        source.start(columns).map(|()| source)
    }

    /// How the input is read.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The size of all inputs, if their chunks add up to it. Those of compressed text do not.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether the first part's columns have types.
    pub fn is_typed_input(&self) -> bool {
        self.is_typed_input
    }

    /// What keeps its text from the GPU once it has started, if anything.
    pub fn cpu_only(&self) -> Option<&'static str> {
        let is_from_path = |wanted: &Wanted| matches!(wanted, Wanted::Column(name, _) if self.path_names.contains(name));
        /// A thread of the GPU compares a name with the keys one by one.
        const MOST_KEYS: usize = 100;
        if self.json.is_some() && self.wanted.len() > MOST_KEYS {
            return Some("JSON with so many keys");
        }
        self.wanted.iter().any(is_from_path).then_some("a column from a path")
    }

    /// What reading it all demands of a scheduler.
    pub fn demand(&self) -> Demand {
        Demand { size: self.size, is_dense: self.is_typed_input, ..Demand::default() }
    }

    /// The columns that [`Source::all_columns`] leaves out as members of others.
    pub fn members(&self) -> impl Iterator<Item = usize> {
        (0..self.names.all().len()).filter(|&column| self.is_member(column))
    }

    /// Whether the first part is text whose names come from a row. It is asked before the start.
    pub fn has_header_row(&self) -> bool {
        self.first.lock().as_ref().and_then(Head::text).is_some_and(|head| head.has_header)
    }

    /// The columns that `*` stands for. The last ones are not among them if they have no name and
    /// no value, as when a delimiter ends every row, unless the job names them.
    pub fn all_columns(&self) -> Result<Vec<usize>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let names = self.names.all();
        let unnamed = Vec::from_iter(self.unnamed_columns.clone());
        self.survey(&unnamed)?;
        let is_kept = |&column: &usize| {
            self.options.mentions.has(&names[column]) || self.holds_anything(column)
        };
        let Range { start, end } = self.unnamed_columns;
        let kept = unnamed.into_iter().rfind(is_kept).map_or(start, |last| last + 1);
        let all = (0..kept).chain(end..names.len());
        Ok(all.filter(|&column| !self.is_member(column)).collect())
    }

    /// Whether a column is a member of the objects in another, which `*` leaves out.
    pub fn is_member(&self, column: usize) -> bool {
        self.json.as_ref().is_some_and(|json| (json.own..json.all.len()).contains(&column))
    }

    /// The type of a column that has only arrays or objects of JSON, unless the user gives it another.
    pub(super) fn nested_field(&self, column: usize) -> Option<&FieldRef> {
        let field = self.json.as_ref()?.all.get(column)?.nested.as_ref()?;
        self.options.given_kind(&self.names, column).is_none().then_some(field)
    }

    /// Whether there is no record at all, and so no column.
    pub fn is_empty(&self) -> bool {
        self.dialect.is_none() && !self.is_typed_input
    }

    /// The first part's dialect, if that part is text.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// Makes each item of a list a row. `added` are the new columns, each with its name and its
    /// number in the layout.
    pub fn explode(
        &mut self,
        list: &Expr,
        explosion: Explosion,
        added: Vec<(String, u32)>,
    ) -> Result<()> {
        let compiler = Compiler::new(self, false);
        let of_texts = compiler.lists_texts(list)?;
        let mut kinds = Vec::new();
        for &(_, column) in &added {
            kinds.push(match column.checked_sub(PART_COLUMN) {
                Some(part) if explosion.is_object => {
                    let name = Expr::Text(explosion.names[part as usize].clone());
                    compiler.stated_member_kind(&Expr::Function(
                        MEMBER,
                        0,
                        vec![list.clone(), name],
                    ))?
                }
                _ => (of_texts && column != INDEX_COLUMN).then_some(Kind::Text),
            });
        }
        let programs = compiler.explode(list, explosion)?;
        self.add_items(programs, added, kinds);
        Ok(())
    }

    /// Adds the columns of a list's items. `programs` have the explosion, and each new column comes
    /// after the others, with its name and its number in the layout. It hides one of its name.
    /// Each has its type in `kinds`, if the file states one.
    fn add_items(
        &mut self,
        programs: Programs,
        added: Vec<(String, u32)>,
        kinds: Vec<Option<Kind>>,
    ) {
        let hide = |name: &String| match added.iter().any(|(new, _)| new == name) {
            true => format!("{name} (list)"),
            false => name.clone(),
        };
        let mut names = Vec::from_iter(self.names.all().iter().map(hide));
        let notation = numerals::given(&self.options);
        let notation = if programs.explosion.as_ref().is_some_and(|list| list.separator.is_some()) {
            notation
        } else {
            Notation::PLAIN
        };
        for ((name, column), kind) in added.into_iter().zip(kinds) {
            names.push(name);
            self.stated.push(Stated::Kind(kind));
            self.columns.push(Wanted::Exploded(Slot { column, notation }));
        }
        self.names = Names::new(names);
        self.programs = programs;
    }

    /// The type that the inputs give a column in expressions.
    pub(super) fn stated_kind(&self, column: usize) -> Option<Kind> {
        self.stated.get(column)?.kind()
    }

    /// The type that all inputs state for a column, unless the user gives it another.
    pub fn field(&self, column: usize) -> Option<&FieldRef> {
        let field = self.stated.get(column)?.field()?;
        self.options.given_kind(&self.names, column).is_none().then_some(field)
    }

    /// The metadata that all inputs have, such as pandas'.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The decimal mark that a column is read with, unless its file gives it a type.
    pub fn decimal_mark(&self, column: usize) -> Option<char> {
        if self.stated_kind(column).is_some() {
            return None;
        }
        char::from_u32(self.slot(column).notation.point)
    }

    /// How a column writes numbers in the first part, unless it comes from a list.
    pub(super) fn guess(&self, column: usize) -> Option<Guess> {
        match &self.columns[column] {
            Wanted::Exploded(_) => None,
            Wanted::Column(_, guess) => Some(*guess),
        }
    }

    /// Whether other inputs come after the first part.
    pub(super) fn has_later_parts(&self) -> bool {
        self.queue.lock().later.has_more()
    }

    pub(super) fn wanted_of(&self, columns: &[usize]) -> Vec<Wanted> {
        columns.iter().map(|&column| self.columns[column].clone()).collect()
    }

    /// A column's values as they are stored, if the only input is a NumPy array and no option
    /// changes them. They are read on the threads of the current pool.
    pub fn array(&self, column: usize) -> Result<Option<ArrayRef>> {
        let Options { nulls, types, all_text, .. } = &self.options;
        let plain = nulls.is_empty() && types.is_empty() && !all_text;
        let is_alone = !self.has_later_parts();
        match self.first.lock().as_ref().and_then(Head::typed) {
            Some(head) if plain && is_alone => head.whole_column(column),
            _ => Ok(None),
        }
    }

    /// What the user should know about how the input was read.
    pub fn notices(&self) -> Vec<String> {
        self.notices.lock().iter().cloned().collect()
    }

    /// Starts a job that uses no row on which its `filter` is not true. Stretches of such rows are
    /// not read, where a file's statistics show them.
    pub fn start_filtered(&mut self, programs: &Programs, filter: Span) -> Result<()> {
        // No scan checks what lies within such values, so the job must start again with a survey.
        let is_presumed = self.json.as_ref().is_some_and(|json| !json.is_whole);
        if is_presumed && programs.columns.iter().any(|&column| self.nested_field(column).is_some())
        {
            return Err(Error::data(
                &self.first_name,
                None,
                "its nested values have no type yet".into(),
            ));
        }
        // Checks must see every row.
        if filter.length > 0 && programs.checks.is_empty() {
            self.filter = Some((programs.clone(), filter));
        }
        if !self.is_typed_input {
            self.sifting = Sifting::of(self, programs, filter);
        }
        self.start(&programs.columns)
    }

    /// How the GPU can thin its rows out for a job that it cannot do whole, if that pays.
    pub fn sifting(&self) -> Option<&Sifting> {
        if self.cpu_only().is_some() { None } else { self.sifting.as_ref() }
    }

    /// Whether the paths of its inputs give columns, by which a filter may leave whole files unread.
    pub fn has_path_columns(&self) -> bool {
        !self.path_names.is_empty()
    }

    /// Fixes the columns that the job's slots stand for, so that chunks can be taken.
    pub fn start(&mut self, columns: &[usize]) -> Result<()> {
        self.wanted = self.wanted_of(columns);
        if let Some(head) = self.first.get_mut().take() {
            self.queue.get_mut().cursor = self.start_part(head)?;
        }
        Ok(())
    }

    /// What the job that has started asks of each input.
    pub(super) fn request(&self) -> Request<'_> {
        Request {
            wanted: &self.wanted,
            names: &self.names,
            is_exhaustive: self.exhaustive.load(Relaxed),
            filter: self.filter.as_ref().map(|(programs, filter)| (programs, *filter)),
            options: &self.options,
            threads: self.threads,
        }
    }

    fn start_part(&self, head: Head) -> Result<Option<Cursor>> {
        let mut notices = head.notices();
        let cursor = head.into_cursor(&self.request(), &mut notices);
        notices.into_iter().for_each(|notice| self.notice(notice));
        cursor
    }

    fn start_later(&self, mut head: Head) -> Result<Option<Cursor>> {
        if let Head::Text(text) = &mut head
            && let Some(json) = &mut text.json
        {
            json.columns.clone_from(&self.json);
        }
        let is_new =
            |name: &&String| self.exhaustive.load(Relaxed) && self.names.find(name).is_none();
        if let Some(name) = head.used_names().iter().find(is_new) {
            let cause = format!(
                "it has the column {}, which {} lacks; -s chooses the columns to read, \
                 by name, and --pad keeps those of all files that are not pipes",
                quoted(name.as_bytes()),
                self.first_name,
            );
            return Err(Error::data(head.name(), None, cause));
        }
        self.start_part(head)
    }

    /// Hands out no more chunks.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Reads the next chunk into `slot`, or into `spare` if its last record does not fit.
    pub fn take<'a>(&self, slot: &'a mut [u8], spare: &'a mut Vec<u8>) -> Option<Taken<'a>> {
        let limit = self.options.max_record;
        let size = (slot.len() - SLOT_EXTRA).min(limit);
        let bytes = Growing::new(slot, spare);
        let mut queue = self.queue.lock();
        let number = queue.turns;
        let taken = loop {
            if self.stopped.load(Relaxed) {
                return None;
            }
            if let Err(error) = self.options.interrupt.check() {
                self.stop();
                break Taken::failed(Failure::at(0, 0, error));
            }
            match &mut queue.cursor {
                Some(Cursor::File(cursor)) => {
                    if let Some(share) = cursor.claim(size) {
                        queue.turns += 1;
                        drop(queue);
                        let taken = share.read(bytes, limit, self.vectors);
                        return Some(Taken {
                            number,
                            ..taken.unwrap_or_else(|e| Taken::unreadable(&share.place, e))
                        });
                    }
                }
                Some(Cursor::Stream(cursor)) if !cursor.is_finished() => {
                    if let Some(failure) = cursor.take_refusal() {
                        break Taken::failed(failure);
                    }
                    let taken =
                        cursor.read(bytes, size, limit, self.vectors).unwrap_or_else(|error| {
                            self.stop();
                            Taken::unreadable(&cursor.place, error)
                        });
                    cursor.notice.take().into_iter().for_each(|notice| self.notice(notice));
                    break taken;
                }
                Some(Cursor::Typed(cursor)) => {
                    if let Some(taken) = cursor.take() {
                        break taken;
                    }
                }
                _ => {}
            }
            let are_all_read = self.filter.is_none() || self.path_names.is_empty();
            let (index, head) = queue.later.next(are_all_read)?;
            match head.and_then(|head| head.map_or(Ok(None), |head| self.start_later(head))) {
                Ok(cursor) => queue.cursor = cursor,
                Err(error) => break Taken::failed(Failure::at(index, 0, error)),
            }
        };
        self.lending.attend(&mut queue.cursor);
        queue.turns += 1;
        Some(Taken { number, ..taken })
    }
}
