//! A zip archive of one file. Its decoder borrows the archive, so it runs on a thread that owns both.

use std::io::{self, Cursor, Read, Seek};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use zip::ZipArchive;

const MESSAGE_BYTES: u64 = 256 << 10;
/// How many messages the thread may be ahead.
const MESSAGES: usize = 96;

/// An empty one is the last.
type Message = io::Result<Vec<u8>>;

struct Member {
    /// Gone after the last message.
    messages: Option<Receiver<Message>>,
    message: Cursor<Vec<u8>>,
}

impl Read for Member {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.message.read(buffer)?;
            let Some(messages) = &self.messages else { return Ok(count) };
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let message = messages.recv().map_err(|_| io::Error::other("its decoder failed"))??;
            if message.is_empty() {
                self.messages = None;
            }
            self.message = Cursor::new(message);
        }
    }
}

/// Sends all of a member, unless the reader goes first.
fn send_all(mut member: impl Read, sender: &SyncSender<Message>) -> io::Result<()> {
    loop {
        let mut message = Vec::with_capacity(MESSAGE_BYTES as usize);
        let count = (&mut member).take(MESSAGE_BYTES).read_to_end(&mut message)?;
        if sender.send(Ok(message)).is_err() || count == 0 {
            return Ok(());
        }
    }
}

/// The bytes of an archive's one file.
pub fn only_member(file: impl Read + Seek + Send + 'static) -> io::Result<impl Read + Send> {
    let refuse = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    let damaged =
        |error| refuse(format!("this is a zip archive or a workbook that cannot be read: {error}"));
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let names = archive.file_names().map(|name| Ok(name.map_err(damaged)?.into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    if names
        .iter()
        .any(|name| ["[Content_Types].xml", "xl/workbook.xml", "mimetype"].contains(&name.as_str()))
    {
        return Err(refuse(
            "this is a workbook or another office document; save the sheet as CSV".into(),
        ));
    }
    names.retain(|name| {
        !(name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store"))
    });
    let [name] = <[String; 1]>::try_from(names).map_err(|names| {
        refuse(format!(
            "this is a zip archive of {} files; pipe one through `unzip -p`",
            names.len()
        ))
    })?;
    let (sender, messages) = sync_channel(MESSAGES);
    std::thread::Builder::new().spawn(move || {
        let member = archive.by_name(&name).map_err(io::Error::from);
        if let Err(error) = member.and_then(|member| send_all(member, &sender)) {
            // Nobody is told if the reader has gone.
            let _ = sender.send(Err(error));
        }
    })?;
    Ok(Member { messages: Some(messages), message: Cursor::default() })
}
