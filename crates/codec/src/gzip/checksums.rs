//! The checksums of members, from those of the parts that were decoded apart.

use crc32fast::Hasher;

use super::frame::Trailer;
use super::inflate::MemberEnd;

/// Some text within one member.
pub struct Part {
    pub checksum: u32,
    pub length: usize,
    /// What follows it, if it ends the member.
    pub trailer: Option<Trailer>,
}

/// The parts of a text in which these members end.
pub fn parts_of(text: &[u8], member_ends: &[MemberEnd]) -> Vec<Part> {
    let ends = member_ends.iter().map(|end| (end.offset, Some(end.trailer)));
    let mut start = 0;
    let mut parts = Vec::new();
    for (end, trailer) in ends.chain([(text.len(), None)]) {
        parts.push(Part {
            checksum: crc32fast::hash(&text[start..end]),
            length: end - start,
            trailer,
        });
        start = end;
    }
    parts
}

/// The text of a member so far.
#[derive(Default)]
pub struct Member {
    checksum: Hasher,
    length: u64,
}

impl Member {
    /// Takes in the next parts. If a member fails, it gives how many of their bytes come before its end.
    pub fn check(&mut self, parts: &[Part]) -> Result<(), usize> {
        let mut bytes = 0;
        for part in parts {
            self.checksum.combine(&Hasher::new_with_initial_len(part.checksum, part.length as u64));
            self.length += part.length as u64;
            bytes += part.length;
            if let Some(stated) = part.trailer {
                let Self { checksum, length } = std::mem::take(self);
                if stated != (Trailer { checksum: checksum.finalize(), length: length as u32 }) {
                    return Err(bytes);
                }
            }
        }
        Ok(())
    }
}
