//! ENet's compressor hook. `include/pgtp_enet.h` binds it to ENet's own types, which differ between
//! platforms, so the library does not link to ENet.

mod convert;
mod hook;
mod protocol;

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use pgtp::codec::Direction;
use pgtp::traffic::Recorder;

use crate::argument::{self, Choice};
use crate::model::PgtpModel;
use crate::recorder::PgtpRecorder;
use crate::status::{PgtpStatus, Result, guard};
use crate::{growable, handle};
use hook::Hook;

/// The state behind an ENetCompressor: see pgtp_enet.h.
pub struct PgtpEnet {
    sends: Direction,
    /// None if it only records.
    hook: Option<Hook>,
    recording: Option<(Arc<Recorder>, u64)>,
    stats: PgtpEnetStats,
}

/// Which half of a model a host sends with.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum PgtpEnetRole {
    Server,
    Client,
    /// For hosts that are all alike. They send, receive and record as down.
    Peer,
}

impl Choice for PgtpEnetRole {
    const ALL: &[Self] = &[Self::Server, Self::Client, Self::Peer];
}

/// What a hook has seen. Bytes are without ENet's header.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PgtpEnetStats {
    /// Bytes that ENet had to send.
    raw_bytes: u64,
    /// Bytes that it sent in their place.
    wire_bytes: u64,
    /// Handshakes that failed because the client has another model, the wrong role, or no hook.
    mismatched: u64,
    /// Other datagrams that were refused.
    undecodable: u64,
}

impl PgtpEnet {
    unsafe fn new(role: MaybeUninit<PgtpEnetRole>, model: Option<&PgtpModel>) -> Result<Self> {
        let (sends, receives) = match argument::choice(role, "role")? {
            PgtpEnetRole::Server => (Direction::Down, Direction::Up),
            PgtpEnetRole::Client => (Direction::Up, Direction::Down),
            PgtpEnetRole::Peer => (Direction::Down, Direction::Down),
        };
        let hook = model.map(|model| Hook::new(&model.model, sends, receives));
        Ok(Self {
            sends,
            hook: hook.transpose()?,
            recording: None,
            stats: PgtpEnetStats::default(),
        })
    }

    fn compress(&mut self, commands: &[u8], out: &mut [u8]) -> Option<usize> {
        if let Some((recorder, connection)) = &self.recording {
            recorder.record(*connection, self.sends, commands);
        }
        let unhooked = |hook: &Hook| hook.answers_unhooked_client(commands);
        self.stats.mismatched += u64::from(self.hook.as_ref().is_some_and(unhooked));
        let hook = self.hook.as_mut();
        let length = hook.and_then(|hook| hook.compress(commands, out));
        self.stats.raw_bytes += commands.len() as u64;
        self.stats.wire_bytes += length.unwrap_or(commands.len()) as u64;
        length
    }

    fn decompress(&mut self, input: &[u8], out: &mut [u8]) -> Option<usize> {
        let refusal = match self.hook.as_mut().map(|hook| hook.decompress(input, out)) {
            Some(Ok(length)) => return Some(length),
            Some(Err(hook::Refusal::Mismatch)) => &mut self.stats.mismatched,
            _ => &mut self.stats.undecodable,
        };
        *refusal += 1;
        None
    }
}

/// A hook that compresses with `model` in datagram mode. Hosts with different models cannot connect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_new(
    model: *const PgtpModel,
    role: MaybeUninit<PgtpEnetRole>,
    hook: *mut *mut PgtpEnet,
) -> PgtpStatus {
    handle::create(hook, "hook", || {
        PgtpEnet::new(role, Some(handle::shared(model, "model")?))
    })
}

/// A hook that compresses nothing, to record for a first model. The other host needs no hook.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_new_plain(
    role: MaybeUninit<PgtpEnetRole>,
    hook: *mut *mut PgtpEnet,
) -> PgtpStatus {
    handle::create(hook, "hook", || PgtpEnet::new(role, None))
}

/// Records exactly what ENet gives the hook to compress; a NULL `recorder` stops that. ENet does
/// not say which peer a datagram is for, so all of them go under this one `connection`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_record(
    hook: *mut PgtpEnet,
    recorder: *const PgtpRecorder,
    connection: u64,
) -> PgtpStatus {
    guard(|| {
        let recording = PgtpRecorder::share(recorder)?.map(|recorder| (recorder, connection));
        handle::exclusive(hook, "hook")?.recording = recording;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_stats_sized(
    hook: *const PgtpEnet,
    stats: *mut PgtpEnetStats,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let stats = &mut *growable::result(stats, size, "stats")?;
        *stats = handle::shared(hook, "hook")?.stats;
        Ok(())
    })
}

/// ENet's `compress`, with its buffers joined. Returns the length, or 0 to send the datagram as is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_compress(
    hook: *mut PgtpEnet,
    input: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
) -> usize {
    convert_with(PgtpEnet::compress, hook, input, length, buffer, capacity)
}

/// ENet's `decompress`. Returns the length, or 0 to drop the datagram.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_decompress(
    hook: *mut PgtpEnet,
    input: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
) -> usize {
    convert_with(PgtpEnet::decompress, hook, input, length, buffer, capacity)
}

unsafe fn convert_with(
    convert: impl FnOnce(&mut PgtpEnet, &[u8], &mut [u8]) -> Option<usize>,
    hook: *mut PgtpEnet,
    input: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
) -> usize {
    let mut written = None;
    guard(|| {
        let input = argument::bytes(input, length, "input")?;
        let buffer = argument::buffer(buffer, capacity, input)?;
        written = convert(&mut *handle::exclusive(hook, "hook")?, input, buffer);
        Ok(())
    });
    written.unwrap_or(0)
}

/// Only for a hook that no ENet host was given: a host frees its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_enet_free(hook: *mut PgtpEnet) {
    handle::free(hook);
}
