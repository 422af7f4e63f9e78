//! Functions on text. Places and lengths count characters.

use column::{Kind, Number};
use memchr::memmem;

use super::{Body, Call, Constant, MOST_WIDTH, Native, native};
use crate::texts::{length, substring};

const TWO: &[Kind] = &[Kind::Text; 2];
const WITH_COUNT: &[Kind] = &[Kind::Text, Kind::Number];
const PADDED: &[Kind] = &[Kind::Text, Kind::Number, Kind::Text];

fn put(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.extend_from_slice(text);
    Some(())
}

fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|_, next| next >> 6 == 2)
}

/// The pieces between a separator. An empty one separates all characters.
fn pieces<'a>(text: &'a [u8], separator: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    // An empty text is one empty piece, but it has no characters.
    let mut rest = if text.is_empty() && separator.is_empty() { None } else { Some(text) };
    std::iter::from_fn(move || {
        let text = rest?;
        let end = match separator {
            [] => characters(text).next().map(<[u8]>::len).filter(|&end| end < text.len()),
            [byte] => text.iter().position(|own| own == byte),
            _ => memmem::find(text, separator),
        };
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn split_part(call: &Call<'_>, out: &mut Vec<u8>) -> Option<()> {
    let pieces = || pieces(call.texts[0], call.texts[1]);
    let number = call.count(2);
    let index = if number < 0 { pieces().count() as i64 + number } else { number - 1 };
    let piece = usize::try_from(index).ok().and_then(|index| pieces().nth(index));
    put(piece.unwrap_or_default(), out)
}

/// A list is JSON text.
fn string_split(call: &Call<'_>, out: &mut Vec<u8>) -> Option<()> {
    let pieces = pieces(call.texts[0], call.texts[1]);
    let texts: Result<Vec<_>, _> = pieces.map(str::from_utf8).collect();
    match texts {
        Ok(texts) => serde_json::to_writer(out, &texts).ok(),
        // It is refused where it is used.
        Err(_) => put(call.texts[0], out),
    }
}

/// How many characters `left` and `right` keep. A negative count is how many they leave out.
fn kept(call: &Call<'_>) -> i64 {
    let all = length(call.texts[0]);
    if call.count(1) < 0 { all + call.count(1) } else { call.count(1) }.clamp(0, all)
}

fn right(call: &Call<'_>, out: &mut Vec<u8>) -> Option<()> {
    let text = call.texts[0];
    put(&text[substring(text, 1, length(text) - kept(call)).end..], out)
}

fn pad(call: &Call<'_>, is_left: bool, out: &mut Vec<u8>) -> Option<()> {
    let [text, _, filler] = call.texts;
    let width = call.count(1).max(0);
    if width > MOST_WIDTH {
        return None;
    }
    let lacking = (width - length(text)).max(0) as usize;
    let filler = Vec::from_iter(characters(filler));
    let padding = Vec::from_iter(
        filler.iter().cycle().take(lacking).flat_map(|letter| letter.iter().copied()),
    );
    let text = &text[substring(text, 1, width)];
    put(&if is_left { [&padding, text] } else { [text, &padding] }.concat(), out)
}

/// How many bytes the first of these characters take, as long as they are among the `unwanted`.
fn run_of<'a>(letters: impl Iterator<Item = &'a [u8]>, unwanted: &[u8]) -> usize {
    let is_unwanted = |letter: &&[u8]| characters(unwanted).any(|other| other == *letter);
    letters.take_while(is_unwanted).map(<[u8]>::len).sum()
}

fn strpos(call: &Call<'_>) -> Option<Number> {
    let found = memmem::find(call.texts[0], call.texts[1]);
    Some(Number::integer(found.map_or(0, |at| length(&call.texts[0][..at]) + 1)))
}

fn regexp_extract(call: &Call<'_>, out: &mut Vec<u8>) -> Option<()> {
    let group = usize::try_from(call.count(2)).ok()?;
    let text = call.texts[0];
    let finder = call.finder();
    put(finder.find(text, 0).map_or(&[], |_| finder.group(text, group)), out)
}

/// Replaces at most so many matches. In the replacement, `\1` to `\9` are their groups.
fn regexp_replace(call: &Call<'_>, most: usize, out: &mut Vec<u8>) -> Option<()> {
    let [text, _, replacement] = call.texts;
    let finder = call.finder();
    let mut done = 0;
    let mut replaced = 0;
    let mut from = 0;
    while replaced < most && from <= text.len() {
        let Some(whole) = finder.find(text, from) else { break };
        from = whole.end + usize::from(whole.is_empty());
        // A pattern of bytes finds empty matches within a character too, and at the end of the last match.
        let is_within_character = text.get(whole.start).is_some_and(|byte| byte >> 6 == 0b10);
        if is_within_character || whole.is_empty() && replaced > 0 && whole.start == done {
            continue;
        }
        out.extend_from_slice(&text[done..whole.start]);
        done = whole.end;
        replaced += 1;
        let mut rest = replacement;
        while let [first, others @ ..] = rest {
            rest = match (first, others) {
                (b'\\', [digit @ b'0'..=b'9', after @ ..]) => {
                    out.extend_from_slice(finder.group(text, usize::from(digit - b'0')));
                    after
                }
                (b'\\', [b'\\', after @ ..]) | (_, after) => {
                    out.push(*first);
                    after
                }
            };
        }
    }
    put(&text[done..], out)
}

const fn text(
    name: &'static str,
    operands: &'static [Kind],
    run: fn(&Call<'_>, &mut Vec<u8>) -> Option<()>,
) -> Native {
    native(name, operands, Body::Text(run))
}

pub const TEXTS: &[Native] = &[
    native("strpos", TWO, Body::Number(Kind::Integer, strpos)),
    text("split_part", &[Kind::Text, Kind::Text, Kind::Number], split_part),
    text("string_split", TWO, string_split),
    text("left", WITH_COUNT, |call, out| {
        put(&call.texts[0][substring(call.texts[0], 1, kept(call))], out)
    }),
    text("right", WITH_COUNT, right),
    text("lpad", PADDED, |call, out| pad(call, true, out)).with(Constant::Width),
    text("rpad", PADDED, |call, out| pad(call, false, out)).with(Constant::Width),
    text("ltrim", TWO, |&Call { texts: [text, unwanted, _], .. }, out| {
        put(&text[run_of(characters(text), unwanted)..], out)
    }),
    text("rtrim", TWO, |&Call { texts: [text, unwanted, _], .. }, out| {
        put(&text[..text.len() - run_of(characters(text).rev(), unwanted)], out)
    }),
    text("regexp_extract", &[Kind::Text, Kind::Text, Kind::Number], regexp_extract)
        .with(Constant::Regex),
    text("regexp_replace", &[Kind::Text; 3], |call, out| regexp_replace(call, 1, out))
        .with(Constant::Regex),
    text("regexp_replace_all", &[Kind::Text; 3], |call, out| regexp_replace(call, usize::MAX, out))
        .with(Constant::Regex),
];
