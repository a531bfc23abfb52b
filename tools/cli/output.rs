//! Tables and JSON to standard output; remarks and progress to standard error.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, TableComponent, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pgtp::codec::mix;
use serde::Serialize;

/// Writes to standard output. A reader that has seen enough and closed the pipe is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Prints the first report, with any after it as its `others`.
pub fn print_reports(reports: &[impl Serialize]) -> Result<()> {
    #[derive(Serialize)]
    struct Json<'a, T> {
        #[serde(flatten)]
        first: &'a T,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        others: &'a [T],
    }
    let (first, others) = reports.split_first().context("there is no report")?;
    print_json(&Json { first, others })
}

/// Formats a note for standard error.
macro_rules! note {
    ($($text:tt)*) => { $crate::output::remark("note", format_args!($($text)*)) };
}

macro_rules! warning {
    ($($text:tt)*) => { $crate::output::remark("warning", format_args!($($text)*)) };
}

pub(crate) use {note, warning};

pub fn remark(kind: &str, text: impl Display) {
    // There is nowhere to report that standard error is closed.
    let _ = writeln!(io::stderr(), "{kind}: {}", plain(text));
}

/// Escapes control characters, so that a file's name or a model's label cannot steer a terminal.
pub fn plain(text: impl Display) -> String {
    let mut plain = String::new();
    for character in text.to_string().chars() {
        if character.is_control() {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// A table for the terminal and for a page.
pub struct Table {
    pub header: Vec<String>,
    /// So many are aligned left, and the rest right.
    pub text_columns: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// `header` has a bar between each two names.
    pub fn new(header: &str, text_columns: usize, rows: impl Iterator<Item = Vec<String>>) -> Self {
        Self {
            header: header.split('|').map(String::from).collect(),
            text_columns,
            rows: rows.collect(),
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table
            .load_preset(presets::NOTHING)
            .set_style(TableComponent::HeaderLines, '-')
            .remove_style(TableComponent::LeftBorder)
            .remove_style(TableComponent::RightBorder)
            .remove_style(TableComponent::VerticalLines);
        table.set_header(&self.header).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            if index >= self.text_columns {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}

/// A bar that shows only on a terminal, and goes when dropped. Without a length it counts bytes.
pub fn progress(message: impl Display, length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{msg} {wide_bar} {percent:>3}% {elapsed}",
        None => "{msg} {bytes} {elapsed}",
    };
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style)
        .with_message(plain(message))
        .with_finish(ProgressFinish::AndClear)
}

/// A progress bar for work whose share is known. It appears with the first step.
#[derive(Default)]
pub struct Share(OnceLock<ProgressBar>);

impl Share {
    const STEPS: u64 = 1000;

    pub fn show(&self, message: impl Display, done: f64) {
        let bar = self.0.get_or_init(|| progress("", Some(Self::STEPS)));
        bar.set_message(plain(message));
        bar.set_position((done * Self::STEPS as f64) as u64);
    }

    pub fn training(&self, step: mix::Progress) {
        self.show("training", step.done as f64 / step.total as f64);
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
