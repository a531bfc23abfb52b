//! Sorts segments into connections, within a memory budget.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::delivery::Delivery;
use super::error::MAX_CONNECTIONS;
use super::frame::{Segment, TcpFields};
use super::hints::Hints;
use super::summary::{Connection, Key, key};
use super::tcp::{Counters, Stream};
use super::websocket::Decoder;
use super::{Packet, Protocol, Warning};

/// Memory for TCP segments that wait behind a gap.
const HELD_BUDGET: usize = 16 << 20;

#[derive(Default)]
struct Tcp {
    streams: [Stream; 2],
    closed: bool,
    /// For each sender, in a connection that speaks WebSocket.
    decoders: [Option<Box<Decoder>>; 2],
}

/// Where payloads go, and what all streams hold and have missed.
struct Output<'a> {
    delivery: Delivery<'a>,
    counters: Counters,
}

struct Entry {
    connection: Connection,
    /// Present while a TCP connection may still grow.
    tcp: Option<Box<Tcp>>,
}

impl Entry {
    #[inline]
    fn sender(&self, segment: &Segment<'_>) -> usize {
        usize::from(segment.ends[0] != self.connection.ends[0])
    }

    /// Whether the segment belongs to a new connection between the same ports.
    #[inline]
    fn is_over(&self, segment: &Segment<'_>) -> bool {
        let (Some(tcp), Some(fields)) = (&self.tcp, segment.tcp) else {
            return false;
        };
        (tcp.closed && fields.syn && fields.ack.is_none())
            || tcp.streams[self.sender(segment)].is_foreign(fields, segment.payload.length)
    }

    fn add_tcp(&mut self, segment: &Segment<'_>, fields: TcpFields, out: &mut Output) {
        let sender = self.sender(segment);
        if fields.syn {
            // It is the one that answers.
            self.connection.listener = Some(sender as u8 ^ u8::from(fields.ack.is_none()));
        }
        let tcp = self.tcp.get_or_insert_with(|| {
            let decoders = [(); 2].map(|()| self.connection.websocket.then(Box::default));
            Box::new(Tcp {
                decoders,
                ..Tcp::default()
            })
        });
        tcp.closed |= fields.fin || fields.rst;
        let acked = &mut tcp.streams[1 - sender].acked;
        *acked = fields.ack.or(*acked);
        let decoder = tcp.decoders[sender].as_deref_mut();
        let mut deliver = out.delivery.stream(&mut self.connection, sender, decoder);
        tcp.streams[sender].add(segment, fields, &mut out.counters, &mut deliver);
        drop(deliver);
        if let Some(decoder) = &mut tcp.decoders[sender]
            && (fields.fin || fields.rst)
            && tcp.streams[sender].held_segments() == 0
        {
            decoder.lose(&mut out.delivery.websockets);
        }
    }

    fn release_older(&mut self, cutoff: u64, out: &mut Output) {
        let Some(tcp) = &mut self.tcp else { return };
        for sender in 0..2 {
            let decoder = tcp.decoders[sender].as_deref_mut();
            let mut deliver = out.delivery.stream(&mut self.connection, sender, decoder);
            tcp.streams[sender].release_older(cutoff, &mut out.counters, &mut deliver);
        }
    }

    fn finish(&mut self, out: &mut Output) {
        let Some(mut tcp) = self.tcp.take() else {
            return;
        };
        for sender in 0..2 {
            let decoder = tcp.decoders[sender].as_deref_mut();
            let deliver = out.delivery.stream(&mut self.connection, sender, decoder);
            tcp.streams[sender].finish(&mut out.counters, deliver);
            if let Some(decoder) = &mut tcp.decoders[sender] {
                decoder.lose(&mut out.delivery.websockets);
            }
        }
    }
}

/// What a pass found.
pub(super) struct Found {
    /// Those with payloads, the busiest first.
    pub connections: Vec<Connection>,
    pub warnings: Vec<Warning>,
    /// Datagrams that the hints called copies.
    pub copies: u64,
    /// TCP segments without a new byte.
    pub resent: u64,
}

pub(super) struct Connections<'a> {
    hints: &'a Hints,
    copies: u64,
    /// In the order of their numbers.
    entries: Vec<Entry>,
    /// The latest entry between each two ends.
    index: HashMap<Key, u32>,
    opened: u64,
    out: Output<'a>,
    /// Connections with payloads that were forgotten, and their bytes.
    unlisted: (u64, u64),
}

impl<'a> Connections<'a> {
    pub fn new(hints: &'a Hints, visit: &'a mut dyn FnMut(&Packet<'_>)) -> Self {
        Self {
            hints,
            copies: 0,
            entries: Vec::new(),
            index: HashMap::default(),
            opened: 0,
            out: Output {
                delivery: Delivery::new(visit),
                counters: Counters::default(),
            },
            unlisted: (0, 0),
        }
    }

    pub fn add(&mut self, segment: &Segment<'_>) {
        if segment.tcp.is_none() && segment.payload.length == 0 {
            return;
        }
        let at = self.find_or_open(segment);
        let entry = &mut self.entries[at];
        let Some(fields) = segment.tcp else {
            let sender = entry.sender(segment);
            entry.connection.repeats[sender].add(segment.ip_id, segment.repeated_after);
            if let Some(delay) = segment.repeated_after
                && let Some(copies) = self.hints.copies.get(&segment.ends)
                && copies.include(segment.ip_id, delay)
            {
                return self.copies += 1;
            }
            let (payload, arrival) = (segment.payload, segment.arrival);
            return (self.out.delivery).payload(&mut entry.connection, sender, payload, arrival);
        };
        entry.add_tcp(segment, fields, &mut self.out);
        if self.out.counters.held > HELD_BUDGET {
            let cutoff = self.out.counters.ever_held - HELD_BUDGET as u64 / 2;
            for entry in &mut self.entries {
                entry.release_older(cutoff, &mut self.out);
            }
        }
    }

    fn find_or_open(&mut self, segment: &Segment<'_>) -> usize {
        let (protocol, ends) = (
            segment.tcp.map_or(Protocol::Udp, |_| Protocol::Tcp),
            segment.ends,
        );
        if let Some(&at) = self.index.get(&key(protocol, ends)) {
            let entry = &mut self.entries[at as usize];
            if !entry.is_over(segment) {
                return at as usize;
            }
            entry.finish(&mut self.out);
        }
        if self.entries.len() == MAX_CONNECTIONS {
            self.forget_smaller_half();
        }
        let mut connection =
            Connection::new(self.opened, protocol, ends, segment.arrival.generated);
        if let Some(&server) = self.hints.websockets.get(&connection.key()) {
            connection.websocket = true;
            connection.listener = Some(u8::from(server != ends[0]));
        }
        self.opened += 1;
        self.index
            .insert(key(protocol, ends), self.entries.len() as u32);
        self.entries.push(Entry {
            connection,
            tcp: None,
        });
        self.entries.len() - 1
    }

    /// A port scan or a flood of spoofed sources must not push out the players.
    fn forget_smaller_half(&mut self) {
        let weight = |Entry { connection, tcp }: &Entry| {
            let streams = tcp.iter().flat_map(|tcp| &tcp.streams);
            let held: u64 = streams.map(Stream::held_segments).sum();
            (connection.packets() + held, connection.number)
        };
        let mut weights: Vec<_> = self.entries.iter().map(weight).collect();
        let (_, &mut median, _) = weights.select_nth_unstable(MAX_CONNECTIONS / 2);
        self.entries.retain_mut(|entry| {
            let keep = weight(entry) >= median;
            if !keep {
                entry.finish(&mut self.out);
                self.unlisted.0 += u64::from(entry.connection.packets() > 0);
                self.unlisted.1 += entry.connection.bytes();
            }
            keep
        });
        self.index.clear();
        for (at, Entry { connection, tcp }) in self.entries.iter().enumerate() {
            if tcp.is_some() || connection.protocol == Protocol::Udp {
                self.index.insert(connection.key(), at as u32);
            }
        }
    }

    /// Delivers what is still held.
    pub fn finish(mut self) -> Found {
        drop(self.index);
        for entry in &mut self.entries {
            entry.finish(&mut self.out);
        }
        let Output { delivery, counters } = self.out;

        let all = self.entries.into_iter().map(|entry| entry.connection);
        let mut connections: Vec<_> = all.filter(|connection| connection.packets() > 0).collect();
        connections.sort_unstable_by_key(|c| (Reverse(c.bytes()), c.number));
        let confused = connections.iter().filter(|c| c.ends[0] == c.ends[1]);
        let warnings = [
            Warning::of(delivery.cut_packets, Warning::CutPackets),
            Warning::of(counters.gaps, |it| {
                Warning::Gaps(it, counters.missing_bytes)
            }),
            Warning::of(delivery.websockets.unread, Warning::WebSocket),
            Warning::of(self.unlisted.0, |it| Warning::Unlisted(it, self.unlisted.1)),
            Warning::of(confused.map(Connection::packets).sum(), Warning::SameEnds),
        ];
        delivery.relays.mark_later_legs(&mut connections);
        Found {
            connections,
            warnings: warnings.into_iter().flatten().collect(),
            copies: self.copies,
            resent: counters.resent,
        }
    }
}
