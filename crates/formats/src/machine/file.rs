//! Reads a machine's description from TOML.

use column::{Error, Result, quoted};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Description, Rule};

/// The bytes that a rule's key names: characters, `\xNN` and its kin, and ranges such as `a-z`.
fn bytes_of(key: &str) -> Result<Vec<u8>, String> {
    let mut rest = key.as_bytes();
    let mut atoms = Vec::new();
    while !rest.is_empty() {
        let hexadecimal = || {
            rest.get(2..4)
                .and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok())
        };
        let (byte, length) = match rest {
            [128..=255, ..] => {
                return Err(
                    "a rule is for single bytes, so one past ASCII is written as in '\\xC3'".into(),
                );
            }
            [b'\\', b'x', ..] => (hexadecimal().ok_or("\\x needs two hexadecimal digits")?, 4),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'\\' | b'-'), ..] => (*byte, 2),
            _ => (rest[0], 1),
        };
        atoms.push((byte, length == 1));
        rest = &rest[length..];
    }
    let mut rest = &atoms[..];
    let mut bytes = Vec::new();
    loop {
        rest = match rest {
            [(low, _), (b'-', true), (high, _), ..] if low > high => {
                return Err(format!("a range in {} runs backwards", quoted(key.as_bytes())));
            }
            [(low, _), (b'-', true), (high, _), rest @ ..] => {
                bytes.extend(*low..=*high);
                rest
            }
            [(byte, _), rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] if bytes.is_empty() => return Err("a rule needs at least one byte".into()),
            [] => return Ok(bytes),
        };
    }
}

struct File<'a> {
    name: &'a str,
    text: &'a str,
}

impl File<'_> {
    fn line(&self, offset: usize) -> Option<u64> {
        Some(1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count() as u64)
    }

    fn fault<T, U>(&self, at: &Spanned<T>, cause: impl Into<String>) -> Result<U> {
        Err(Error::data(self.name, self.line(at.span().start), cause.into()))
    }

    fn table<'v, 'i>(
        &self,
        value: &'v Spanned<DeValue<'i>>,
        what: &str,
    ) -> Result<&'v DeTable<'i>> {
        value
            .get_ref()
            .as_table()
            .map_or_else(|| self.fault(value, format!("{what} must be a table")), Ok)
    }

    fn name(&self, value: &Spanned<DeValue<'_>>) -> Result<String> {
        value
            .get_ref()
            .as_str()
            .map_or_else(|| self.fault(value, "a name is text in quotes"), |name| Ok(name.into()))
    }

    fn rule(&self, bytes: Option<Vec<u8>>, value: &Spanned<DeValue<'_>>) -> Result<Rule> {
        let mut rule = Rule { bytes, line: self.line(value.span().start), ..Rule::default() };
        if let Some(next) = value.get_ref().as_str() {
            return Ok(Rule { next: Some(next.into()), ..rule });
        }
        for (key, value) in self.table(value, "a rule that is not a state's name")? {
            match &**key.get_ref() {
                "to" => rule.next = Some(self.name(value)?),
                "emit" => rule.label = Some(self.name(value)?),
                other => {
                    return self.fault(
                        key,
                        format!("a rule has `to` and `emit`, but not {}", quoted(other.as_bytes())),
                    );
                }
            }
        }
        Ok(rule)
    }

    fn rules(&self, state: &Spanned<DeValue<'_>>) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for (key, value) in self.table(state, "a state")? {
            match &**key.get_ref() {
                "default" => rules.push(self.rule(None, value)?),
                "on" => {
                    for (key, value) in self.table(value, "`on`")? {
                        let bytes =
                            bytes_of(key.get_ref()).or_else(|cause| self.fault(key, cause))?;
                        rules.push(self.rule(Some(bytes), value)?);
                    }
                }
                other => {
                    return self.fault(
                        key,
                        format!(
                            "a state has `default` and `on`, as in on.\",\" = …, but not {}",
                            quoted(other.as_bytes())
                        ),
                    );
                }
            }
        }
        Ok(rules)
    }
}

impl Description {
    /// Reads the text of a file that messages call `name`.
    pub fn from_toml(name: &str, text: &str) -> Result<Self> {
        let file = File { name, text };
        let root = DeTable::parse(text).map_err(|error| {
            Error::data(
                name,
                error.span().and_then(|span| file.line(span.start)),
                format!("this is not TOML: {}", error.message()),
            )
        })?;
        let mut start = None;
        let mut description = Self { name: name.into(), ..Self::default() };
        for (key, value) in root.get_ref() {
            match (&**key.get_ref(), value.get_ref().as_bool()) {
                ("start", _) => start = Some((file.name(value)?, file.line(value.span().start))),
                ("per_line", Some(per_line)) => description.per_line = per_line,
                ("per_line", None) => return file.fault(value, "per_line is true or false"),
                ("states", _) => {
                    for (key, state) in file.table(value, "`states`")? {
                        description.states.push((
                            key.get_ref().to_string(),
                            file.line(key.span().start),
                            file.rules(state)?,
                        ));
                    }
                }
                (other, _) => {
                    return file.fault(
                        key,
                        format!(
                            "a machine has `start`, `per_line` and `states`, but not {}",
                            quoted(other.as_bytes())
                        ),
                    );
                }
            }
        }
        let lacking = || {
            Error::data(
                name,
                Some(1),
                "a machine names its first state, as in start = \"outside\"".into(),
            )
        };
        Ok(Self { start: start.ok_or_else(lacking)?, ..description })
    }
}
