//! What a host knows of its connections.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use pgtp::transport::{Error, Stats};

use super::send::PgtpDelivery;
use super::{PGTP_ALL_PEERS, PgtpHost, PgtpPeer};
use crate::argument::{self, PgtpBool, inline_text, null};
use crate::status::{PgtpStatus, Result, c_text, guard};
use crate::{growable, handle};

/// What was agreed with a peer, and how the path is.
#[repr(C)]
pub struct PgtpPeerInfo {
    /// The smoothed round-trip time.
    rtt_us: u64,
    /// The recent share of sent datagrams that were lost.
    loss: f64,
    /// The longest message that the peer takes.
    max_message: usize,
    /// The longest message that is never cut into fragments.
    max_whole: usize,
    /// How many ordered channels the peer takes.
    channels: u8,
    reserved: [u8; 3],
    /// In some direction this end was set to use a codec that the peer does not have.
    fell_back: PgtpBool,
    /// The peer's address and port.
    address: [c_char; 64],
    /// The server's public key, or empty on a plain connection.
    server_key: [c_char; 80],
    /// The codec from server to client, with "@" and its model's hash, or empty.
    down: [c_char; 64],
    /// The same from client to server.
    up: [c_char; 64],
}

impl Default for PgtpPeerInfo {
    fn default() -> Self {
        // SAFETY: every field is made of numbers, for which zeros are valid.
        unsafe { std::mem::zeroed() }
    }
}

/// Lists every peer that an event, a dial or a connect has named, until its CLOSED event, oldest
/// first. `count` is how many there are, and the first `capacity` of them are written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_peers(
    host: *const PgtpHost,
    peers: *mut PgtpPeer,
    capacity: usize,
    count: *mut usize,
) -> PgtpStatus {
    guard(|| {
        let count = argument::result(count, "count")?;
        let places = argument::results(peers, capacity, "peers")?;
        let mut all = Vec::from_iter(handle::shared(host, "host")?.peers.keys().copied());
        all.sort_unstable();
        *count = all.len();
        places
            .iter_mut()
            .zip(all)
            .for_each(|(place, peer)| _ = place.write(peer));
        Ok(())
    })
}

/// It works from the end of a peer's handshake until the connection closes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_peer_info_sized(
    host: *const PgtpHost,
    peer: PgtpPeer,
    info: *mut PgtpPeerInfo,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let info = &mut *growable::result(info, size, "info")?;
        let host = handle::shared(host, "host")?;
        let (endpoint, peer) = (host.endpoint(), host.find(peer)?);
        let known = endpoint.info(peer).zip(endpoint.peer_stats(peer));
        let (agreed, stats) = known.ok_or(Error::NotConnected)?;
        let key = agreed.server_key.map(|key| key.to_string());
        *info = PgtpPeerInfo {
            rtt_us: stats.rtt.as_micros() as u64,
            loss: stats.loss,
            max_message: agreed.max_message,
            max_whole: agreed.max_whole,
            channels: agreed.channels,
            reserved: [0; 3],
            fell_back: agreed.fell_back.into(),
            address: inline_text(agreed.address),
            server_key: inline_text(key.unwrap_or_default()),
            down: inline_text(agreed.down.unwrap_or_default()),
            up: inline_text(agreed.up.unwrap_or_default()),
        };
        Ok(())
    })
}

/// Whether both ends asked for history on this delivery and channel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_history(
    host: *const PgtpHost,
    peer: PgtpPeer,
    delivery: MaybeUninit<PgtpDelivery>,
    channel: u8,
    agreed: *mut PgtpBool,
) -> PgtpStatus {
    guard(|| {
        let (agreed, host) = (
            argument::result(agreed, "agreed")?,
            handle::shared(host, "host")?,
        );
        let info = host
            .endpoint()
            .info(host.find(peer)?)
            .ok_or(Error::NotConnected)?;
        *agreed = info
            .history
            .covers(argument::choice(delivery, "delivery")?.on(channel)?)
            .into();
        Ok(())
    })
}

#[derive(Default)]
struct Counters(Vec<(String, u64)>);

impl Counters {
    fn add(&mut self, group: &str, counters: impl Iterator<Item = (&'static str, u64)>) {
        let named = counters.map(|(name, value)| (format!("{group}.{name}"), value));
        self.0.extend(named);
    }

    fn add_stats(&mut self, stats: &Stats) {
        self.add("sent", stats.sent.iter());
        self.add("received", stats.received.iter());
        self.add("recovery", stats.recovery.iter());
        self.add("drops", stats.drops.iter());
        self.add("queues", stats.queues.iter());
        for (codec, bytes) in &stats.codecs {
            self.add(&format!("codecs.{codec}"), bytes.iter());
        }
    }

    fn of(host: &PgtpHost, peer: PgtpPeer) -> Result<Self> {
        let mut counters = Self::default();
        if peer != PGTP_ALL_PEERS {
            let stats = host.endpoint().peer_stats(host.find(peer)?);
            counters.add_stats(&stats.ok_or(Error::NotConnected)?);
            return Ok(counters);
        }
        let stats = host.endpoint().stats();
        counters.add_stats(&stats.total);
        counters.add("handshakes", stats.handshakes.iter());
        counters.add("closes", stats.closes.iter());
        let levels = [
            ("connections", stats.connections),
            ("pending", stats.pending),
        ];
        counters
            .0
            .extend(levels.map(|(name, level)| (name.into(), level as u64)));
        Ok(counters)
    }
}

pub type PgtpCounterVisitor =
    Option<unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: u64)>;

/// Visits every counter of a peer, or of PGTP_ALL_PEERS since the host was made, under names such as
/// "sent.wire_bytes". docs/operations.md explains them. Call it every few seconds, not every frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_counters(
    host: *const PgtpHost,
    peer: PgtpPeer,
    visit: PgtpCounterVisitor,
    context: *mut c_void,
) -> PgtpStatus {
    guard(|| {
        let visit = visit.ok_or_else(|| null("visit"))?;
        for (name, value) in Counters::of(handle::shared(host, "host")?, peer)?.0 {
            // SAFETY: it is the caller's function, with the caller's context.
            unsafe { visit(context, c_text(&name).as_ptr(), value) };
        }
        Ok(())
    })
}
