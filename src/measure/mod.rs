//! Benchmarks, as plain data.
//!
//! Load a [`Workload`] from captures, name some [`Contender`]s, built-in or your own, and
//! [`compare`] them. Every size in the [`Report`] is of bytes that were written and decoded again.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use pgtp::codec::Direction;
//! use pgtp::measure::{self, Choice, Settings, Workload};
//! use pgtp::traffic::{Capture, Filter};
//!
//! let capture = Capture::open(std::fs::File::open("match.pcapng")?, Filter::default())?;
//! let workload = Workload::load(&mut [capture], Direction::Down, Workload::DEFAULT_LIMIT)?;
//! let settings = Settings::new(workload.natural_mode());
//! let contenders = measure::contenders(&Choice::defaults(settings.mode), None, &[], &workload);
//! for row in measure::compare(&workload, &contenders, &settings, |_| {})?.codecs {
//!     println!("{} ({}): {:.3}", row.name, row.mode, row.ratio);
//! }
//! # Ok(())
//! # }
//! ```

mod as_text;
mod choice;
mod compare;
mod contender;
mod duplicates;
mod error;
mod fingerprint;
mod heap;
mod permessage;
mod report;
mod run;
mod schedule;
mod settings;
mod training;
mod workload;

// What `pgtp explain` and `pgtp replay` report.
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod power;
#[doc(hidden)]
pub mod replay;

pub use choice::Choice;
pub use compare::{Progress, compare};
pub use contender::{Contender, contenders};
pub use error::Error;
#[doc(hidden)]
pub use report::SIZE_CLASSES;
pub use report::{Class, Report, Row, Stage};
pub use settings::Settings;
pub use training::{Training, TrainingSet};
pub use workload::Workload;
