//! pandas' periods, which Arrow holds as counts from 1970. They are written as pandas shows them.

use super::temporal::{DAY_SECONDS, write_date, write_field, write_padded, write_year};

/// What a period's ordinal counts.
#[derive(Clone, Copy)]
pub enum Frequency {
    Year,
    Quarter,
    Month,
    /// Weeks that end this many days after a Sunday.
    Week(i64),
    BusinessDay,
    Day,
    /// Hours or minutes, of which a day has this many.
    Minutes(i64),
    /// Seconds with this many places.
    Seconds(u32),
}

impl Frequency {
    /// Reads an extension's metadata, such as `{"freq": "Q-DEC"}`.
    pub fn of_metadata(metadata: &str) -> Option<Self> {
        let metadata: serde_json::Value = serde_json::from_str(metadata).ok()?;
        // A multiple, as in `3M`, changes how long a period is and not where it starts.
        let name = metadata["freq"].as_str()?.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, anchor) = name.split_once('-').unwrap_or((name, "SUN"));
        Some(match unit {
            "Y" | "A" | "YE" => Self::Year,
            "Q" | "QE" => Self::Quarter,
            "M" | "ME" => Self::Month,
            "W" => {
                let days = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
                Self::Week(days.iter().position(|&day| day == anchor)? as i64)
            }
            "B" => Self::BusinessDay,
            "D" => Self::Day,
            "h" | "H" => Self::Minutes(24),
            "min" | "T" => Self::Minutes(24 * 60),
            "s" | "S" => Self::Seconds(0),
            "ms" | "L" => Self::Seconds(3),
            "us" | "U" => Self::Seconds(6),
            "ns" | "N" => Self::Seconds(9),
            _ => return None,
        })
    }

    pub fn write(self, ordinal: i64, out: &mut Vec<u8>) {
        match self {
            Self::Year => write_year(ordinal.saturating_add(1970), out),
            Self::Quarter => {
                write_year(1970 + ordinal.div_euclid(4), out);
                out.extend_from_slice(&[b'Q', b'1' + ordinal.rem_euclid(4) as u8]);
            }
            Self::Month => {
                write_year(1970 + ordinal.div_euclid(12), out);
                write_field(b'-', 1 + ordinal.rem_euclid(12) as u64, out);
            }
            Self::Week(anchor) => {
                // Week 0 ends on Sunday 28 December 1969, or so many days later.
                let last = ordinal.saturating_mul(7).saturating_add(anchor - 4);
                write_date(last.saturating_sub(6), out);
                out.push(b'/');
                write_date(last, out);
            }
            Self::BusinessDay => {
                // Day 0 is a Thursday.
                let from_monday = ordinal.saturating_add(3);
                let monday = from_monday.div_euclid(5).saturating_mul(7);
                write_date(monday.saturating_add(from_monday.rem_euclid(5) - 3), out);
            }
            Self::Day => write_date(ordinal, out),
            Self::Minutes(per_day) => {
                let minute = ordinal.rem_euclid(per_day) * (24 * 60 / per_day);
                write_minute(ordinal.div_euclid(per_day), minute as u64, out);
            }
            Self::Seconds(places) => {
                let per_second = 10i64.pow(places);
                let seconds = ordinal.div_euclid(per_second);
                let in_day = seconds.rem_euclid(DAY_SECONDS) as u64;
                write_minute(seconds.div_euclid(DAY_SECONDS), in_day / 60, out);
                write_field(b':', in_day % 60, out);
                if places > 0 {
                    out.push(b'.');
                    write_padded(ordinal.rem_euclid(per_second) as u64, places as usize, out);
                }
            }
        }
    }
}

fn write_minute(day: i64, minute: u64, out: &mut Vec<u8>) {
    write_date(day, out);
    write_field(b' ', minute / 60, out);
    write_field(b':', minute % 60, out);
}
