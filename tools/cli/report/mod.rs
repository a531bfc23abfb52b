//! `--html`, `--svg` and `--csv`, which the reporting commands share.

mod axis;
pub mod chart;
mod draw;
pub mod heat;
pub mod histograms;
mod page;
mod sheet;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::axis::Axis;
pub use self::page::{Page, Section};
pub use self::sheet::{Sheet, Text};
use crate::save::{self, STANDARD_OUTPUT, Target};

#[derive(clap::Args)]
pub struct FormatArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Write a page with figures, which needs no other file and no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write each of the page's figures into this folder
    #[arg(long, value_name = "FOLDER")]
    svg: Option<PathBuf>,
    /// Write the numbers as CSV; without a file, print them in place of the table
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    csv: Option<PathBuf>,
}

/// Where a report goes.
pub struct Outputs {
    html: Option<Target>,
    svg: Option<PathBuf>,
    csv: Option<Target>,
    /// Whether standard output is free for the text.
    pub text: bool,
}

impl FormatArgs {
    /// Checks the paths before any long work.
    pub fn open(&self) -> Result<Outputs> {
        let html = self.html.as_deref().map(Target::new).transpose()?;
        let csv = self.csv.as_deref().map(Target::new).transpose()?;
        let printed = html.iter().chain(&csv).filter(|it| it.is_standard_output());
        let printed = printed.count() + usize::from(self.json);
        ensure!(
            printed <= 1,
            "only one format can go to standard output; name a file"
        );
        if let Some(folder) = &self.svg {
            save::check_folder(folder).with_context(|| no_folder(folder))?;
        }
        Ok(Outputs {
            html,
            svg: self.svg.clone(),
            csv,
            text: printed == 0,
        })
    }
}

fn no_folder(folder: &Path) -> String {
    format!("cannot make the folder {}", folder.display())
}

impl Outputs {
    /// Starts the CSV file, if one is wanted.
    pub fn sheet(&self) -> Result<Option<Sheet<'_>>> {
        self.csv.as_ref().map(Sheet::new).transpose()
    }

    /// Writes all of the CSV file, if one is wanted.
    pub fn rows<T>(&self, reports: &[T], write: fn(&T, &mut Sheet<'_>)) -> Result<()> {
        let Some(mut sheet) = self.sheet()? else {
            return Ok(());
        };
        reports.iter().for_each(|it| write(it, &mut sheet));
        sheet.finish()
    }

    /// Writes the page and its figures, if they are wanted.
    pub fn page(&self, page: impl FnOnce() -> Page) -> Result<()> {
        if self.html.is_none() && self.svg.is_none() {
            return Ok(());
        }
        let mut page = page();
        if page.generated {
            // A chart may be shown without its page.
            let charts = page.sections.iter_mut().flat_map(|it| &mut it.charts);
            charts.for_each(|chart| chart.title += " (generated)");
        }
        if let Some(target) = &self.html {
            target.save(page.html()?.as_bytes())?;
        }
        let Some(folder) = &self.svg else {
            return Ok(());
        };
        std::fs::create_dir_all(folder).with_context(|| no_folder(folder))?;
        for section in &page.sections {
            for chart in &section.charts {
                let path = folder.join(format!("{}{}.svg", section.file_prefix, chart.name));
                Target::new(&path)?.save(draw::svg(chart)?.as_bytes())?;
            }
        }
        Ok(())
    }
}
