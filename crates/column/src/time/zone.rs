//! The zones that typed columns of timestamps name.

use std::borrow::Cow;

use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use crate::layout::{DAY, DAY_MICROS, FIRST_TIME, LAST_TIME, SECOND_MICROS};

/// The microseconds of 400 years.
const CALENDAR_CYCLE: i64 = 146_097 * DAY_MICROS;

/// A zone's clock. Its rules are built into the program, so that every machine gives one answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    rules: TimeZone,
    name: Cow<'static, str>,
}

impl Zone {
    /// UTC itself.
    pub const UTC: Self = Self { rules: TimeZone::UTC, name: Cow::Borrowed("UTC") };

    /// The zone with a name such as `Europe/Paris`, or an offset such as `+05:30`.
    pub fn named(name: &str) -> Option<Self> {
        if ["", "UTC", "Etc/UTC", "Z"].iter().any(|utc| utc.eq_ignore_ascii_case(name)) {
            return Some(Self::UTC);
        }
        DateTimeParser::new()
            .parse_time_zone_with(&TimeZoneDatabase::bundled(), name)
            .ok()
            .map(|rules| Self { rules, name: name.to_owned().into() })
    }

    /// The type of timestamps that keep it.
    pub fn data_type(&self) -> DataType {
        DataType::Timestamp(TimeUnit::Microsecond, Some(self.name.as_ref().into()))
    }

    /// Whether its clock always shows UTC.
    pub fn is_utc(&self) -> bool {
        self.rules.to_fixed_offset().is_ok_and(|offset| offset == Offset::UTC)
    }

    /// How many seconds its clock is ahead of UTC, so many seconds from 1970.
    pub fn seconds_ahead(&self, seconds: i64) -> i64 {
        let nearest = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let instant = Timestamp::from_second(seconds).unwrap_or(nearest);
        self.rules.to_offset(instant).seconds().into()
    }

    /// The same in microseconds.
    pub fn offset(&self, time: i64) -> i64 {
        self.seconds_ahead(time.div_euclid(SECOND_MICROS)) * SECOND_MICROS
    }

    /// What its clock shows at a time.
    pub fn clock(&self, time: i64) -> i64 {
        (time + self.offset(time)).clamp(FIRST_TIME, LAST_TIME)
    }

    /// The time at which its clock first shows this.
    pub fn time_at(&self, clock: i64) -> i64 {
        // jiff's instants end before the year 9999 does. The calendar, and so a zone's rule, repeats itself.
        let is_near_end = clock > LAST_TIME - 7 * DAY_MICROS;
        let like_clock = if is_near_end { clock - CALENDAR_CYCLE } else { clock };
        let seconds = like_clock.div_euclid(SECOND_MICROS);
        let instant = Timestamp::from_second(seconds)
            .and_then(|shown| self.rules.to_timestamp(Offset::UTC.to_datetime(shown)));
        match instant {
            Ok(instant) => clock + (instant.as_second() - seconds) * SECOND_MICROS,
            Err(_) => clock - self.offset(clock),
        }
    }

    /// The start of a time's year, month and so on, by its clock. From a day up that is a date.
    pub fn floor(&self, time: i64, unit: u32) -> i64 {
        let clock = self.clock(time);
        let start = super::floor(clock, unit);
        if unit <= DAY { start } else { (time - (clock - start)).max(FIRST_TIME) }
    }
}
