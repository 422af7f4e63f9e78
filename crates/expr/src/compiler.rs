//! Compiles expressions over rows into programs, each for the use that it is put to.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::DataType;
use column::arrays::value_type;
use column::{Error, Kind, Result, quoted};

use super::{Explosion, Expr, Programs, arity};
use crate::layout::*;
use crate::{Catalog, KeyFilter, Partner};

/// A program, and the type of the value that it stands for.
#[derive(Debug, Clone, Copy)]
pub struct Typed {
    /// Its instructions.
    pub program: Span,
    /// The type.
    pub kind: Kind,
}

/// Builds a job's [`Programs`].
pub struct Compiler<'a> {
    pub(super) source: &'a dyn Catalog,
    /// Whether columns have the types of all their cells, and not those of most of the first.
    pub(super) whole_kinds: bool,
    pub(super) may_guess: bool,
    /// Whether its expressions are over groups, where arithmetic is exact.
    pub(super) is_over_groups: bool,
    pub(super) programs: Programs,
    /// The programs that a later equal one may share, by their instructions.
    shared: HashMap<Vec<u8>, Span>,
}

pub(super) fn misused<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

impl<'a> Compiler<'a> {
    /// Starts a job that checks [`Programs::wrong_guesses`] at its end, or one that may not guess.
    pub fn new(source: &'a dyn Catalog, may_guess: bool) -> Self {
        Self {
            source,
            whole_kinds: false,
            may_guess,
            is_over_groups: false,
            programs: source.programs().clone(),
            shared: HashMap::new(),
        }
    }

    /// Gives it the tables that [`FIND_ROW`] and [`FETCH`] name by their numbers.
    pub fn join(&mut self, partners: &[Arc<Partner>]) {
        self.programs.partners = partners.to_vec();
    }

    /// Those tables.
    pub fn partners(&self) -> &[Arc<Partner>] {
        &self.programs.partners
    }

    /// Starts the expressions over the groups of a table. They have [`crate::Input`]s, and no columns.
    pub fn over_groups(source: &'a dyn Catalog) -> Self {
        Self { is_over_groups: true, programs: Programs::default(), ..Self::new(source, false) }
    }

    /// The programs. It fails if a column that is given a type is not there.
    pub fn finish(mut self) -> Result<Programs> {
        if let Some(explosion) = &mut self.programs.explosion {
            let later = &self.programs.instructions[explosion.list.length as usize..];
            explosion.repeated = later
                .iter()
                .any(|other| other.operation == PUSH_TEXT && other.slot == explosion.slot);
            // The room for it is a record's, which the threads of its items would share.
            if self.programs.needs_room {
                let cause = "building text beside a list";
                self.programs.cpu_only = self.programs.cpu_only.or(Some(cause));
            }
        }
        self.source.check_given_types()?;
        Ok(self.programs)
    }

    /// The programs so far, for a look at the first rows.
    pub fn into_programs(self) -> Programs {
        self.programs
    }

    /// The programs that make each item of a list a row. The explosion's program and slot are
    /// filled in.
    pub fn explode(mut self, list: &Expr, explosion: Explosion) -> Result<Programs> {
        let list = self.program(|compiler| compiler.emit(list, Kind::Text))?;
        let mut programs = self.programs;
        let slot = programs.first_slot(list);
        if slot == NO_SLOT {
            return misused("the list must come from a column");
        }
        if programs.program(list).last().is_some_and(|last| last.operation == WRITE_TEXT) {
            programs.cpu_only = Some("a cast to text");
        }
        programs.explosion = Some(Explosion { list, slot, ..explosion });
        Ok(programs)
    }

    /// An expression's own type. Any column in it has that of most of its first cells.
    pub fn kind(&self, expr: &Expr) -> Result<Kind> {
        Ok(self.kind_of(expr)?.unwrap_or(Kind::Number))
    }

    /// An expression whose value must be a number. Equal programs share their span.
    pub fn number(&mut self, expr: &Expr) -> Result<Typed> {
        let program = self.program(|compiler| compiler.emit(expr, Kind::Number))?;
        Ok(Typed { program: self.share(program), kind: self.numeric_kind(expr)? })
    }

    /// An expression of which the least or the greatest value is wanted.
    pub fn ordered(&mut self, expr: &Expr) -> Result<Typed> {
        let column = self.cell_of(expr)?;
        let source = self.source;
        let kind = match column {
            // Codes of one length order alike as text, which keeps them whole.
            Some(column) if source.starts_with_codes(column) == Some(false) => Kind::Number,
            Some(column) if source.starts_empty(column) && source.holds_text(column)? => Kind::Text,
            Some(column) if source.starts_empty(column) && source.whole_kind(column)?.is_time() => {
                source.whole_kind(column)?
            }
            _ => self.kind(expr)?,
        };
        let program = self.program(|compiler| {
            compiler.emit(expr, kind)?;
            if let Some(column) = column
                && kind.is_time()
            {
                compiler.refuse_losses(column, kind)?;
            }
            Ok(())
        })?;
        Ok(Typed { program: self.share(program), kind })
    }

    /// Whether an expression's values can be put in order only as text.
    pub fn ranks_as_text(&self, expr: &Expr) -> Result<bool> {
        Ok(match (self.cell_of(expr)?, expr) {
            (Some(column), _) => self.source.starts_with_names(column),
            // Like a cell, a member is read as the type that its use needs.
            (_, Expr::Function(MEMBER, ..)) => false,
            _ => self.kind(expr)? == Kind::Text,
        })
    }

    /// An expression whose values are put in order, and so must be numbers or times.
    pub fn ranked(&mut self, expr: &Expr) -> Result<Typed> {
        if let Some(column) = self.cell_of(expr)?
            && self.source.starts_with_only_words(column)
        {
            return misused(format!(
                "the column {} is text, and only numbers and times can be ranked; min() and max() of `warpmill agg` take text",
                quoted(self.source.names().all()[column].as_bytes())
            ));
        }
        let column = self.cell_of(expr)?.filter(|&column| self.source.starts_empty(column));
        let kind =
            column.map_or_else(|| self.kind(expr), |column| self.source.whole_kind(column))?;
        if kind.is_time() { self.ordered(expr) } else { self.number(expr) }
    }

    /// An expression as text, in which equal values are equal. A column with no type of its own is its text.
    pub fn key(&mut self, expr: &Expr) -> Result<Typed> {
        if let Some(column) = self.cell_of(expr)? {
            self.source.note_serial_dates(column);
            return match self.source.given_kind(column) {
                None if self.source.respells_key(column)? => self.printed(expr),
                None | Some(Kind::Text) => self.as_text(expr),
                // A stored integer has one spelling.
                Some(Kind::Integer) if self.source.is_typed(column) => {
                    Ok(Typed { kind: Kind::Integer, ..self.as_text(expr)? })
                }
                Some(kind) if kind.is_time() => {
                    self.key(&Expr::Cast(kind.min(Kind::Timestamp), expr.clone().into()))
                }
                Some(kind) => self.typed_key(expr, kind),
            };
        }
        if let Expr::Function(MEMBER, ..) = expr {
            match self.member_kind(expr, true)? {
                Kind::Text => return self.as_text(expr),
                kind if kind.is_numeric() => return self.typed_key(expr, kind),
                _ => {}
            }
        }
        let kind = self.kind(expr)?;
        let program = self.program(|compiler| compiler.emit(expr, Kind::Text))?;
        let instructions = &mut self.programs.instructions[program.start as usize..];
        if let [.., before, last @ Instruction { operation: WRITE_TEXT, .. }] = instructions {
            last.test = 1;
            if before.operation == DIVIDE {
                self.programs.cpu_only = Some("a key that is a quotient");
            }
        }
        Ok(Typed { program, kind })
    }

    /// A column or a member of numbers or bools as a key. A cell that is not of its type is refused.
    fn typed_key(&mut self, column: &Expr, kind: Kind) -> Result<Typed> {
        let program = self.program(|compiler| {
            let start = compiler.programs.instructions.len();
            compiler.emit(column, kind)?;
            if kind == Kind::Integer {
                compiler.push_blaming(TO_INTEGER, start, 0, 0)?;
            }
            compiler.push(WRITE_TEXT, 0, kind as u32, 1);
            Ok(())
        })?;
        Ok(Typed { program, kind })
    }

    /// Whether an expression is a column of unsigned integers of 64 bits.
    pub fn is_uint64(&self, expr: &Expr) -> Result<bool> {
        let field = self.cell_of(expr)?.and_then(|column| self.source.stated_field(column));
        Ok(field.is_some_and(|field| *value_type(field.data_type()) == DataType::UInt64))
    }

    /// An expression's text, as it is.
    pub fn as_text(&mut self, expr: &Expr) -> Result<Typed> {
        let program = self.program(|compiler| compiler.emit(expr, Kind::Text))?;
        Ok(Typed { program, kind: Kind::Text })
    }

    /// An expression for output as text. A column keeps its text, and any other has its own type.
    pub fn printed(&mut self, expr: &Expr) -> Result<Typed> {
        // So does a member without a stated type, which spares it a survey.
        let is_within_cell = matches!(expr, Expr::Function(MEMBER, ..)) && !self.is_over_groups;
        if is_within_cell && self.stated_member_kind(expr)?.is_none() {
            return self.as_text(expr);
        }
        let Expr::Column(name) = expr else {
            let kind = self.kind(expr)?;
            return Ok(Typed {
                program: self.program(|compiler| compiler.emit(expr, kind))?,
                kind,
            });
        };
        let column = self.source.find(name)?;
        if self.source.slot(column).column == INDEX_COLUMN {
            return self.number(expr);
        }
        let program = self.program(|compiler| {
            let slot = compiler.programs.slot(column);
            compiler.push(PUSH_TEXT, slot, 0, 0);
            if compiler.source.respells(column)? {
                compiler.push(UNDO_NOTATION, slot, 0, 0);
            }
            Ok(())
        })?;
        Ok(Typed { program, kind: Kind::Text })
    }

    /// The type that holds an expression's values on all rows.
    pub fn stored_kind(&mut self, expr: &Expr) -> Result<Kind> {
        self.whole_kinds = true;
        let kind = self.kind(expr);
        self.whole_kinds = false;
        kind.map(|kind| if kind == Kind::Number { Kind::Float } else { kind })
    }

    /// An expression for a column of that type. Its floats are doubles.
    pub fn stored(&mut self, expr: &Expr) -> Result<Typed> {
        let kind = self.stored_kind(expr)?;
        self.whole_kinds = true;
        let program = self.program(|compiler| {
            let start = compiler.programs.instructions.len();
            compiler.emit(expr, kind)?;
            if let Expr::Column(name) = expr {
                let column = compiler.source.find(name)?;
                compiler.source.note_new_type(column, kind);
                compiler.refuse_losses(column, kind)?;
            }
            match kind {
                Kind::Integer => compiler.push_blaming(TO_INTEGER, start, 0, 0)?,
                Kind::Float => compiler.push(TO_DOUBLE, 0, 0, 0),
                _ => {}
            }
            Ok(())
        });
        self.whole_kinds = false;
        Ok(Typed { program: program?, kind })
    }

    /// Has all rows prove a column's type, if that is presumed and a filter hides some from its outputs.
    pub fn check_type(&mut self, expr: &Expr) -> Result<()> {
        let Some(column) = self.cell_of(expr)? else { return Ok(()) };
        if !self.source.is_presumed(column) {
            return Ok(());
        }
        let kind = self.stored_kind(expr)?;
        let check = self.program(|compiler| {
            compiler.emit(expr, kind)?;
            compiler.refuse_losses(column, kind)
        })?;
        self.programs.checks.push(check);
        Ok(())
    }

    /// The test that each of these columns may have one of its filter's keys. A column that is not stored
    /// as integers is not tested, since a join compares it in another way.
    pub fn probe(&mut self, filters: Vec<(Expr, Arc<KeyFilter>)>) -> Result<Span> {
        self.program(|compiler| {
            let start = compiler.programs.key_filters.len();
            for (column, keys) in filters {
                if compiler.stored_kind(&column)? != Kind::Integer {
                    continue;
                }
                let number = compiler.programs.key_filters.len();
                compiler.programs.key_filters.push(keys);
                compiler.emit(&column, Kind::Number)?;
                compiler.push(PROBE, 0, number as u32, 0);
                if number > start {
                    compiler.push(AND, 0, 0, 0);
                }
            }
            Ok(())
        })
    }

    /// Makes the reading of a column that was just emitted refuse what its type would not keep.
    fn refuse_losses(&mut self, column: usize, kind: Kind) -> Result<()> {
        let guessed =
            self.source.given_kind(column).is_none() && !self.source.knows_whole_kind(column);
        let last = self.programs.instructions.last_mut().expect("a column was emitted");
        match last.operation {
            PUSH_NUMBER if guessed => {
                last.operand = kind as u32;
                last.test = self.source.worst_as_double(column) as u32;
                // A pipe takes 5.0 for an integer, but a survey does not.
                last.bits = (kind == Kind::Integer && self.source.is_presumed(column)).into();
            }
            READ_BOOL => {
                last.bits = guessed.into();
                // A pipe takes `yes` for a bool, but a survey does not.
                last.test = self.source.is_presumed(column).into();
            }
            READ_TIME => {
                last.test = self.source.timing(column)?.forms;
                last.bits = self.source.given_kind(column).is_none().into();
            }
            _ => {}
        }
        Ok(())
    }

    fn program(&mut self, emit: impl FnOnce(&mut Self) -> Result<()>) -> Result<Span> {
        let start = self.programs.instructions.len();
        emit(self)?;
        let instructions = &self.programs.instructions[start..];
        let mut height = 0;
        for Instruction { operation, .. } in instructions {
            height = height + 1 - arity(*operation);
            if height >= STACK_VALUES as usize {
                return misused(format!(
                    "an expression may have at most {} values that wait for an operator",
                    STACK_VALUES - 2
                ));
            }
        }
        let span = Span { start: start as u32, length: instructions.len() as u32 };
        self.programs.cpu_only = self.programs.cpu_only.or(self.programs.cpu_only_in(span));
        self.programs.needs_room |= self.programs.builds_text(span);
        Ok(span)
    }

    /// An earlier twin of the last program in its place, if there is one.
    fn share(&mut self, last: Span) -> Span {
        let bytes = bytemuck::cast_slice::<_, u8>(self.programs.program(last)).to_vec();
        let first = *self.shared.entry(bytes).or_insert(last);
        if first.start != last.start {
            self.programs.instructions.truncate(last.start as usize);
        }
        first
    }
}
