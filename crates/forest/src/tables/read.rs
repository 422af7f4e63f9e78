//! Reads the columns of a forest's job on the CPU, and refuses the cells that it cannot use.

use column::{Block, Cause, Kind, Number, Result, quoted, write_value};
use exec::{Flow, Job, Report, Target, Tuning};
use expr::layout::{NO_SLOT, Span};
use expr::{Evaluator, LeftOut, Programs, Typed, Walker};
use formats::input::{Chunk, Failure, Source};
use formats::output::{OutputType, Piece};
use formats::stages::{Outcome, RowWork, run_on_cpu};

use crate::data::GREATEST_TARGET;

/// What a column is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Feature,
    Target,
    Weight,
    /// It passes through.
    Kept,
}

pub struct Wanted {
    pub role: Role,
    pub typed: Typed,
    /// Its name, and how an expression says it.
    pub name: String,
    pub spelling: String,
}

pub struct Reader<'a> {
    pub source: &'a Source,
    pub programs: &'a Programs,
    /// Empty if all rows count.
    pub filter: Span,
    pub columns: &'a [Wanted],
}

struct Reading<'a>(&'a Reader<'a>, &'a Tuning);

/// A text as one word of a shell's command.
pub fn for_shell(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''").replace(char::is_control, "?"))
}

/// The label of a class of this type. Equal values have equal labels.
pub fn label(value: Number, kind: Kind) -> String {
    let mut text = Vec::new();
    write_value(
        if kind == Kind::Float { Number::double(value.to_f64()) } else { value },
        kind,
        true,
        &mut text,
    );
    String::from_utf8(text).expect("figures are ASCII")
}

impl Wanted {
    /// Why a row cannot have this value, if it cannot.
    #[inline]
    fn refusal(&self, value: Number) -> Option<String> {
        let x = &self.spelling;
        let is_text = self.typed.kind == Kind::Text;
        let size = if value.is_present() && !is_text { value.to_f64() } else { 0.0 };
        let (fault, condition) = match self.role {
            Role::Feature if (size as f32).is_infinite() => {
                ("is infinite as a float32", format!("{x} is null or abs({x}) < 3e38"))
            }
            Role::Target | Role::Weight if !is_text && value.is_nan() => {
                ("is NaN", format!("abs({x}) <= 1e308"))
            }
            Role::Target | Role::Weight if !value.is_present() => {
                ("is missing", format!("{x} is not null"))
            }
            Role::Target if size.abs() > GREATEST_TARGET => {
                ("is past 1e100", format!("abs({x}) <= 1e100"))
            }
            Role::Weight if !(0.0..f64::INFINITY).contains(&size) => {
                ("is negative or infinite", format!("{x} between 0 and 1e308"))
            }
            _ => return None,
        };
        let name = quoted(self.name.as_bytes());
        let condition = for_shell(&condition);
        let (role, more) = match self.role {
            Role::Feature => {
                ("feature", format!(", and in training -x {} the feature", for_shell(&self.name)))
            }
            Role::Target => ("target", String::new()),
            _ => ("weight", String::new()),
        };
        Some(format!("the {role} {name} {fault}; --where {condition} leaves out such rows{more}"))
    }
}

impl Reader<'_> {
    /// Gives all rows to `consume` in order, until it gives false.
    pub fn run(&self, job: &Job, mut consume: impl FnMut(Piece) -> Result<bool>) -> Result<Report> {
        let job = Job { target: Target::Cpu, ..job.clone() };
        let mut all = LeftOut::default();
        let work = Reading(self, &job.tuning);
        let mut report = run_on_cpu(&job, self.source, &work, |output| {
            all += output.left_out;
            // Rows that are not wanted do not count, and neither do their faults.
            if !output.rows.map_or(Ok(true), &mut consume)? {
                return Ok(Flow::Stop);
            }
            Failure::check(output.failure)
        })?;
        all.bad *= u64::from(self.source.options().skip_bad);
        report.dialect = self.source.dialect();
        report.notices.extend(self.source.notices().into_iter().chain(all.notices()));
        Ok(report)
    }

    fn add(&self, block: &mut Block<'_>, evaluator: &mut Evaluator, piece: &mut Piece) {
        for (wanted, column) in self.columns.iter().zip(&mut piece.columns) {
            let Typed { program, kind } = wanted.typed;
            let slot = Some(self.programs.first_slot(program))
                .filter(|&slot| slot != NO_SLOT)
                .unwrap_or(0);
            let values = evaluator.run(self.programs, program, block);
            block.report_bad(values);
            for (row, &value) in values.iter().enumerate() {
                if let Some(refusal) = wanted.refusal(value) {
                    block.report(row, slot, |_| Cause::Refused(refusal));
                }
            }
            if kind == Kind::Text {
                column.push_texts(evaluator.texts());
                for row in column.rows_not_utf8(piece.rows) {
                    block.report(row - piece.rows, slot, Cause::NotUtf8);
                }
                continue;
            }
            column.push_values(values);
        }
    }
}

impl RowWork for Reading<'_> {
    type Worker = (Walker, Evaluator);
    type Rows = Piece;

    fn worker(&self) -> Self::Worker {
        let Tuning { vectors, block_bytes, shortcuts, .. } = *self.1;
        (Walker::new(vectors, block_bytes, shortcuts), Evaluator::new(self.0.programs))
    }

    fn on_cpu(
        &self,
        worker: &mut Self::Worker,
        chunk: &Chunk<'_>,
        _: impl FnMut(Piece) -> bool,
    ) -> Outcome<Piece> {
        let (walker, evaluator) = worker;
        let Reader { source, programs, filter, columns } = *self.0;
        let skip_bad = source.options().skip_bad;
        let mut piece =
            Piece::new(&OutputType::of_kinds(columns.iter().map(|wanted| wanted.typed.kind)));
        let walked = walker.walk(chunk.shaped(), programs, skip_bad, &mut |block| {
            evaluator.filter(programs, filter, block);
            self.0.add(block, evaluator, &mut piece);
            while block.drop_bad_rows(skip_bad) {
                piece.truncate(piece.rows);
                self.0.add(block, evaluator, &mut piece);
            }
            piece.rows += block.len();
            true
        });
        (piece, std::mem::take(&mut walker.left_out), walked.err())
    }
}
