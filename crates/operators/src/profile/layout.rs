//! Profiles as the rows of a result.

use column::{Exact, Kind, Ties, Value, time};
use formats::output::{Format, Listing, Style};

use super::figures::Profile;

/// How many of the commonest texts are named.
const COMMON: usize = 3;
/// On a screen: how many characters a text may have, and how many digits a mean has at least.
const SHOWN_CHARACTERS: usize = 16;
const SHOWN_DIGITS: i32 = 4;

pub fn listing(profiles: &[(String, Profile)], style: &Style) -> Listing {
    let screen = style.format == Format::Aligned;
    let text =
        |text: String| if text.is_empty() { Value::Missing } else { Value::Text(text.into()) };
    let shown = |text: &str| match text.char_indices().nth(SHOWN_CHARACTERS - 1) {
        Some((end, _)) if screen && text[end..].chars().count() > 1 => format!("{}…", &text[..end]),
        _ => text.into(),
    };
    let count = |count: u64| Value::Number(Exact::Integer(count.into()));
    let figure = |figure: &Option<Exact>| match figure {
        Some(figure) if screen && style.round.is_none() => Value::Number(shortened(figure)),
        other => other.clone().map_or(Value::Missing, Value::Number),
    };
    let common = |profile: &Profile| {
        let named = profile.common.iter().take(COMMON);
        text(
            Vec::from_iter(named.map(|(text, count)| format!("{} ({count})", shown(text))))
                .join(", "),
        )
    };
    let cells = |cell: &dyn Fn(&Profile) -> Value<'static>| {
        Vec::from_iter(profiles.iter().map(|(_, profile)| cell(profile)))
    };
    let spread = |name, at: usize| {
        let cells = cells(&|profile| match &profile.spread[at] {
            Value::Text(whole) => Value::Text(shown(whole).into()),
            other => other.clone(),
        });
        // A column has one type, so where numbers stand beside other values all become text.
        let numbers = cells.iter().all(|cell| matches!(cell, Value::Number(_) | Value::Missing));
        match numbers && !(style.format.is_columnar() && would_round(&cells)) {
            true => (name, Kind::Number, cells),
            false => (name, Kind::Text, cells.iter().map(|cell| as_text(cell, style)).collect()),
        }
    };
    let columns = [
        ("column", Kind::Text, profiles.iter().map(|(name, _)| text(name.clone())).collect()),
        ("type", Kind::Text, cells(&|profile| text(profile.kind.name().into()))),
        ("rows", Kind::Integer, cells(&|profile| count(profile.rows))),
        ("missing", Kind::Integer, cells(&|profile| count(profile.missing))),
        ("distinct", Kind::Integer, cells(&|profile| count(profile.distinct))),
        spread("min", 0),
        spread("q1", 1),
        spread("median", 2),
        spread("q3", 3),
        spread("max", 4),
        ("mean", Kind::Float, cells(&|profile| figure(&profile.mean))),
        ("std", Kind::Float, cells(&|profile| figure(&profile.deviation))),
        ("common", Kind::Text, cells(&common)),
    ];
    let histogram =
        screen.then(|| ("histogram", Kind::Text, cells(&|profile| text(drawn(&profile.bars)))));
    Listing::new(columns.into_iter().chain(histogram))
}

/// Whether these numbers need float64, and it would change an integer among them.
fn would_round(cells: &[Value<'_>]) -> bool {
    let is_lost = |cell: &Value<'_>| match cell {
        Value::Number(number @ Exact::Integer(whole)) => *whole != (number.to_f64() as i128).into(),
        _ => false,
    };
    let is_whole =
        |cell: &Value<'_>| matches!(cell, Value::Number(Exact::Integer(_)) | Value::Missing);
    cells.iter().any(is_lost) && !cells.iter().all(is_whole)
}

fn as_text(value: &Value<'static>, style: &Style) -> Value<'static> {
    let mut out = Vec::new();
    match value {
        Value::Missing | Value::Text(_) => return value.clone(),
        Value::Bool(holds) => out.extend(holds.to_string().bytes()),
        Value::Time(time, kind) => time::write(*time, *kind, &mut out),
        Value::Number(number) => {
            number.write(style.round.map(|places| (places, Ties::Away)), &mut out)
        }
    }
    Value::Text(String::from_utf8(out).expect("figures are ASCII").into())
}

/// A figure with its leading digits, and all before the point.
fn shortened(figure: &Exact) -> Exact {
    let size = figure.to_f64().abs();
    if !size.is_normal() {
        return figure.clone();
    }
    Exact::Double(figure.round((SHOWN_DIGITS - 1 - size.log10().floor() as i32).max(1)).to_f64())
}

/// A bar for each count. Only a count of zero is blank.
fn drawn(bars: &[u64]) -> String {
    let highest = bars.iter().copied().max().unwrap_or(0).max(1);
    let bar = |&count: &u64| {
        [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(8 * count).div_ceil(highest) as usize]
    };
    bars.iter().map(bar).collect()
}
