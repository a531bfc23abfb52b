//! pcapng. pcap-file refuses a whole block over one option that it dislikes, and time resolutions
//! finer than a nanosecond, so blocks are mended on their way to it.

use std::time::Duration;

use pcap_file::Endianness;
use pcap_file::pcapng::blocks::{
    ENHANCED_PACKET_BLOCK, INTERFACE_DESCRIPTION_BLOCK, PACKET_BLOCK, SECTION_HEADER_BLOCK,
    SIMPLE_PACKET_BLOCK,
};
use pcap_file::pcapng::{Block, PcapNgParseError, PcapNgParser, PcapNgState, RawBlock};

use super::record::{Format, Frame, Stop, frame_bytes};

const MAX_INTERFACES: usize = 1 << 16;
/// Where the options start, from the start of the block.
const SECTION_OPTIONS: usize = 24;
const INTERFACE_OPTIONS: usize = 16;
const INTERFACE_RESERVED: std::ops::Range<usize> = 10..12;
/// Offsets in the body of an enhanced or obsolete packet block.
const CAPTURED_LENGTH: usize = 12;
const ORIGINAL_LENGTH: usize = 16;
const PACKET_DATA: usize = 20;

#[derive(Default)]
pub(super) struct PcapNg {
    parser: Option<PcapNgParser>,
    /// One for each interface of the current section.
    clocks: Vec<Clock>,
    /// Simple packet blocks have no time, and take that of the packet before.
    time: Duration,
}

impl Format for PcapNg {
    fn record(&mut self, bytes: &mut [u8], visit: impl FnOnce(Frame<'_>)) -> Result<usize, Stop> {
        self.mend_description(bytes)?;
        let Some(parser) = &mut self.parser else {
            let (rest, parser) = PcapNgParser::new(bytes)?;
            self.parser = Some(parser);
            return Ok(bytes.len() - rest.len());
        };
        let (rest, raw) = parser.next_raw_block(bytes)?;
        let length = bytes.len() - rest.len();
        let (interface, ticks, original_length, data) = match packet_block(raw, parser.state())? {
            Some(Block::EnhancedPacket(b)) => {
                (b.interface_id, Some(b.timestamp), b.original_len, b.data)
            }
            Some(Block::Packet(b)) => (
                b.interface_id.into(),
                Some(b.timestamp),
                b.original_len,
                b.data,
            ),
            Some(Block::SimplePacket(b)) => (0, None, b.original_len, b.data),
            _ => return Ok(length),
        };
        // pcap-file has checked that the interface exists. With its options hidden, it takes a
        // tick for a microsecond.
        if let Some(ticks) = ticks {
            self.time = self.clocks[interface as usize].time(ticks.as_micros());
        }
        visit(Frame {
            time: self.time,
            interface,
            link_type: u32::from(parser.interfaces()[interface as usize].linktype) as u16,
            bytes: frame_bytes(&data, original_length),
        });
        Ok(length)
    }
}

impl PcapNg {
    /// Hides the options of a section or interface block, after taking an interface's clock.
    fn mend_description(&mut self, bytes: &mut [u8]) -> Result<(), Stop> {
        let head = bytes.get(..12).ok_or(Stop::NeedMore)?;
        let order = self
            .parser
            .as_ref()
            .map_or(Endianness::Big, |p| p.state().endianness());
        match number(&head[..4], order) as u32 {
            SECTION_HEADER_BLOCK => {
                let order = match head[8..] {
                    [0x1a, 0x2b, 0x3c, 0x4d] => Endianness::Big,
                    [0x4d, 0x3c, 0x2b, 0x1a] => Endianness::Little,
                    _ => return Err(Stop::Damaged("a section has no byte-order mark".into())),
                };
                hide(options(bytes, SECTION_OPTIONS, order)?);
                self.clocks.clear();
            }
            INTERFACE_DESCRIPTION_BLOCK if self.clocks.len() == MAX_INTERFACES => {
                return Err(Stop::Damaged(format!("over {MAX_INTERFACES} interfaces")));
            }
            INTERFACE_DESCRIPTION_BLOCK => {
                let options = options(bytes, INTERFACE_OPTIONS, order)?;
                self.clocks.push(Clock::from_options(options, order));
                hide(options);
                bytes[INTERFACE_RESERVED].fill(0);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The options of the block at the start of `bytes`, once all of it is there.
fn options(bytes: &mut [u8], start: usize, order: Endianness) -> Result<&mut [u8], Stop> {
    let length = number(&bytes[4..8], order) as usize;
    let block = bytes.get_mut(..length).ok_or(Stop::NeedMore)?;
    Ok(block
        .get_mut(start..length.saturating_sub(4))
        .unwrap_or_default())
}

/// Puts the end-of-options marker first.
fn hide(options: &mut [u8]) {
    options.iter_mut().take(4).for_each(|byte| *byte = 0);
}

/// Parses a block if it holds a packet: as it is or, failing that, mended.
fn packet_block<'a>(mut raw: RawBlock<'a>, state: &PcapNgState) -> Result<Option<Block<'a>>, Stop> {
    if ![ENHANCED_PACKET_BLOCK, PACKET_BLOCK, SIMPLE_PACKET_BLOCK].contains(&raw.type_) {
        return Ok(None);
    }
    if let Ok(block) = raw.clone().try_into_block(state) {
        return Ok(Some(block));
    }
    if raw.type_ != SIMPLE_PACKET_BLOCK && raw.body.len() >= PACKET_DATA {
        let body = raw.body.to_mut();
        let field = |at: usize| number(&body[at..at + 4], state.endianness());
        let captured = field(CAPTURED_LENGTH);
        if field(ORIGINAL_LENGTH) < captured {
            body.copy_within(CAPTURED_LENGTH..ORIGINAL_LENGTH, ORIGINAL_LENGTH);
        }
        let without_options = PACKET_DATA as u64 + captured.next_multiple_of(4);
        body.truncate(without_options.try_into().unwrap_or(usize::MAX));
    }
    Ok(Some(
        raw.try_into_block(state).map_err(PcapNgParseError::from)?,
    ))
}

fn number(bytes: &[u8], order: Endianness) -> u64 {
    let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    match order {
        Endianness::Big => bytes.iter().fold(0, append),
        Endianness::Little => bytes.iter().rfold(0, append),
    }
}

/// How an interface counts time.
struct Clock {
    ticks_per_second: u128,
    offset_seconds: i64,
}

impl Clock {
    const RESOLUTION: u64 = 9;
    const OFFSET: u64 = 14;

    fn from_options(mut options: &[u8], order: Endianness) -> Self {
        let mut clock = Self {
            ticks_per_second: 1_000_000,
            offset_seconds: 0,
        };
        while let Some((head, rest)) = options.split_at_checked(4) {
            let length = number(&head[2..], order) as usize;
            match (number(&head[..2], order), rest.get(..length)) {
                (0, _) | (_, None) => break,
                (Self::RESOLUTION, Some(&[resolution, ..])) => {
                    let base: u128 = if resolution & 0x80 == 0 { 10 } else { 2 };
                    clock.ticks_per_second = base.saturating_pow((resolution & 0x7f).into());
                }
                (Self::OFFSET, Some(value)) if length == 8 => {
                    clock.offset_seconds = number(value, order) as i64;
                }
                _ => {}
            }
            options = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
        clock
    }

    fn time(&self, ticks: u128) -> Duration {
        let seconds = (ticks / self.ticks_per_second) as u64;
        let nanos = ticks % self.ticks_per_second * 1_000_000_000 / self.ticks_per_second;
        Duration::new(
            seconds.saturating_add_signed(self.offset_seconds),
            nanos as u32,
        )
    }
}

impl From<PcapNgParseError> for Stop {
    fn from(error: PcapNgParseError) -> Self {
        if let PcapNgParseError::IncompleteBuffer(..) = error {
            return Self::NeedMore;
        }
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Damaged(cause.to_string())
    }
}
