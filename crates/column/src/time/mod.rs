//! Dates and timestamps, as microseconds from 1970 in the years 1 to 9999. This is the calendar,
//! and `read` has the patterns. `expr/kernels/time.cuh` must agree.

mod read;
mod zone;

pub use read::{ISO, compile_pattern, read, read_by_pattern};
pub use zone::Zone;

use crate::Kind;
use crate::layout::*;

/// Days from 1 March of the year 0 to 1 January 1970. Years that start in March end with their
/// leap day.
const EPOCH: i64 = 719_468;

#[inline(always)]
fn days_before_year(year: i64) -> i64 {
    365 * year + year / 4 - year / 100 + year / 400
}

/// The number of a day. The month may be 13.
#[inline(always)]
fn day_number(year: i64, month: i64, day: i64) -> i64 {
    // Months come in no order, so a branch here would often be mispredicted.
    let is_early = i64::from(month < 3);
    let month = month + 12 * is_early - 3;
    days_before_year(year - is_early) + (153 * month + 2) / 5 + day - 1 - EPOCH
}

/// The year, month and day of a time.
#[inline(always)]
fn calendar(time: i64) -> [i64; 3] {
    // Time is counted in quarters of a day, up to a day's last. An average century then has as many as 400 years
    // have days, and an average year as many as four have. `| 3` goes to the last quarter of the day again.
    let quarters = 4 * (time.div_euclid(DAY_MICROS) + EPOCH) as u32 + 3;
    let in_century = (quarters % 146_097) | 3;
    let year = 100 * (quarters / 146_097) + in_century / 1461;
    let in_year = in_century % 1461 / 4;
    let month = (5 * in_year + 2) / 153;
    let day = in_year - (153 * month + 2) / 5 + 1;
    let is_early = u32::from(month >= 10);
    [year + is_early, month + 3 - 12 * is_early, day].map(i64::from)
}

/// The same day and clock so many months later, or the last day of that month if it is shorter.
pub fn add_months(time: i64, months: i64) -> Option<i64> {
    let [year, month, day] = calendar(time);
    let count = (12 * year + month - 1)
        .checked_add(months)
        .filter(|count| (12..120_000).contains(count))?;
    let first = day_number(count / 12, count % 12 + 1, 1);
    let last = day_number(count / 12, count % 12 + 2, 1) - 1;
    Some(last.min(first + day - 1) * DAY_MICROS + time.rem_euclid(DAY_MICROS))
}

/// The unit with this name.
pub fn unit(name: &str) -> Option<u32> {
    const NAMES: [&str; 8] =
        ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];
    NAMES.iter().position(|unit| unit.eq_ignore_ascii_case(name)).map(|unit| unit as u32)
}

/// The number of a time's year, month and so on. For a week it is the day, with Monday as 1.
#[inline]
pub fn part(time: i64, unit: u32) -> i64 {
    let seconds = time.rem_euclid(DAY_MICROS) / SECOND_MICROS;
    match unit {
        YEAR => calendar(time)[0],
        QUARTER => (calendar(time)[1] + 2) / 3,
        MONTH => calendar(time)[1],
        WEEK => (time - FIRST_TIME) / DAY_MICROS % 7 + 1,
        DAY => calendar(time)[2],
        HOUR => seconds / 3600,
        MINUTE => seconds / 60 % 60,
        _ => seconds % 60,
    }
}

/// The start of a time's year, month and so on. The first day of all is a Monday.
#[inline]
pub fn floor(time: i64, unit: u32) -> i64 {
    // Each divisor is a constant, and so a multiplication.
    let start_of = |micros: i64| time - (time - FIRST_TIME) % micros;
    match unit {
        YEAR => day_number(calendar(time)[0], 1, 1) * DAY_MICROS,
        QUARTER => {
            let [year, month, _] = calendar(time);
            day_number(year, month - (month - 1) % 3, 1) * DAY_MICROS
        }
        MONTH => (time.div_euclid(DAY_MICROS) - (calendar(time)[2] - 1)) * DAY_MICROS,
        WEEK => start_of(7 * DAY_MICROS),
        DAY => start_of(DAY_MICROS),
        HOUR => start_of(3600 * SECOND_MICROS),
        MINUTE => start_of(60 * SECOND_MICROS),
        _ => start_of(SECOND_MICROS),
    }
}

/// Appends a time of this type as ISO 8601 writes it.
pub fn write(time: i64, kind: Kind, out: &mut Vec<u8>) {
    let mut field = |mark: &[u8], value: i64, width: u32| {
        out.extend_from_slice(mark);
        out.extend((0..width).rev().map(|place| b'0' + (value / 10i64.pow(place) % 10) as u8));
    };
    let [year, month, day] = calendar(time);
    field(b"", year, 4);
    field(b"-", month, 2);
    field(b"-", day, 2);
    if kind != Kind::Date {
        field(b"T", part(time, HOUR), 2);
        field(b":", part(time, MINUTE), 2);
        field(b":", part(time, SECOND), 2);
        match time.rem_euclid(SECOND_MICROS) {
            0 => {}
            micros if micros % 1000 == 0 => field(b".", micros / 1000, 3),
            micros => field(b".", micros, 6),
        }
    }
    out.extend((kind == Kind::Utc).then_some(b'Z'));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calendar_counts_every_day() {
        let mut date = [1, 1, 1];
        let mut time = FIRST_TIME;
        while time <= LAST_TIME {
            assert_eq!(
                (calendar(time), day_number(date[0], date[1], date[2]) * DAY_MICROS),
                (date, time)
            );
            let leap = date[0] % 4 == 0 && (date[0] % 100 != 0 || date[0] % 400 == 0);
            let lengths = [31, 28 + i64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
            date = match date {
                [year, 12, 31] => [year + 1, 1, 1],
                [year, month, day] if day == lengths[month as usize - 1] => [year, month + 1, 1],
                [year, month, day] => [year, month, day + 1],
            };
            time += DAY_MICROS;
        }
        assert_eq!((date, part(0, WEEK)), ([10_000, 1, 1], 4));
    }
}
