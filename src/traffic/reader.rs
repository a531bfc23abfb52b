//! The reader's stages, joined.

use std::io::Read;

use super::connections::Connections;
use super::frame::Dissector;
use super::{Error, Packet, Summary, Warning, file};

/// Reads a pcap or pcapng capture, gzipped or not, and visits each UDP and TCP payload once.
///
/// IP fragments are put together. TCP segments come in sequence order, without retransmissions.
/// Memory stays under 100 MB whatever the input. What had to be left out is in
/// [`Summary::warnings`]; a capture that yields no payload is an error.
pub fn read(input: impl Read, visit: impl FnMut(&Packet<'_>)) -> Result<Summary, Error> {
    read_with(Dissector::new(true), input, visit)
}

/// Reads a capture again. That is quicker if it had no duplicates.
pub(super) fn reread(
    input: impl Read,
    summary: &Summary,
    visit: impl FnMut(&Packet<'_>),
) -> Result<(), Error> {
    let is_duplicates = |warning: &Warning| matches!(warning, Warning::Duplicates(_));
    let dissector = Dissector::new(summary.warnings.iter().any(is_duplicates));
    read_with(dissector, input, visit).map(drop)
}

fn read_with(
    mut dissector: Dissector,
    input: impl Read,
    visit: impl FnMut(&Packet<'_>),
) -> Result<Summary, Error> {
    let mut connections = Connections::new(visit);
    let (frames, ending) = file::read_frames(input, |frame| {
        dissector.frame(&frame, |segment| connections.add(&segment));
    })?;

    let mut warnings: Vec<_> = ending.into_iter().chain(dissector.finish()).collect();
    let connections = connections.finish(&mut warnings);
    if !connections.is_empty() {
        return Ok(Summary {
            frames,
            connections,
            warnings,
        });
    }
    let unknown = warnings.iter().find_map(|warning| match warning {
        Warning::UnknownLinkType(_, link_type) => Some(Error::UnknownLinkType(*link_type)),
        _ => None,
    });
    Err(unknown.unwrap_or(Error::NoPayloads { frames, warnings }))
}
