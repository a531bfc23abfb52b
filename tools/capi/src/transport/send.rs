//! Sending messages.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use pgtp::transport::{Delivery, Endpoint, Error, SendOptions};

use super::{PGTP_ALL_PEERS, PgtpHost, PgtpPeer, ask};
use crate::argument::{self, Choice, PgtpBool, invalid};
use crate::status::{PgtpStatus, Result, guard};
use crate::{growable, handle};

/// What is promised of a message.
#[repr(i32)]
#[derive(Clone, Copy, Default)]
pub enum PgtpDelivery {
    /// It may be lost, or arrive out of order. If the path cannot take it, it gives way to newer ones.
    #[default]
    Unreliable,
    /// The same, and dropped if a later one of its channel has arrived first.
    UnreliableOrdered,
    /// Arrives exactly once, after all earlier ones of its channel.
    ReliableOrdered,
    /// Arrives exactly once, in any order. With a lifetime, at most once.
    ReliableUnordered,
}

impl Choice for PgtpDelivery {
    const ALL: &[Self] = &[
        Self::Unreliable,
        Self::UnreliableOrdered,
        Self::ReliableOrdered,
        Self::ReliableUnordered,
    ];
}

impl PgtpDelivery {
    #[inline]
    pub(crate) fn on(self, channel: u8) -> Result<Delivery> {
        Ok(match (self, channel) {
            (Self::Unreliable, 0) => Delivery::Unreliable,
            (Self::ReliableUnordered, 0) => Delivery::ReliableUnordered,
            (Self::UnreliableOrdered, channel) => Delivery::UnreliableOrdered(channel),
            (Self::ReliableOrdered, channel) => Delivery::ReliableOrdered(channel),
            _ => return Err(invalid("only ordered messages have a channel")),
        })
    }

    #[inline]
    pub(super) fn with_channel(delivery: Delivery) -> (Self, u8) {
        match delivery {
            Delivery::Unreliable => (Self::Unreliable, 0),
            Delivery::UnreliableOrdered(channel) => (Self::UnreliableOrdered, channel),
            Delivery::ReliableOrdered(channel) => (Self::ReliableOrdered, channel),
            Delivery::ReliableUnordered => (Self::ReliableUnordered, 0),
        }
    }
}

/// How a message is to travel. All zeros is the default: unreliable, and compressed if the
/// connection compresses.
#[repr(C)]
pub struct PgtpSendOptions {
    delivery: MaybeUninit<PgtpDelivery>,
    /// After this long the message is neither sent nor resent; 0 is never. Not for reliable ordered.
    lifetime_ms: u32,
    /// For ordered messages.
    channel: u16,
    /// From -3 to 4; higher leaves first. It is added to the usual priority, 3.
    urgency: i16,
    /// Spares the codec a message that will not shrink.
    uncompressed: PgtpBool,
    /// Keeps the message out of the codec, its history and recordings, so that sizes do not show it.
    secret: PgtpBool,
    /// Asks for a PGTP_EVENT_RECEIPT. Only for unreliable messages.
    receipt: PgtpBool,
    /// Unless it is 0: replaces the message with this key that has not left yet. Only for unreliable
    /// messages.
    key: u64,
}

/// In place of the id of a message that was not queued.
pub const PGTP_NOT_SENT: u64 = 0xffff_ffff_ffff_ffff;

impl PgtpSendOptions {
    #[inline]
    unsafe fn or_default(options: *const Self, size: usize) -> Result<SendOptions> {
        growable::value(options, size, "options")?
            .map_or(Ok(SendOptions::default()), |options| options.read())
    }

    #[inline]
    unsafe fn read(&self) -> Result<SendOptions> {
        let channel = u8::try_from(self.channel).map_err(|_| invalid("`channel` is over 255"))?;
        let delivery = argument::choice(self.delivery, "delivery")?.on(channel)?;
        let mut options = match self.urgency {
            -3..=4 => SendOptions::new(delivery).priority((3 + self.urgency) as u8),
            _ => return Err(invalid("`urgency` must be from -3 to 4")),
        };
        if self.lifetime_ms > 0 {
            options = options.lifetime(Duration::from_millis(self.lifetime_ms.into()));
        }
        if self.key != 0 {
            options = options.key(self.key);
        }
        if self.receipt != 0 {
            options = options.receipt();
        }
        Ok(match (self.secret, self.uncompressed) {
            (1.., _) => options.secret(),
            (0, 1..) => options.uncompressed(),
            (0, 0) => options,
        })
    }
}

/// Queues a message. It leaves, bundled with others, at the next flush, or at the next poll that
/// finds no event ready. `options` and `id` may be NULL; ids count from 0 on each connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_send_sized(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    message: *const c_void,
    length: usize,
    options: *const PgtpSendOptions,
    id: *mut u64,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let id = argument::optional_result(id);
        let message = argument::bytes(message, length, "message")?;
        let options = PgtpSendOptions::or_default(options, size)?;
        let mut host = handle::exclusive(host, "host")?;
        let (now, peer) = (host.now(), host.find(peer)?);
        *id.unwrap_or(&mut 0) = host.endpoint_mut().send(now, peer, message, options)?.0;
        Ok(())
    })
}

/// Queues one message for each of `count` peers. If any refuses it, the others still get it, and the
/// status is the first refusal's. `ids` is NULL, or has room for each one's id or PGTP_NOT_SENT.
///
/// A list of just PGTP_ALL_PEERS stands for every open connection, and takes no `ids`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_broadcast_sized(
    host: *mut PgtpHost,
    peers: *const PgtpPeer,
    count: usize,
    message: *const c_void,
    length: usize,
    options: *const PgtpSendOptions,
    ids: *mut u64,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        // A copy, since `ids` may be the same array.
        let named = argument::list(peers, count, "peers")?.to_vec();
        let message = argument::bytes(message, length, "message")?;
        let options = PgtpSendOptions::or_default(options, size)?;
        let mut host = handle::exclusive(host, "host")?;
        let now = host.now();
        if named == [PGTP_ALL_PEERS] {
            if !ids.is_null() {
                return Err(invalid("PGTP_ALL_PEERS takes no `ids`"));
            }
            let all = Vec::from_iter(host.endpoint().peers());
            let sent = host.endpoint_mut().broadcast(now, all, message, options);
            let mut errors = sent.into_iter().filter_map(|sent| sent.err());
            let refusal = errors.find(|error| *error != Error::NotConnected);
            return refusal.map_or(Ok(()), |error| Err(error.into()));
        }
        let found = Vec::from_iter(named.iter().map(|peer| host.peers.get(peer).copied()));
        let known = found.iter().flatten().copied();
        let mut sent = host
            .endpoint_mut()
            .broadcast(now, known, message, options)
            .into_iter();
        let mut outcome = Ok(());
        for (index, peer) in found.iter().enumerate() {
            let sent = peer
                .and_then(|_| sent.next())
                .unwrap_or(Err(Error::NotConnected));
            if !ids.is_null() {
                let id = sent.as_ref().map_or(PGTP_NOT_SENT, |id| id.0);
                // SAFETY: the caller's array has room for `count` ids.
                unsafe { ids.add(index).write(id) };
            }
            outcome = outcome.and(sent.map(drop));
        }
        Ok(outcome?)
    })
}

/// The bytes a second that may be sent to this peer, after compression and with all headers. It
/// is UINT64_MAX with congestion control off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_send_rate(
    host: *const PgtpHost,
    peer: PgtpPeer,
    rate: *mut u64,
) -> PgtpStatus {
    ask(host, peer, (rate, "rate"), Endpoint::send_rate)
}

/// The bytes that wait to be sent to this peer or acknowledged, with 64 more for each message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_unsent(
    host: *const PgtpHost,
    peer: PgtpPeer,
    bytes: *mut usize,
) -> PgtpStatus {
    ask(host, peer, (bytes, "bytes"), Endpoint::unsent)
}
