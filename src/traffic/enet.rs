//! ENet 1.3's datagrams, as its `protocol.h` lays them out.

use super::{Error, Packet};

const FLAGS: u8 = 0xc0;
const COMMAND_MASK: u8 = 0x0f;

/// What comes before the commands. Nothing in a datagram says which of these it has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// The flag that says that a time follows. The other means compressed.
    sent_time: u8,
    /// The bytes that follow the header where both hosts have set a checksum.
    checksum: usize,
}

/// ENet's own, then those of ENet-CSharp, which swaps the flags and later widened the checksum.
const LAYOUTS: [Layout; 5] = [
    Layout::new(0x80, 0),
    Layout::new(0x80, 4),
    Layout::new(0x40, 0),
    Layout::new(0x40, 4),
    Layout::new(0x40, 8),
];

impl Layout {
    const fn new(sent_time: u8, checksum: usize) -> Self {
        Self {
            sent_time,
            checksum,
        }
    }

    fn is_compressed(self, datagram: &[u8]) -> bool {
        datagram
            .first()
            .is_some_and(|flags| flags & FLAGS & !self.sent_time != 0)
    }

    /// What ENet gives a compressor of an uncompressed datagram, if that is a row of whole commands.
    fn commands(self, datagram: &[u8]) -> Option<&[u8]> {
        let flags = datagram.first().filter(|_| !self.is_compressed(datagram))?;
        let header = if flags & self.sent_time == 0 { 2 } else { 4 };
        whole_commands(datagram.get(header + self.checksum..)?)
    }
}

/// A packet of just those commands.
pub(super) fn unwrap<'a>(packet: &Packet<'a>, layout: Layout) -> Option<Packet<'a>> {
    let payload = layout
        .commands(packet.payload)
        .filter(|_| packet.is_whole())?;
    Some(Packet {
        payload,
        length: payload.len(),
        headers: packet.headers + packet.length - payload.len(),
        ..*packet
    })
}

fn whole_commands(commands: &[u8]) -> Option<&[u8]> {
    let mut rest = after_command(commands)?;
    while !rest.is_empty() {
        rest = after_command(rest)?;
    }
    Some(commands)
}

pub(super) fn is_plain(datagram: &[u8]) -> bool {
    LAYOUTS
        .iter()
        .any(|layout| layout.commands(datagram).is_some())
}

fn after_command(bytes: &[u8]) -> Option<&[u8]> {
    let data = |at: usize| Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let size = match bytes.first()? & COMMAND_MASK {
        1 | 4 => 8,
        2 => 48,
        3 => 44,
        5 => 4,
        6 => 6 + data(4)?,
        7 | 9 => 8 + data(6)?,
        8 | 12 => 24 + data(6)?,
        10 => 12,
        11 => 16,
        _ => return None,
    };
    bytes.get(size..)
}

/// Counts the datagrams that fit each layout.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Survey {
    all: u64,
    /// Commands without a header, as the hook records them.
    bare: u64,
    /// Those that are plain, and those that are compressed.
    counts: [(u64, u64); LAYOUTS.len()],
}

impl Survey {
    pub fn add(&mut self, datagram: &[u8]) {
        self.all += 1;
        self.bare += u64::from(whole_commands(datagram).is_some());
        for ((plain, compressed), layout) in self.counts.iter_mut().zip(LAYOUTS) {
            *plain += u64::from(layout.commands(datagram).is_some());
            *compressed += u64::from(layout.is_compressed(datagram));
        }
    }

    /// The first of those that fit best, or `None` if there is nothing to take off.
    ///
    /// A few strays may share the port. But the datagrams that a compressor left alone are no sample.
    pub fn layout(&self) -> Result<Option<Layout>, Error> {
        let better = |best: usize, next: usize| match self.counts[next].0 > self.counts[best].0 {
            true => next,
            false => best,
        };
        let best = (0..LAYOUTS.len()).fold(0, better);
        match self.counts[best] {
            // A first command can pass for a header and a checksum, but a header seldom for a command.
            (plain, _) if self.bare >= plain && self.bare * 10 > self.all * 9 => Ok(None),
            (plain, _) if plain * 10 > self.all * 9 => Ok(Some(LAYOUTS[best])),
            (plain, compressed) => Err(Error::NotEnet {
                all: self.all,
                plain,
                compressed,
            }),
        }
    }
}
