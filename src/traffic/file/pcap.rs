//! Classic pcap.

use std::time::Duration;

use pcap_file::pcap::{PcapParseError, PcapParser, PcapTsResolution};

use super::{Format, Frame, Stop, frame_bytes};

#[derive(Default)]
pub(super) struct Pcap {
    parser: Option<PcapParser>,
}

impl Format for Pcap {
    fn record(
        &mut self,
        bytes: &mut [u8],
        mut visit: impl FnMut(Frame<'_>),
    ) -> Result<usize, Stop> {
        let Some(parser) = &self.parser else {
            let (rest, parser) = PcapParser::new(bytes)?;
            self.parser = Some(parser);
            return Ok(bytes.len() - rest.len());
        };
        // The raw record, because real files break the snap length that their header gives.
        let (rest, record) = parser.next_raw_packet(bytes)?;
        let header = parser.header();
        let fraction = match header.ts_resolution {
            PcapTsResolution::MicroSecond => Duration::from_micros(record.ts_frac.into()),
            PcapTsResolution::NanoSecond => Duration::from_nanos(record.ts_frac.into()),
        };
        visit(Frame {
            time: Duration::from_secs(record.ts_sec.into()) + fraction,
            interface: 0,
            // The high half describes the frame check sequence.
            link_type: u32::from(header.datalink) as u16,
            bytes: frame_bytes(&record.data, record.orig_len),
        });
        Ok(bytes.len() - rest.len())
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
