//! What pcap and pcapng have in common.

use std::time::Duration;

use crate::traffic::packet::Span;

/// One captured frame.
pub(in crate::traffic) struct Frame<'a> {
    pub time: Duration,
    pub interface: u32,
    pub link_type: u16,
    pub bytes: Span<'a>,
}

/// Why a format took nothing from the bytes that it was shown.
pub(super) enum Stop {
    NeedMore,
    Damaged(String),
}

pub(super) trait Format {
    /// Reads the record at the start of `bytes`, visits its frame if it has one, and returns the
    /// record's length.
    fn record(&mut self, bytes: &mut [u8], visit: impl FnOnce(Frame<'_>)) -> Result<usize, Stop>;
}

/// A frame's bytes. Some writers give an original length that is less than what they stored.
pub(super) fn frame_bytes(data: &[u8], original_length: u32) -> Span<'_> {
    Span::new(data, data.len().max(original_length as usize))
}
