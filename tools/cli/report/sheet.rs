//! CSV.

use std::io;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::output;
use crate::save::{Draft, Target};

/// Takes rows of one type, whose field names are the header.
pub struct Sheet<'a> {
    writer: csv::Writer<Draft<'a>>,
    written: csv::Result<()>,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(target: &'a Target) -> Result<Self> {
        Ok(Self {
            writer: csv::Writer::from_writer(target.draft()?),
            written: Ok(()),
        })
    }

    /// An error waits for [`finish`](Self::finish).
    pub fn add(&mut self, row: impl Serialize) {
        if self.written.is_ok() {
            self.written = self.writer.serialize(row);
        }
    }

    pub fn finish(self) -> Result<()> {
        let written = self.written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        });
        match self.writer.into_inner() {
            Ok(draft) => draft.finish(written),
            Err(error) if error.error().kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(anyhow::Error::new(error.into_error()).context("cannot write CSV")),
        }
    }
}

/// A user's text. A spreadsheet does not take it for a formula.
#[derive(Clone, Copy, Default)]
pub struct Text<'a>(pub &'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = output::plain(self.0);
        // Some spreadsheets split cells at semicolons, whatever the quotes.
        let parts = text.split(';').map(|part| {
            let is_formula = part
                .trim_start_matches([' ', '"'])
                .starts_with(['=', '+', '-', '@']);
            format!("{}{part}", if is_formula { "'" } else { "" })
        });
        serializer.serialize_str(&parts.collect::<Vec<_>>().join(";"))
    }
}
