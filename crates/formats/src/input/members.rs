//! The type of a member or an item within cells of JSON text, where no file states it. As for a column, the first
//! rows give a leaning, and a type that must hold for all rows takes a survey.

use column::json::{Parser, Token};
use column::{Cell, Kind, Result};
use expr::layout::Span;
use expr::{Evaluator, Expr, Programs, Walker};

use super::Source;

/// What is known of one. It has no type as long as no value has been seen.
pub(super) struct Member {
    expr: Expr,
    sampled: Option<Kind>,
    surveyed: Option<Kind>,
}

/// The type of a value as it is written, unless it is missing. A string is text whatever it holds.
fn kind_of(written: &[u8]) -> Option<Kind> {
    if Cell::parse(written) == Cell::Word {
        return None;
    }
    let mut parser = Parser::new(written, 0);
    let token = parser.value().ok().filter(|_| parser.at == written.len());
    let fits_64_bits = || str::from_utf8(written).is_ok_and(|text| text.parse::<i64>().is_ok());
    Some(match token {
        Some(Token::Bool) => Kind::Bool,
        Some(Token::Integer) if fits_64_bits() => Kind::Integer,
        Some(Token::Float) => Kind::Float,
        _ => Kind::Text,
    })
}

/// The type that holds two.
fn widened(all: Option<Kind>, own: Option<Kind>) -> Option<Kind> {
    match all.zip(own) {
        None => all.or(own),
        Some((Kind::Integer, Kind::Float) | (Kind::Float, Kind::Integer)) => Some(Kind::Float),
        Some((all, own)) => Some(if all == own { all } else { Kind::Text }),
    }
}

/// That of some earlier values and those of the evaluator's last run.
fn with_values(earlier: Option<Kind>, evaluator: &Evaluator) -> Option<Kind> {
    evaluator.texts().flatten().map(kind_of).fold(earlier, widened)
}

impl Source {
    /// See [`expr::Catalog::written_kind`].
    pub(super) fn survey_member(
        &self,
        expr: &Expr,
        programs: &Programs,
        program: Span,
        is_whole: bool,
    ) -> Result<Kind> {
        let place = self.sample_member(expr, programs, program);
        let Member { sampled, surveyed, .. } = self.knowledge.lock().members[place];
        match (sampled, surveyed) {
            (_, Some(kind)) | (Some(kind @ Kind::Text), _) => return Ok(kind),
            _ if self.all_sampled || !self.can_reopen() => return Ok(sampled.unwrap_or(Kind::Text)),
            (Some(Kind::Bool), _) if !is_whole => return Ok(Kind::Bool),
            (Some(_), _) if !is_whole => return Ok(Kind::Number),
            _ => {}
        }

        let start =
            || (sampled, Walker::new(self.vectors, 32 << 10, true), Evaluator::new(programs));
        let all =
            self.read_again(&programs.columns, start, |(kind, walker, evaluator), taken| {
                let Some(chunk) = taken.chunk else { return };
                // Bad rows are passed over. The job itself will meet them.
                let _ = walker.walk(
                    (&chunk.rows, &chunk.place.part.shape),
                    programs,
                    true,
                    &mut |block| {
                        evaluator.run(programs, program, block);
                        *kind = with_values(*kind, evaluator);
                        true
                    },
                );
            })?;
        let kind = all.into_iter().map(|(kind, ..)| kind).fold(None, widened).unwrap_or(Kind::Text);
        self.knowledge.lock().members[place].surveyed = Some(kind);
        Ok(kind)
    }

    /// Looks at its first rows unless that is done, and gives its place among those that are known.
    fn sample_member(&self, expr: &Expr, programs: &Programs, program: Span) -> usize {
        if let Some(place) = self.knowledge.lock().members.iter().position(|own| own.expr == *expr)
        {
            return place;
        }
        let mut sampled = None;
        Evaluator::visit_sample(self, programs, program, |evaluator| {
            sampled = with_values(sampled, evaluator);
            true
        });
        let members = &mut self.knowledge.lock().members;
        members.push(Member { expr: expr.clone(), sampled, surveyed: None });
        members.len() - 1
    }
}
