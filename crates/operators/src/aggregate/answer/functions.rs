//! The functions of the result, on exact numbers, times and texts.

use std::borrow::Cow;

use column::{Exact, Kind, Value, time};
use expr::layout::*;
use expr::texts;

use super::values::{Totals, truth};
use crate::aggregate::plan::Formula;
use crate::aggregate::shards::Group;

fn integer(value: i64) -> Exact {
    Exact::Integer(value.into())
}

fn checked(text: &[u8]) -> Cow<'_, str> {
    str::from_utf8(text).expect("texts are checked as they are read").into()
}

impl Totals {
    pub fn time(&self, group: Group, formula: &Formula) -> Option<i64> {
        self.number(group, formula)?.to_time()
    }

    /// The alternative that `coalesce` or a choice takes.
    fn chosen<'a>(
        &self,
        group: Group,
        operation: u32,
        parts: &'a [Formula],
    ) -> Option<&'a Formula> {
        if operation == COALESCE {
            return parts.iter().find(|part| self.value(group, part) != Value::Missing);
        }
        let pair = parts[1..].chunks(2).rfind(|pair| self.holds(group, &pair[0]) == Some(true));
        Some(pair.map_or(&parts[0], |pair| &pair[1]))
    }

    /// A function whose result is no text.
    pub fn call(
        &self,
        group: Group,
        (operation, setting): (u32, i32),
        parts: &[Formula],
    ) -> Option<Exact> {
        let (number, text) =
            (|| self.number(group, &parts[0]), |at: usize| self.text(group, &parts[at]));
        Some(match operation {
            COALESCE | CHOOSE => self.number(group, self.chosen(group, operation, parts)?)?,
            ABS => match number()? {
                Exact::Root(top, bottom) => Exact::Root(top.into_parts().1.into(), bottom),
                value if value.compare(&integer(0)).is_some_and(|order| order.is_lt()) => {
                    integer(0).calculate(SUBTRACT, &value)?
                }
                value => value,
            },
            FLOOR => number()?.floor(),
            ROUND => number()?.round(setting),
            TO_TIME => number()?.calculate(MULTIPLY, &integer(SECOND_MICROS))?,
            TIME_PART => integer(time::part(self.time(group, &parts[0])?, setting as u32)),
            TIME_FLOOR => integer(time::floor(self.time(group, &parts[0])?, setting as u32)),
            LENGTH => integer(texts::length(text(0)?.as_bytes())),
            LIKE => truth(texts::like(text(0)?.as_bytes(), text(1)?.as_bytes())),
            _ => return None,
        })
    }

    /// A formula of text, unless it is missing.
    pub fn text<'a>(&'a self, group: Group, formula: &'a Formula) -> Option<Cow<'a, str>> {
        let mut built = Vec::new();
        match formula {
            Formula::Key(index, _) => return self.key(group, *index).map(checked),
            Formula::TextExtreme(index) => {
                return self.shards[group.0 as usize].text(group.1, *index).map(checked);
            }
            Formula::Text(text) => return Some(text.into()),
            Formula::As(Kind::Text, inner) => match self.value(group, inner) {
                Value::Missing => return None,
                Value::Text(text) => return Some(text),
                Value::Bool(holds) => built.extend(holds.to_string().bytes()),
                Value::Time(micros, kind) => time::write(micros, kind, &mut built),
                Value::Number(number) => number.write(None, &mut built),
            },
            Formula::Function(operation @ (COALESCE | CHOOSE), _, parts, _) => {
                return self.text(group, self.chosen(group, *operation, parts)?);
            }
            Formula::Function(SUBSTRING, _, parts, _) => {
                let whole = |at: usize| {
                    self.number(group, &parts[at])
                        .map(|number| number.to_f64().clamp(-1e15, 1e15) as i64)
                };
                let text = self.text(group, &parts[0])?;
                built.extend(
                    &text.as_bytes()[texts::substring(text.as_bytes(), whole(1)?, whole(2)?)],
                );
            }
            Formula::Function(operation, _, parts, _) => {
                let operands =
                    parts.iter().map(|part| self.text(group, part)).collect::<Option<Vec<_>>>()?;
                texts::build(
                    *operation,
                    &Vec::from_iter(operands.iter().map(|text| text.as_bytes())),
                    &mut built,
                );
            }
            _ => return None,
        }
        Some(checked(&built).into_owned().into())
    }
}
