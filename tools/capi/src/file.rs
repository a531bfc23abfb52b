//! Writes a new file whole or not at all.

use std::fs::File;
use std::path::Path;

use crate::status::{Failure, Result};

/// Who may read a new file.
pub enum Readers {
    Owner,
    Anyone,
}

/// An existing file is an error.
pub fn create(path: &Path, readers: Readers, write: impl FnOnce(&File) -> Result) -> Result {
    let named = |error: std::io::Error| Failure::from(error).at(path);
    let open = |draft: &Path| match readers {
        Readers::Owner => pgtp::create_private(draft),
        Readers::Anyone => File::create_new(draft),
    };
    let draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), open);
    let draft = draft.map_err(named)?;
    write(draft.as_file()).map_err(|failure| failure.at(path))?;
    draft.as_file().sync_all().map_err(named)?;
    let saved = draft.persist_noclobber(path);
    saved.map(drop).map_err(|failed| named(failed.error))
}
