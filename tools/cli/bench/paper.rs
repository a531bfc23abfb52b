//! What Hirki reports in "Applying Compression to a Game's Network Protocol", for `--paper`.

use pgtp::measure::{Choice, Report, Row};

use crate::output::percent;

/// Its codecs, whose defaults here are its settings, and their ratios on its own recording.
const RATIOS: [(&str, f64); 3] = [("zlib", 0.45), ("lzma", 0.48), ("lzh", 0.56)];
/// Lengths, and the share of its packets that are no longer.
pub const SIZES: [(f64, f64, &str); 2] = [
    (10.5, 0.38, "paper: 38% under 11 bytes"),
    (20.5, 0.84, "paper: 84% under 21 bytes"),
];

pub fn codecs() -> Vec<Choice> {
    let names = RATIOS.map(|(name, _)| name).into_iter().chain(["mix"]);
    names
        .map(|name| name.parse().expect("these are built in"))
        .collect()
}

pub fn ratio(row: &Row) -> Option<f64> {
    let known = RATIOS.iter().find(|(name, _)| *name == row.name);
    known.map(|&(_, ratio)| ratio)
}

pub fn comparison(report: &Report) -> String {
    let pairs = report.codecs.iter().filter_map(|row| {
        let (here, there) = (percent(row.ratio), 100.0 * ratio(row)?);
        Some(format!("{} {here} ({there:.0}%)", row.name))
    });
    let pairs = pairs.collect::<Vec<_>>().join(", ");
    format!("Here (and in the paper, on its own recording): {pairs}.")
}
