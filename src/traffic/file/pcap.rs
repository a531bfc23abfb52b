//! Classic pcap, and the modified pcap that routers such as the FRITZ!Box write.

use std::time::Duration;

use pcap_file::pcap::{PcapParseError, PcapParser, PcapTsResolution};

use super::record::{Format, Frame, Stop, frame_bytes};

const MAGIC: u32 = 0xa1b2_c3d4;
const MODIFIED_MAGIC: u32 = 0xa1b2_cd34;
const RECORD_HEADER: usize = 16;
/// What a modified file adds to each record's header: the interface, the protocol and the direction.
const ADDED: usize = 8;

#[derive(Default)]
pub(super) struct Pcap {
    modified: bool,
    parser: Option<PcapParser>,
}

impl Format for Pcap {
    fn record(&mut self, bytes: &mut [u8], visit: impl FnOnce(Frame<'_>)) -> Result<usize, Stop> {
        let Some(parser) = &self.parser else {
            for order in [u32::to_le_bytes, u32::to_be_bytes] {
                if bytes.starts_with(&order(MODIFIED_MAGIC)) {
                    bytes[..4].copy_from_slice(&order(MAGIC));
                    self.modified = true;
                }
            }
            let (rest, parser) = PcapParser::new(bytes)?;
            self.parser = Some(parser);
            return Ok(bytes.len() - rest.len());
        };
        // The raw record, because real files break the snap length that their header gives.
        let (rest, record) = parser.next_raw_packet(bytes)?;
        let added = if self.modified { ADDED } else { 0 };
        let length = bytes.len() - rest.len() + added;
        let body = bytes.get(RECORD_HEADER..length).ok_or(Stop::NeedMore)?;
        let (place, data) = body.split_at(added);
        let header = parser.header();
        let fraction = match header.ts_resolution {
            PcapTsResolution::MicroSecond => Duration::from_micros(record.ts_frac.into()),
            PcapTsResolution::NanoSecond => Duration::from_nanos(record.ts_frac.into()),
        };
        visit(Frame {
            time: Duration::from_secs(record.ts_sec.into()) + fraction,
            interface: match *place {
                [a, b, c, d, _, _, direction, _] => u32::from_le_bytes([a, b, c ^ direction, d]),
                _ => 0,
            },
            // The high half describes the frame check sequence.
            link_type: u32::from(header.datalink) as u16,
            bytes: frame_bytes(data, record.orig_len),
        });
        Ok(length)
    }
}

impl From<PcapParseError> for Stop {
    fn from(error: PcapParseError) -> Self {
        match error {
            PcapParseError::IncompleteBuffer(..) => Self::NeedMore,
            PcapParseError::Validation(error) => Self::Damaged(error.to_string()),
        }
    }
}
