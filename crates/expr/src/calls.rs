//! The instructions for a call of a native, and their running.

use column::time::Zone;
use column::{Error, Kind, Number, Result, quoted};
use regex::bytes::Regex;

use crate::compiler::misused;
use crate::layout::*;
use crate::memo::Memo;
use crate::natives::{
    Body, Call, Constant, Finder, MOST_WIDTH, NATIVES, Native, TRY, with_full_fractions,
};
use crate::text_values::Texts;
use crate::{Compiler, Evaluator, Expr, Programs};

/// The regular expression of one call.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub regex: Regex,
    /// Whether the call's result depends on its first operand alone.
    pub is_fixed: bool,
}

impl Compiler<'_> {
    pub(super) fn emit_call(&mut self, number: i32, operands: &[Expr], kind: Kind) -> Result<()> {
        if number == TRY {
            return self.emit_attempt(&operands[0], kind);
        }
        let number = self.form_of(number, operands)?;
        let native = &NATIVES[number];
        let of_date = on_date_alone(native, operands);
        let operands = of_date.as_deref().unwrap_or(operands);
        let start = self.programs.instructions.len();
        let mut blamed_from = start;
        for (at, (operand, &kind)) in operands.iter().zip(native.operands).enumerate() {
            let operand_start = self.programs.instructions.len();
            match operand {
                Expr::Text(format) if at == 1 && native.constant == Constant::TimeFormat => {
                    self.emit(&Expr::Text(with_full_fractions(format)), kind)?;
                }
                _ => self.emit(operand, kind)?,
            }
            if at == 1 && native.constant == Constant::Width {
                self.check_constant_width(native.name, operand_start)?;
                blamed_from = operand_start;
            }
        }
        self.fill_operands(operands.len());

        let mut zone = self.zone_of(&operands[0])?;
        let mut pattern = -1;
        match (native.constant, operands.get(1)) {
            (Constant::None | Constant::Width, _) => {}
            (Constant::Regex, Some(Expr::Text(text))) => {
                pattern = self.programs.patterns.len() as i64;
                let is_literal =
                    |operand: &Expr| matches!(operand, Expr::Text(_) | Expr::Number(_));
                let is_fixed = operands[2..].iter().all(is_literal);
                self.programs.patterns.push(Pattern { regex: compile(text)?, is_fixed });
            }
            (Constant::Zone, Some(Expr::Text(name))) => {
                let unknown =
                    || Error::Usage(format!("there is no time zone {}", quoted(name.as_bytes())));
                zone = Some(Zone::named(name).ok_or_else(unknown)?);
            }
            (Constant::TimeFormat, Some(Expr::Text(format))) => check_format(native.body, format)?,
            _ => return needs_a_constant(native.name),
        }
        let test = self.programs.add_zone(zone);
        let slot = self.programs.first_slot(self.span_from(blamed_from));
        let call =
            Instruction { operation: CALL, slot, operand: number as u32, test, bits: pattern };
        self.programs.instructions.push(call);
        if native.kind().is_time() && self.is_constant_from(start) {
            self.check_constant_time(start)?;
        }
        Ok(())
    }

    /// Fails if the constant call that was just emitted leaves the years. It has no cell to blame later.
    fn check_constant_time(&mut self, start: usize) -> Result<()> {
        // Without any slot, the mark of a bad value would be a missing one.
        self.programs.instructions.last_mut().expect("a call was emitted").slot = 0;
        let time = Evaluator::value_of_constant(&self.programs, self.span_from(start));
        if time.kind == KIND_BAD && time.blame().1.is_past_limit {
            return refuse_constant_time();
        }
        Ok(())
    }

    /// Fails if the width that was just emitted is a constant, and too great.
    fn check_constant_width(&self, function: &str, start: usize) -> Result<()> {
        if !self.is_constant_from(start) {
            return Ok(());
        }
        let width = Evaluator::value_of_constant(&self.programs, self.span_from(start));
        if width.is_present() && width.to_f64() > MOST_WIDTH as f64 {
            return misused(format!("{function}() pads to a width of at most {MOST_WIDTH}"));
        }
        Ok(())
    }

    fn emit_attempt(&mut self, cast: &Expr, kind: Kind) -> Result<()> {
        let start = self.programs.instructions.len();
        match self.emit(cast, kind) {
            // A constant is refused as it is compiled.
            Err(_) if cast.columns().is_empty() && !self.is_over_groups => {
                self.programs.instructions.truncate(start);
                self.push_constant(Number::MISSING);
            }
            emitted => emitted?,
        }
        self.fill_operands(1);
        self.push(CALL, 0, TRY as u32, 0);
        Ok(())
    }

    /// The instruction always takes three.
    fn fill_operands(&mut self, count: usize) {
        for _ in count..3 {
            self.push_constant(Number::integer(0));
        }
    }
}

/// The operands of `strftime` with a date for its time, if the format shows no more. As a key of groups, each date
/// is then written only once.
fn on_date_alone(native: &Native, operands: &[Expr]) -> Option<Vec<Expr>> {
    const DATE_CODES: &str = "aAbBCdDeFGhjmuUVwWyY";
    let ("strftime", [time, Expr::Text(format)]) = (native.name, operands) else { return None };
    let mut codes = format.split('%').skip(1).map(|rest| rest.trim_start_matches('-'));
    let shows_only_the_date = codes.all(|code| code.starts_with(|own| DATE_CODES.contains(own)));
    let date = time.clone().function(TIME_FLOOR, DAY as i32);
    shows_only_the_date.then(|| vec![date, operands[1].clone()])
}

pub(crate) fn needs_a_constant(function: &str) -> Result<()> {
    misused(format!("{function}() takes a constant in single quotes after its value"))
}

pub(crate) fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| {
        // Its message draws the pattern first, and ends with the cause.
        let said = error.to_string();
        let cause = said.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::Usage(format!(
            "cannot read the regular expression {}: {cause}",
            quoted(pattern.as_bytes())
        ))
    })
}

/// What a message calls a computed value that passes the limit of its type.
pub fn past_limit(kind: Kind) -> String {
    match kind.is_time() {
        true => "a time outside the years 1 to 9999".into(),
        false => format!("a width of more than {MOST_WIDTH}"),
    }
}

pub(crate) fn refuse_constant_time() -> Result<()> {
    misused(format!("a constant is {}", past_limit(Kind::Timestamp)))
}

/// Fails unless a format can spell some time.
fn check_format(body: Body, format: &str) -> Result<()> {
    let codes = with_full_fractions(format);
    let texts = [&[], codes.as_bytes(), &[]];
    let call = Call { numbers: [Number::integer(0); 3], texts, zone: &Zone::UTC, finder: None };
    match body {
        Body::Text(write) if write(&call, &mut Vec::new()).is_none() => {
            misused(format!("the format {} has an unknown code", quoted(format.as_bytes())))
        }
        _ => Ok(()),
    }
}

/// Runs a call on each row, and puts its result in the place of the `first` operand.
pub(crate) fn run(
    programs: &Programs,
    instruction: &Instruction,
    [first, second, third]: [&mut Vec<Number>; 3],
    texts: &mut Texts,
    regex: Option<&Regex>,
    mut memo: Option<&mut Memo>,
) {
    let Some(native) = NATIVES.get(instruction.operand as usize) else {
        first
            .iter_mut()
            .filter(|value| value.kind == KIND_BAD)
            .for_each(|value| *value = Number::MISSING);
        return;
    };
    let utc = Zone::UTC;
    let zone = programs.zone(instruction.test).unwrap_or(&utc);
    let is_text = [0, 1, 2].map(|at| native.operands.get(at) == Some(&Kind::Text));
    let finder = regex.map(Finder::new);
    let without_result = match native.limited_kind() {
        Some(kind) => Number::past_limit(instruction.slot, kind),
        None => Number::MISSING,
    };
    let mut out = Vec::new();
    for ((place, &second), &third) in first.iter_mut().zip(&*second).zip(&*third) {
        let numbers = [*place, second, third];
        // A refused operand counts before a missing one.
        if let Some(absent) =
            numbers.into_iter().filter(|value| !value.is_present()).max_by_key(|value| value.kind)
        {
            *place = absent;
            continue;
        }
        let text_at = |at: usize| if is_text[at] { texts.get(numbers[at]) } else { &[] };
        let operands = [text_at(0), text_at(1), text_at(2)];
        let call = Call { numbers, texts: operands, zone, finder: finder.as_ref() };
        out.clear();
        let result = match native.body {
            Body::Number(_, work_out) => work_out(&call),
            Body::Text(write) => {
                let written = match &mut memo {
                    Some(memo) => memo.write(operands[0], &mut out, |out| write(&call, out)),
                    None => write(&call, &mut out),
                };
                written.map(|()| texts.add(|bytes| bytes.extend(&out)))
            }
        };
        *place = result.unwrap_or(without_result);
    }
}
