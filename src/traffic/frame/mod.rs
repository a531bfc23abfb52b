//! From frames to UDP datagrams and TCP segments.

mod carried;
mod ether_type;
mod fragments;
mod host;
mod ip;
mod link;
mod repeats;
mod transport;
mod tunnel;
mod wifi;

use std::collections::BTreeMap;

use self::carried::{Carried, Skip};
use self::fragments::Fragments;
use self::ip::Datagram;
use self::repeats::Repeats;
pub(super) use self::transport::{Segment, TcpFields};
use super::file::Frame;
use super::packet::{Arrival, Span};
use super::{Unread, Warning, generate, recorder};

/// A mirror of a cloud's overlay of a container network is three deep.
const MAX_TUNNELS: usize = 4;

/// Takes frames apart, and counts those that it cannot use.
#[derive(Default)]
pub(super) struct Dissector {
    fragments: Fragments,
    /// `None` if the capture is known to have none.
    repeats: Option<Repeats>,
    pub unread: BTreeMap<Unread, u64>,
    pub duplicates: u64,
    malformed: u64,
    encrypted: u64,
    unknown: u64,
    unknown_link_type: u16,
}

impl Dissector {
    pub fn new(may_repeat: bool) -> Self {
        Self {
            repeats: may_repeat.then(Repeats::default),
            ..Self::default()
        }
    }

    /// Visits the segments that this frame holds or completes.
    pub fn frame(&mut self, frame: &Frame<'_>, visit: &mut impl FnMut(Segment<'_>)) {
        self.link(frame, (frame.link_type, frame.bytes), (0, 0), visit);
    }

    /// `tunnels` is how many it came through, and a hash of their ends.
    fn link(
        &mut self,
        frame: &Frame<'_>,
        (link_type, bytes): (u16, Span<'_>),
        (depth, path): (usize, u64),
        visit: &mut impl FnMut(Segment<'_>),
    ) {
        let unwrapped = link::unwrap(link_type, bytes, path, &mut |carried| {
            if let Err(skip) = self.carried(frame, &carried, depth, visit) {
                self.count(skip);
            }
        });
        if let Err(skip) = unwrapped {
            self.count(skip);
        }
    }

    #[inline(always)]
    fn carried(
        &mut self,
        frame: &Frame<'_>,
        carried: &Carried<'_>,
        depth: usize,
        visit: &mut impl FnMut(Segment<'_>),
    ) -> Result<(), Skip> {
        let mut whole = Vec::new();
        let mut datagram = Datagram::parse(carried)?;
        let fragmented = datagram.fragment.is_some();
        if fragmented {
            // A fragment's id is its datagram's own, so the same one again is a copy.
            if let Some(repeats) = &mut self.repeats
                && repeats.check(frame, carried, &datagram)?.is_some()
            {
                return Err(Skip::Duplicate);
            }
            datagram = self.fragments.add(&datagram, frame.time, &mut whole)?;
        }
        // A recording holds just what the game sent, whatever that looks like.
        let recorded = [datagram.source, datagram.destination].contains(&recorder::SERVER);
        if let Some(inner) = tunnel::open(&datagram)?.filter(|_| !recorded) {
            if depth == MAX_TUNNELS {
                return Err(Skip::Malformed);
            }
            let outside = carried.through((carried.hop.0, datagram.source, datagram.destination));
            self.link(frame, inner, (depth + 1, outside.hop.1), visit);
            return Ok(());
        }
        let repeated_after = match &mut self.repeats {
            Some(repeats) if !fragmented && !recorded => {
                repeats.check(frame, carried, &datagram)?
            }
            _ => None,
        };
        let arrival = Arrival {
            time: frame.time,
            headers: datagram.headers,
            link_header: carried.header,
            flow_label: datagram.flow_label,
            generated: carried.macs.is_some_and(generate::is_marked),
            fragmented,
            after_gap: false,
        };
        visit(Segment::parse(&datagram, arrival, repeated_after)?);
        Ok(())
    }

    fn count(&mut self, skip: Skip) {
        match skip {
            Skip::Fragment => {}
            Skip::Unread(kind) => *self.unread.entry(kind).or_default() += 1,
            Skip::Malformed => self.malformed += 1,
            Skip::Encrypted => self.encrypted += 1,
            Skip::Duplicate => self.duplicates += 1,
            Skip::UnknownLinkType(link_type) => {
                self.unknown += 1;
                self.unknown_link_type = link_type;
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let unknown = |count| Warning::UnknownLinkType(count, self.unknown_link_type);
        let all = [
            Warning::of(self.unknown, unknown),
            Warning::of(self.malformed, Warning::Malformed),
            Warning::of(self.encrypted, Warning::Encrypted),
            Warning::of(self.duplicates, Warning::Duplicates),
            Warning::of(self.fragments.incomplete(), Warning::MissingFragments),
        ];
        all.into_iter().flatten()
    }
}
