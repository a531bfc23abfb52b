//! The recorder's own thread, which empties the queue into the file.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriteError, PcapWriter};

use super::{QUEUED_OVERHEAD, Queued, Shared, frame};
use crate::codec::MAX_PACKET;

/// The writer polls, so that recording a message needs no system call to wake it.
const POLL: Duration = Duration::from_millis(10);

pub(super) fn write_all(
    output: impl Write,
    queue: &Receiver<Queued>,
    shared: &Shared,
    started: Instant,
) -> io::Result<()> {
    // Times follow the monotonic clock, so that a step of the system's clock does not show.
    let epoch = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .saturating_sub(started.elapsed());
    let snaplen = frame::length(MAX_PACKET) as u32;
    let header = PcapHeader {
        snaplen,
        datalink: DataLink::RAW,
        ..PcapHeader::default()
    };
    let output = BufWriter::with_capacity(1 << 16, output);
    let mut file = PcapWriter::with_header(output, header).map_err(into_io)?;
    let mut frame = Vec::new();
    loop {
        match queue.try_recv() {
            Ok(message) => {
                frame::build(&message, &mut frame);
                let time = epoch.saturating_add(message.time);
                let packet = PcapPacket::new(time, frame.len() as u32, &frame[..]);
                file.write_packet(&packet.map_err(io::Error::other)?)
                    .map_err(into_io)?;
                shared
                    .queued_bytes
                    .fetch_sub(message.payload.len() + QUEUED_OVERHEAD, Relaxed);
            }
            Err(TryRecvError::Empty) => {
                file.flush().map_err(into_io)?;
                thread::park_timeout(POLL);
            }
            Err(TryRecvError::Disconnected) => return file.flush().map_err(into_io),
        }
    }
}

pub(in crate::traffic) fn into_io(error: PcapWriteError) -> io::Error {
    match error {
        PcapWriteError::Io(error) | PcapWriteError::FieldWriteFailed(_, error) => error,
        PcapWriteError::Validation(error) => io::Error::other(error),
    }
}
