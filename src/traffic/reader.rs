//! The reader's stages, joined.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::connections::Connections;
use super::frame::Dissector;
use super::hints::Hints;
use super::{Error, Packet, Summary, Unread, Warning, file};

/// Fewer frames of one kind are never worth a warning.
const FEW: u64 = 10;

/// Reads a pcap or pcapng capture in one pass, and visits each UDP and TCP payload once.
///
/// Tunnels are opened, and IP fragments put together. TCP segments come in sequence order, without
/// retransmissions. Memory is bounded whatever the input. What had to be left out is in
/// [`Summary::warnings`]; a capture that yields no payload is an error.
///
/// WebSocket, and copies that only a whole flow gives away, take a second pass: use
/// [`Capture`](super::Capture) for those.
pub fn read(mut input: impl Read, mut visit: impl FnMut(&Packet<'_>)) -> Result<Summary, Error> {
    let mut only = std::iter::once(Ok(&mut input as &mut dyn Read));
    read_parts(&mut only, &Hints::default(), &mut visit)
}

/// Reads the files of one capture, one after the other. It is not generic, since each copy of the
/// reader takes seconds to compile.
pub(super) fn read_parts(
    inputs: &mut dyn Iterator<Item = io::Result<&mut dyn Read>>,
    hints: &Hints,
    visit: &mut dyn FnMut(&Packet<'_>),
) -> Result<Summary, Error> {
    let mut dissector = Dissector::new(!hints.no_duplicates);
    let mut connections = Connections::new(hints, visit);
    let (mut frames, mut warnings) = (0, Vec::new());
    for input in inputs {
        let (count, ending) = file::read_frames(input?, |frame| {
            dissector.frame(&frame, &mut |segment| connections.add(&segment));
        })?;
        frames += count;
        warnings.extend(ending);
    }

    let found = connections.finish();
    dissector.duplicates += found.copies;
    warnings.extend(dissector.warnings().chain(found.warnings));
    let mut skipped = dissector.unread;
    skipped.extend((found.resent > 0).then_some((Unread::Resent, found.resent)));
    if !found.connections.is_empty() {
        warnings.extend(many_skipped(&skipped, frames));
        return Ok(Summary {
            frames,
            connections: found.connections,
            skipped,
            warnings,
        });
    }
    warnings.extend((skipped.into_iter()).map(|(kind, count)| Warning::Skipped(count, kind)));
    let unknown = warnings.iter().find_map(|warning| match warning {
        Warning::UnknownLinkType(_, link_type) => Some(Error::UnknownLinkType(*link_type)),
        _ => None,
    });
    Err(unknown.unwrap_or(Error::NoPayloads { frames, warnings }))
}

/// Warns of each kind that makes up a good part of all frames.
fn many_skipped(skipped: &BTreeMap<Unread, u64>, frames: u64) -> impl Iterator<Item = Warning> {
    let is_many = move |kind, count| match kind {
        Unread::WifiAsEthernet | Unread::IpAsEthernet => true,
        Unread::Control => count >= FEW.max(frames / 2),
        _ => count >= FEW.max(frames / 10),
    };
    let many = skipped
        .iter()
        .filter(move |&(&kind, &count)| is_many(kind, count));
    many.map(|(&kind, &count)| Warning::Skipped(count, kind))
}
