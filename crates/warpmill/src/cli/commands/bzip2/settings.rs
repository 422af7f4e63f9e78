//! The flags. As in bzip2, those of `BZIP2` and `BZIP` come first, flags and files mix freely until
//! `--`, and all short flags take effect before any long one.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use warpmill::{Device, Resources};

use crate::read_options::size;

pub const HELP: &str = "\
Compress or decompress files, with bzip2's own flags

Usage: warpmill bzip2 [FLAGS] [FILE]...

Each FILE is replaced by FILE.bz2, or the reverse. With none, standard input goes to standard
output. Linked as bunzip2 it decompresses, and as bzcat it does so to standard output.

  -z, --compress         Compress, which is the default
  -d, --decompress       Decompress
  -t, --test             Check the files, and write nothing
  -c, --stdout           Write to standard output, and keep the files
  -k, --keep             Keep the input files
  -f, --force            Replace outputs, take links and special files, and pass on plain data
  -1 .. -9               Blocks of 100 kB to 900 kB [default: -9]
      --fast, --best     The same as -1 and -9
  -s, --small            Blocks of at most 200 kB, and one thread unless --threads is given
  -q, --quiet            Show no progress and no warnings
  -v, --verbose          Tell how each file went
      --device DEVICE    auto, cpu, gpu or gpu:N [env: WARPMILL_DEVICE] [default: auto]
      --threads N        How many threads work [default: one for each core]
      --gpu-memory SIZE  The most GPU memory to allocate, as in 2GiB [default: what is free]
  -V, --version          Print the version; so do -L and --license
  -h, --help             Print this help

Examples:
  warpmill bzip2 -k logs/*.log
  warpmill bzip2 -dc dump.xml.bz2 | head
  tar -I 'warpmill bzip2' -cf source.tar.bz2 source
";

const VERSION: &str = concat!(
    "warpmill ",
    env!("CARGO_PKG_VERSION"),
    ", with the command line of bzip2 1.0.8\nLicence: ",
    env!("CARGO_PKG_LICENSE"),
    "\n"
);

/// Each long flag with the short one that it stands for. The last three do nothing, as in bzip2.
const LONG_FLAGS: [(&str, &str); 17] = [
    ("compress", "z"),
    ("decompress", "d"),
    ("test", "t"),
    ("stdout", "c"),
    ("keep", "k"),
    ("force", "f"),
    ("fast", "1"),
    ("best", "9"),
    ("small", "s"),
    ("quiet", "q"),
    ("verbose", "v"),
    ("version", "V"),
    ("license", "L"),
    ("help", "h"),
    ("exponential", ""),
    ("repetitive-fast", ""),
    ("repetitive-best", ""),
];

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Mode {
    #[default]
    Compress,
    Decompress,
    Test,
}

#[derive(Default)]
pub struct Settings {
    pub files: Vec<PathBuf>,
    pub mode: Mode,
    pub level: u32,
    pub keep: bool,
    pub force: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub device: Device,
    to_stdout: bool,
    small: bool,
    threads: usize,
    gpu_memory: Option<usize>,
}

fn words_of(variable: &str) -> Vec<OsString> {
    let value = env::var_os(variable).unwrap_or_default();
    let words = value.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.map(|word| OsStr::from_bytes(word).into()).collect()
}

fn unknown(flag: &str) -> String {
    format!("there is no flag {flag}; --help lists them")
}

impl Settings {
    /// The settings of a program called `name`, unless it was only to print its help or version.
    pub fn read(name: &str, words: Vec<OsString>) -> Result<Option<Self>, String> {
        let mut settings = Self { level: 9, ..Self::default() };
        let mut words = words_of("BZIP2").into_iter().chain(words_of("BZIP")).chain(words);
        let mut short = String::new();
        let mut long = String::new();
        let mut device = env::var("WARPMILL_DEVICE").unwrap_or_default();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let (flag, given) = text.split_once('=').map_or((&*text, None), |(a, b)| (a, Some(b)));
            let mut value = || {
                let next = || words.next().map(|word| word.to_string_lossy().into_owned());
                given.map(String::from).or_else(next).ok_or(format!("{flag} needs a value"))
            };
            match flag {
                "--" if given.is_none() => settings.files.extend(words.by_ref().map(PathBuf::from)),
                "--device" => device = value()?,
                "--threads" => {
                    settings.threads = value()?.parse().or(Err("--threads is a count"))?
                }
                "--gpu-memory" => settings.gpu_memory = Some(size(&value()?)?),
                _ if text.starts_with("--") => {
                    let found = LONG_FLAGS.iter().find(|(name, _)| *name == &text[2..]);
                    long += found.ok_or_else(|| unknown(&text))?.1;
                }
                _ if text.starts_with('-') => short += &text[1..],
                _ => settings.files.push(word.into()),
            }
        }
        settings.device = device.parse().map_err(|error: warpmill::Error| error.to_string())?;
        let is_cat = name.contains("zcat") || name.contains("z2cat");
        if is_cat || name.contains("unzip") {
            settings.mode = Mode::Decompress;
            settings.to_stdout = is_cat && !settings.files.is_empty();
        }
        for letter in short.chars().chain(long.chars()) {
            if let Some(text) = settings.apply(letter)? {
                let mut out = io::stdout();
                let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
                return written.map(|()| None).map_err(|error| error.to_string());
            }
        }
        if settings.mode == Mode::Test && settings.to_stdout {
            return Err("-c and -t cannot be used together".into());
        }
        settings.level = settings.level.min(if settings.small { 2 } else { 9 });
        Ok(Some(settings))
    }

    /// Gives the text to print, if that is all that the flag asks for.
    fn apply(&mut self, letter: char) -> Result<Option<&'static str>, String> {
        match letter {
            'z' => self.mode = Mode::Compress,
            'd' => self.mode = Mode::Decompress,
            't' => self.mode = Mode::Test,
            'c' => self.to_stdout = true,
            'k' => self.keep = true,
            'f' => self.force = true,
            's' => self.small = true,
            'q' => self.quiet = true,
            'v' => self.verbose = true,
            '1'..='9' => self.level = letter as u32 - '0' as u32,
            'V' | 'L' => return Ok(Some(VERSION)),
            'h' => return Ok(Some(HELP)),
            _ => return Err(unknown(&format!("-{letter}"))),
        }
        Ok(None)
    }

    pub fn writes_files(&self) -> bool {
        self.mode != Mode::Test && !self.to_stdout
    }

    pub fn threads(&self) -> usize {
        match self.threads {
            0 if self.small => 1,
            0 => std::thread::available_parallelism().map_or(1, NonZero::get),
            given => given,
        }
    }

    pub fn resources(&self) -> Resources {
        let resources = Resources::new().device(self.device).threads(self.threads());
        self.gpu_memory.into_iter().fold(resources, Resources::gpu_memory)
    }
}
