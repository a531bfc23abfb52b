//! Puts fragmented IP datagrams together, within a memory budget.

use std::net::IpAddr;
use std::time::Duration;

use etherparse::IpNumber;
use etherparse::defrag::IpDefragBuf;
use foldhash::HashMap;

use super::carried::Skip;
use super::ip::Datagram;
use crate::traffic::packet::{Mac, Span};

/// As long as Linux waits. After that the id may belong to another datagram.
const REASSEMBLY_TIMEOUT: Duration = Duration::from_secs(30);
const BUDGET: usize = 4 << 20;

type Key = ([IpAddr; 2], Option<[Mac; 2]>, IpNumber, u32);

#[derive(Default)]
pub(super) struct Fragments {
    partial: HashMap<Key, Partial>,
    /// The memory that `partial` takes.
    held: usize,
    /// Counts the datagrams begun, which orders them by age whatever the file's times say.
    begun: u64,
    completed: u64,
}

struct Partial {
    buffer: IpDefragBuf,
    serial: u64,
    time: Duration,
    /// The first byte that a snap length cut off.
    cut_at: usize,
}

impl Partial {
    fn memory(&self) -> usize {
        256 + self.buffer.data().capacity() + 4 * self.buffer.sections().capacity()
    }

    /// Whether these bytes contradict those held, and so belong to a later datagram.
    fn contradicts(&self, offset: usize, bytes: &[u8]) -> bool {
        self.buffer.sections().iter().any(|section| {
            let start = offset.max(section.start.into());
            let end = (offset + bytes.len())
                .min(section.end.into())
                .min(self.cut_at);
            start < end
                && self.buffer.data().get(start..end) != Some(&bytes[start - offset..end - offset])
        })
    }
}

impl Fragments {
    /// Takes a fragment, and returns the datagram if that completes it. Its bytes go to `whole`.
    pub fn add<'a>(
        &mut self,
        piece: &Datagram<'_>,
        time: Duration,
        whole: &'a mut Vec<u8>,
    ) -> Result<Datagram<'a>, Skip> {
        let (offset, more) = piece.fragment.ok_or(Skip::Malformed)?;
        let start = usize::from(offset.byte_offset());
        let Span { captured, length } = piece.payload;
        if start + length > u16::MAX.into() {
            return Err(Skip::Malformed);
        }
        let ends = [piece.source, piece.destination];
        let key = (ends, piece.macs, piece.next, piece.id);
        let mut partial = (self.partial.remove(&key))
            .inspect(|old| self.held -= old.memory())
            .filter(|old| {
                old.time.abs_diff(time) <= REASSEMBLY_TIMEOUT && !old.contradicts(start, captured)
            })
            .unwrap_or_else(|| self.begin(piece.next, time));

        let added = if piece.payload.is_whole() {
            partial.buffer.add(offset, more, captured)
        } else {
            partial.cut_at = partial.cut_at.min(start + captured.len());
            let mut filled = captured.to_vec();
            filled.resize(length, 0);
            partial.buffer.add(offset, more, &filled)
        };
        added.or(Err(Skip::Fragment))?;
        if !partial.buffer.is_complete() {
            self.held += partial.memory();
            self.partial.insert(key, partial);
            self.keep_to_budget();
            return Err(Skip::Fragment);
        }

        self.completed += 1;
        *whole = partial.buffer.take_bufs().0;
        let length = whole.len();
        let payload = Span::new(&whole[..length.min(partial.cut_at)], length);
        Datagram {
            fragment: None,
            payload,
            ..*piece
        }
        .past_extensions()
    }

    fn begin(&mut self, next: IpNumber, time: Duration) -> Partial {
        self.begun += 1;
        let buffer = IpDefragBuf::new(next, Vec::new(), Vec::new());
        Partial {
            buffer,
            serial: self.begun,
            time,
            cut_at: usize::MAX,
        }
    }

    /// Drops the older half when over the budget.
    fn keep_to_budget(&mut self) {
        while self.held > BUDGET {
            let mut serials: Vec<u64> = self.partial.values().map(|p| p.serial).collect();
            let (_, &mut median, _) = serials.select_nth_unstable(self.partial.len() / 2);
            self.partial.retain(|_, partial| partial.serial > median);
            self.held = self.partial.values().map(Partial::memory).sum();
        }
    }

    pub fn incomplete(&self) -> u64 {
        self.begun - self.completed
    }
}
