//! Captures from files, pipes and standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pgtp::traffic::Summary;

use crate::output;

const STANDARD_INPUT: &str = "-";

/// What to call an input in messages.
pub fn name(path: &Path) -> String {
    if path == STANDARD_INPUT {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// Opens an input to be read once, with a progress bar.
pub fn stream(path: &Path) -> Result<impl Read + use<>> {
    let (input, length): (Box<dyn Read>, _) = if path == STANDARD_INPUT {
        ensure!(
            !io::stdin().is_terminal(),
            "standard input is a terminal: pipe a capture in"
        );
        (Box::new(io::stdin().lock()), None)
    } else {
        let file = File::open(path).with_context(|| format!("cannot open {}", name(path)))?;
        let metadata = file.metadata()?;
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    Ok(output::progress(format_args!("reading {}", name(path)), length).wrap_read(input))
}

pub fn warn(name: &str, summary: &Summary) {
    for warning in summary.warnings() {
        output::remark("warning", format_args!("{name}: {warning}"));
    }
}
