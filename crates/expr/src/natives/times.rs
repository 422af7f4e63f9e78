//! Functions on times. One with a zone goes by that zone's clock. A result outside the years 1 to 9999
//! is an error.

use column::{Kind, Number, time};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::{Body, Call, Constant, Native, native};
use crate::layout::*;

const TIME: &[Kind] = &[Kind::Timestamp];
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// Buckets count from this Monday, 3 January 2000, as DuckDB's do.
const FIRST_BUCKET: i64 = 10_959 * DAY_MICROS;

fn in_range(time: i64) -> Option<Number> {
    (FIRST_TIME..=LAST_TIME).contains(&time).then(|| Number::integer(time))
}

fn clock(call: &Call<'_>) -> i64 {
    call.zone.clock(call.numbers[0].bits)
}

fn whole(call: &Call<'_>) -> Option<i64> {
    Some(call.numbers[1].round(0).whole()?.bits)
}

fn at_clock(call: &Call<'_>, clock: i64) -> Option<Number> {
    in_range(call.zone.time_at(in_range(clock)?.bits))
}

fn add_months(call: &Call<'_>) -> Option<Number> {
    at_clock(call, time::add_months(clock(call), whole(call)?)?)
}

fn add_days(call: &Call<'_>) -> Option<Number> {
    at_clock(call, clock(call).checked_add(whole(call)?.checked_mul(DAY_MICROS)?)?)
}

fn add_micros(call: &Call<'_>) -> Option<Number> {
    in_range(call.numbers[0].bits.checked_add(whole(call)?)?)
}

fn bucket_of_micros(call: &Call<'_>) -> Option<Number> {
    let Some(within) = (clock(call) - FIRST_BUCKET).checked_rem_euclid(whole(call)?) else {
        return Some(Number::MISSING);
    };
    at_clock(call, clock(call).checked_sub(within)?)
}

fn bucket_of_months(call: &Call<'_>) -> Option<Number> {
    let months = 12 * (time::part(clock(call), YEAR) - 2000) + time::part(clock(call), MONTH) - 1;
    let Some(within) = months.checked_rem_euclid(whole(call)?) else {
        return Some(Number::MISSING);
    };
    at_clock(call, time::add_months(time::floor(clock(call), MONTH), -within)?)
}

fn civil(call: &Call<'_>) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(clock(call))).ok()
}

fn make_date(call: &Call<'_>) -> Option<Number> {
    // To give nothing would say that the date is past a limit, which is an error.
    Some(date_of(call.numbers).unwrap_or(Number::MISSING))
}

fn date_of([year, month, day]: [Number; 3]) -> Option<Number> {
    let year = year.whole()?.bits.try_into().ok()?;
    let month = month.whole()?.bits.try_into().ok()?;
    let day = day.whole()?.bits.try_into().ok()?;
    let date = Date::new(year, month, day).ok()?;
    in_range(date.duration_since(EPOCH.date()).as_micros() as i64)
}

fn strftime(call: &Call<'_>, out: &mut Vec<u8>) -> Option<()> {
    let mut parts = BrokenDownTime::from(civil(call)?);
    let ahead = (clock(call) - call.numbers[0].bits) / SECOND_MICROS;
    parts.set_offset(Offset::from_seconds(ahead as i32).ok());
    parts.format(call.texts[1], out).ok()
}

/// A format as `strftime` takes it. DuckDB's fractions always have their full width.
pub fn with_full_fractions(format: &str) -> String {
    let codes = format.split("%%").map(|part| part.replace("%f", "%6f").replace("%g", "%3f"));
    Vec::from_iter(codes).join("%%")
}

const fn integer(name: &'static str, run: fn(&Call<'_>) -> Option<Number>) -> Native {
    native(name, TIME, Body::Number(Kind::Integer, run))
}

/// The form of a function that moves a timestamp with a zone.
const fn zoned(name: &'static str, run: fn(&Call<'_>) -> Option<Number>) -> Native {
    native(name, &[Kind::Utc, Kind::Number], Body::Number(Kind::Utc, run))
}

/// Its form for any other time.
const fn local(name: &'static str, run: fn(&Call<'_>) -> Option<Number>) -> Native {
    native(name, &[Kind::Timestamp, Kind::Number], Body::Number(Kind::Timestamp, run))
}

pub const TIMES: &[Native] = &[
    zoned("add_months", add_months),
    local("add_months", add_months),
    zoned("add_days", add_days),
    local("add_days", add_days),
    zoned("add_micros", add_micros),
    local("add_micros", add_micros),
    zoned("bucket_of_months", bucket_of_months),
    local("bucket_of_months", bucket_of_months),
    zoned("bucket_of_micros", bucket_of_micros),
    local("bucket_of_micros", bucket_of_micros),
    native("make_date", &[Kind::Number; 3], Body::Number(Kind::Date, make_date)),
    integer("week", |call| {
        Some(Number::integer(civil(call)?.date().iso_week_date().week().into()))
    }),
    integer("dayofyear", |call| Some(Number::integer(civil(call)?.day_of_year().into()))),
    native(
        "epoch",
        TIME,
        Body::Number(Kind::Float, |call| Some(Number { bits: call.numbers[0].bits, kind: 6 })),
    ),
    integer("epoch_ms", |call| Some(Number::integer(call.numbers[0].bits.div_euclid(1000)))),
    native(
        "epoch_ms",
        &[Kind::Number],
        Body::Number(Kind::Timestamp, |call| {
            in_range(call.numbers[0].round(0).whole()?.bits.checked_mul(1000)?)
        }),
    ),
    native("strftime", &[Kind::Timestamp, Kind::Text], Body::Text(strftime))
        .with(Constant::TimeFormat),
    native(
        "in_zone",
        &[Kind::Utc, Kind::Text],
        Body::Number(Kind::Utc, |call| Some(call.numbers[0])),
    ),
    native(
        "timezone",
        &[Kind::Utc, Kind::Text],
        Body::Number(Kind::Timestamp, |call| {
            in_range(call.numbers[0].bits + call.zone.offset(call.numbers[0].bits))
        }),
    )
    .with(Constant::Zone),
    native(
        "timezone",
        &[Kind::Timestamp, Kind::Text],
        Body::Number(Kind::Utc, |call| at_clock(call, call.numbers[0].bits)),
    )
    .with(Constant::Zone),
];
