//! The text of Arrow's dates, timestamps and durations. Every count that they can hold has one,
//! far past the years 1 to 9999 that `time` and jiff know.

use arrow_schema::TimeUnit;

use crate::layout::{DAY, DAY_MICROS, MONTH, YEAR};
use crate::time::{self, Zone};

pub const DAY_SECONDS: i64 = 86_400;
/// The calendar repeats after 400 years, which have this many days.
const CYCLE_DAYS: i64 = 146_097;
const SECOND_NANOS: i64 = 1_000_000_000;

pub fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => SECOND_NANOS,
    }
}

/// Writes a number with at least `width` digits.
pub fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}

/// Writes a mark and two digits.
pub fn write_field(mark: u8, value: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(&[mark, b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]);
}

/// As ISO 8601 has it, a year that four digits do not hold has a sign.
pub fn write_year(year: i64, out: &mut Vec<u8>) {
    if year < 0 {
        out.push(b'-');
    } else if year > 9999 {
        out.push(b'+');
    }
    write_padded(year.unsigned_abs(), 4, out);
}

/// Writes the day with this number, counted from 1 January 1970.
pub fn write_date(days: i64, out: &mut Vec<u8>) {
    let in_cycle = days.rem_euclid(CYCLE_DAYS) * DAY_MICROS;
    write_year(time::part(in_cycle, YEAR) + 400 * days.div_euclid(CYCLE_DAYS), out);
    write_field(b'-', time::part(in_cycle, MONTH) as u64, out);
    write_field(b'-', time::part(in_cycle, DAY) as u64, out);
}

/// Writes hours, minutes and seconds, and a fraction of 3, 6 or 9 digits if there is one.
fn write_clock(seconds: u64, nanos: u64, out: &mut Vec<u8>) {
    write_padded(seconds / 3600, 2, out);
    write_field(b':', seconds / 60 % 60, out);
    write_field(b':', seconds % 60, out);
    if nanos == 0 {
        return;
    }
    out.push(b'.');
    if nanos.is_multiple_of(1_000_000) {
        write_padded(nanos / 1_000_000, 3, out);
    } else if nanos.is_multiple_of(1000) {
        write_padded(nanos / 1000, 6, out);
    } else {
        write_padded(nanos, 9, out);
    }
}

/// Writes a duration, or a time of day, which is one from midnight. Hours go on past 24.
pub fn write_duration(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    if count < 0 {
        out.push(b'-');
    }
    let size = count.unsigned_abs();
    let per_second = per_second(unit) as u64;
    write_clock(size / per_second, size % per_second * (SECOND_NANOS as u64 / per_second), out);
}

/// A time of day such as `9:30`, as the cells of a column of those are written. Such texts order as their times do.
pub fn time_of_day(typed: &str) -> Option<Vec<u8>> {
    let nanos = arrow_cast::parse::string_to_time_nanoseconds(typed).ok()?;
    let mut text = Vec::new();
    write_duration(nanos, TimeUnit::Nanosecond, &mut text);
    Some(text)
}

pub fn write_timestamp(count: i64, unit: TimeUnit, zone: Option<&Zone>, out: &mut Vec<u8>) {
    let per_second = per_second(unit);
    let seconds = count.div_euclid(per_second);
    let nanos = count.rem_euclid(per_second) * (SECOND_NANOS / per_second);
    let offset = zone.map_or(0, |zone| zone.seconds_ahead(seconds));
    // The offset is added to the time of day, where it cannot overflow.
    let local = seconds.rem_euclid(DAY_SECONDS) + offset;
    write_date(seconds.div_euclid(DAY_SECONDS) + local.div_euclid(DAY_SECONDS), out);
    out.push(b'T');
    write_clock(local.rem_euclid(DAY_SECONDS) as u64, nanos as u64, out);
    match zone {
        None => {}
        Some(zone) if zone.is_utc() => out.push(b'Z'),
        Some(_) => write_offset(offset, out),
    }
}

fn write_offset(offset: i64, out: &mut Vec<u8>) {
    let size = offset.unsigned_abs();
    out.push(if offset < 0 { b'-' } else { b'+' });
    write_padded(size / 3600, 2, out);
    write_field(b':', size / 60 % 60, out);
    // Before there were zones, a town kept the time of its own longitude.
    if !size.is_multiple_of(60) {
        write_field(b':', size % 60, out);
    }
}
