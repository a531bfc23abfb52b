//! Captures from files, pipes, standard input and the built-in corpus.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use pgtp::measure::Error;
use pgtp::traffic::{self, Capture, Filter, Part, Unread, Warning};

use crate::claims::{Use, claim};
pub use crate::origin::Origin;
use crate::origin::remark_on;
use crate::output;
use crate::output::warning;

const STANDARD_INPUT: &str = "-";

/// Where a capture comes from.
pub enum Source {
    /// In the order of time.
    Files(Vec<Named>),
    BuiltIn(&'static str, &'static [u8]),
}

/// A file or a pipe that the user named.
pub struct Named {
    path: PathBuf,
    /// A pipe's copy, or why there is none.
    spooled: OnceCell<Result<File, String>>,
}

impl Named {
    fn input(&self) -> Result<Input> {
        let path = &self.path;
        let file = if path != STANDARD_INPUT && path.is_file() {
            open(path)?
        } else {
            let spool = || spool(path).map_err(|error| format!("{error:#}"));
            let spooled = self.spooled.get_or_init(spool).as_ref();
            spooled.map_err(|error| anyhow!("{error}"))?.try_clone()?
        };
        Input::new(Box::new(file), name(path))
    }

    fn survey(&self) -> Result<Part> {
        let mut input = self.input()?;
        input.rewind()?;
        Ok(Part::new(&traffic::read(input, |_| {})?))
    }
}

impl Source {
    /// The captures in these files. Files that continue each other are one, in whatever order.
    pub fn all(paths: &[PathBuf]) -> Vec<Self> {
        let named = |path: &PathBuf| Named {
            path: path.clone(),
            spooled: OnceCell::new(),
        };
        if let [only] = paths {
            return vec![Self::Files(vec![named(only)])];
        }
        let (mut files, mut parts, mut empty, mut sources) = (vec![], vec![], vec![], vec![]);
        for file in paths.iter().map(named) {
            match file.survey() {
                Ok(part) => {
                    files.push(Some(file));
                    parts.push(part);
                }
                Err(error) if is_quiet(&error) => empty.push(file),
                // Opening it will say what is wrong.
                Err(_) => sources.push(Self::Files(vec![file])),
            }
        }
        for file in empty {
            match parts.is_empty() {
                true => sources.push(Self::Files(vec![file])),
                false => {
                    warning!("{}: no payloads", name(&file.path))
                }
            }
        }
        for indices in Part::group(parts) {
            let parts = indices.iter().filter_map(|&index| files[index].take());
            sources.push(Self::Files(parts.collect()));
        }
        sources
    }

    /// For a command that takes one capture.
    pub fn only(sources: Vec<Self>) -> Result<Self> {
        if let [first, second, ..] = &sources[..] {
            first.read(Filter::default())?;
            bail!(
                "{} and {} do not continue each other, as rotated files do; give one capture at a time",
                first.name(),
                second.name()
            );
        }
        sources.into_iter().next().context("name a capture")
    }

    /// What to call it in messages.
    pub fn name(&self) -> String {
        match self {
            Self::Files(files) => match &files[..] {
                [first, .., last] => {
                    let [first, last] = [first, last].map(|file| name(&file.path));
                    format!("{first} to {last} ({} files joined)", files.len())
                }
                _ => files.iter().map(|file| name(&file.path)).collect(),
            },
            Self::BuiltIn(name, _) => format!("{name} (built in)"),
        }
    }

    /// Reads it through, finds its game, and says what is wrong with it or was left out.
    pub fn open(&self, filter: Filter) -> Result<Capture<Input>> {
        let capture = self.read(filter)?;
        remark_on(&self.name(), &capture);
        Ok(capture)
    }

    pub fn open_for_training(sources: &[Self], filter: &Filter) -> Result<Vec<Capture<Input>>> {
        sources.iter().map(|it| it.open_any(filter)).collect()
    }

    /// A training capture may come from a server on another port or at another address.
    fn open_any(&self, filter: &Filter) -> Result<Capture<Input>> {
        let (name, enet) = (self.name(), filter.enet);
        let mut capture = self.read(Filter::default())?;
        match capture.select(filter.clone()) {
            Err(error @ (traffic::Error::NoSuchPort { .. } | traffic::Error::NoSuchHost(_))) => {
                let server = capture.server();
                warning!("{name}: {error}; training on {server}");
                capture.select(Filter {
                    enet,
                    ..Filter::default()
                })
            }
            selected => selected,
        }
        .with_context(|| self.name())?;
        remark_on(&name, &capture);
        Ok(capture)
    }

    fn read(&self, filter: Filter) -> Result<Capture<Input>> {
        let inputs = match self {
            Self::Files(files) => files.iter().map(Named::input).collect::<Result<_>>()?,
            Self::BuiltIn(_, bytes) => {
                vec![Input::new(Box::new(Cursor::new(*bytes)), self.name())?]
            }
        };
        Capture::join(inputs, filter).with_context(|| self.name())
    }
}

/// Whether a file is sound, and only holds nothing, as the last of a rotation may.
fn is_quiet(error: &anyhow::Error) -> bool {
    let is_control = |warning: &_| matches!(warning, Warning::Skipped(_, Unread::Control));
    matches!(
        error.downcast_ref(),
        Some(traffic::Error::NoPayloads { warnings, .. }) if warnings.iter().all(is_control)
    )
}

trait Rewindable: Read + Seek {}

impl<T: Read + Seek> Rewindable for T {}

/// Shows a progress bar during each pass over it.
pub struct Input {
    bytes: Box<dyn Rewindable>,
    name: String,
    length: u64,
    bar: Option<ProgressBar>,
}

impl Input {
    fn new(mut bytes: Box<dyn Rewindable>, name: String) -> Result<Self> {
        Ok(Self {
            length: bytes.seek(SeekFrom::End(0))?,
            bytes,
            name,
            bar: None,
        })
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        match &self.bar {
            Some(bar) if count > 0 => bar.inc(count as u64),
            _ => self.bar = None,
        }
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bar = Some(reading(&self.name, Some(self.length)));
        self.bytes.seek(position)
    }
}

fn reading(name: &str, length: Option<u64>) -> ProgressBar {
    output::progress(format_args!("reading {name}"), length)
}

/// What to call an input in messages.
pub fn name(path: &Path) -> String {
    if path == STANDARD_INPUT {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// Opens a file, which no output of this run can then replace.
pub fn open(path: &Path) -> Result<File> {
    let opened = claim(path, Use::Input).and_then(|_| Ok(File::open(path)?));
    opened.with_context(|| format!("cannot open {}", name(path)))
}

/// Opens an input to be read once, with a progress bar.
pub fn stream(path: &Path) -> Result<impl Read + use<>> {
    let (input, length): (Box<dyn Read>, _) = if path == STANDARD_INPUT {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        ensure!(
            !io::stdin().is_terminal(),
            "standard input is a terminal: pipe a file in"
        );
        ensure!(
            !TAKEN.swap(true, Ordering::Relaxed),
            "standard input can be read only once: name a file"
        );
        (Box::new(io::stdin().lock()), None)
    } else {
        let file = open(path)?;
        let metadata = file.metadata()?;
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    Ok(reading(&name(path), length).wrap_read(input))
}

/// Copies a pipe to a nameless file while it proves to be a capture, since it is read twice.
fn spool(path: &Path) -> Result<File> {
    struct Tee<R>(R, File);
    impl<R: Read> Read for Tee<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.0.read(buffer)?;
            io::Write::write_all(&mut self.1, &buffer[..count]).map(|()| count)
        }
    }
    let file = tempfile::tempfile().context("cannot make a temporary file")?;
    let mut tee = Tee(stream(path)?, file);
    traffic::read(&mut tee, |_| {}).with_context(|| name(path))?;
    Ok(tee.1)
}

/// Names the captures that an error is about.
pub fn blame(error: Error, read: &[Source], to_score: &[Source]) -> anyhow::Error {
    let same = |one: &Source, other: &Source| {
        format!("{} has the same traffic as {}", one.name(), other.name())
    };
    let culprit = match error {
        Error::Capture { capture, .. } => read[capture].name(),
        Error::TrainedOn { scored, trained } => same(&to_score[scored], &read[trained]),
        Error::Repeated { first, second } => same(&read[second], &read[first]),
        Error::NoPackets(_) => {
            let names: Vec<_> = read.iter().map(Source::name).collect();
            return anyhow!("{}: {error}; see --direction and --port", names.join(", "));
        }
        _ => return error.into(),
    };
    anyhow!(error).context(culprit)
}
