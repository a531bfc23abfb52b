//! What a host tells the game.

use std::ffi::{CString, c_char};

use pgtp::transport::{Bytes, CloseReason, Closed, Event, Payload};

use super::send::PgtpDelivery;
use super::{End, PGTP_ALL_PEERS, PgtpHost, PgtpPeer};
use crate::argument::{PgtpBool, PgtpBytes};
use crate::status::{PgtpStatus, c_text, guard_optional};
use crate::{growable, handle};

/// Later releases may add more. Ignore those that you do not know.
#[repr(i32)]
#[derive(Default)]
pub enum PgtpEventKind {
    #[default]
    None,
    /// A client waits to be accepted or refused. `data` is its login token.
    Request,
    /// Messages may now be sent.
    Connected,
    /// `data` has arrived.
    Message,
    /// The connection is over, or was never made. This is its last event.
    Closed,
    /// A client has proven a new address, which `data` holds as text.
    Moved,
    /// A client's reliable messages have all been delivered, and it can be handed off.
    Drained,
    /// Another server has handed a client to this one, with `data` as its state. CONNECTED follows.
    Arrived,
    /// This client was handed off, and `peer` now stands for the server whose address is in `data`.
    HandedOff,
    /// The radio may sleep, and must start to wake in `sleep_us`.
    RadioSleep,
    /// The radio must wake now.
    RadioWake,
    /// Says whether the message `id`, which asked for a receipt, has `arrived`.
    Receipt,
    /// This end asked for a history that the peer did not; see `pgtp_host_has_history`.
    HistoryRefused,
}

/// Why a connection ended. docs/methods/transport.md explains each.
#[repr(i32)]
#[derive(Default)]
pub enum PgtpCloseReason {
    #[default]
    Other,
    Local,
    Peer,
    Refused,
    Timeout,
    Stalled,
    Unreachable,
    VersionMismatch,
    WrongKey,
    SealingMismatch,
    Unavailable,
    Replaced,
    PeerFault,
    Faulted,
    WrongSecret,
    HandedOff,
    TicketRefused,
    Unsendable,
    Reset,
}

impl From<&CloseReason> for PgtpCloseReason {
    fn from(reason: &CloseReason) -> Self {
        match reason {
            CloseReason::Local => Self::Local,
            CloseReason::Peer(_) => Self::Peer,
            CloseReason::Refused(_) => Self::Refused,
            CloseReason::Timeout => Self::Timeout,
            CloseReason::Stalled => Self::Stalled,
            CloseReason::Unreachable => Self::Unreachable,
            CloseReason::VersionMismatch(_) => Self::VersionMismatch,
            CloseReason::WrongKey => Self::WrongKey,
            CloseReason::SealingMismatch => Self::SealingMismatch,
            CloseReason::Unavailable => Self::Unavailable,
            CloseReason::Replaced => Self::Replaced,
            CloseReason::PeerFault(_) => Self::PeerFault,
            CloseReason::Faulted(_) => Self::Faulted,
            CloseReason::WrongSecret => Self::WrongSecret,
            CloseReason::HandedOff => Self::HandedOff,
            CloseReason::TicketRefused => Self::TicketRefused,
            CloseReason::Unsendable(_) => Self::Unsendable,
            CloseReason::Reset => Self::Reset,
            _ => Self::Other,
        }
    }
}

#[repr(C)]
#[derive(Default)]
pub struct PgtpClosed {
    /// This struct's size in the library that is running.
    size: u32,
    reason: PgtpCloseReason,
    /// The other game's own code, where it closed or refused.
    code: u32,
    /// Whether this client has started to connect to a backup, as the peer `successor`.
    has_successor: PgtpBool,
    successor: PgtpPeer,
    /// The other game's own text where it closed or refused, which is untrusted. Otherwise the
    /// reason in words.
    text: *const c_char,
    /// The ids of the reliable messages that may not have arrived.
    unacknowledged: *const u64,
    unacknowledged_count: usize,
    reserved: usize,
}

/// What it points to lasts until the host's next poll or wait.
#[repr(C)]
#[derive(Default)]
pub struct PgtpEvent {
    kind: PgtpEventKind,
    /// How a message was sent.
    delivery: PgtpDelivery,
    channel: u8,
    reserved: [u8; 3],
    /// For a receipt. If false, the message was dropped or lost, or every acknowledgement of it was.
    arrived: PgtpBool,
    /// PGTP_ALL_PEERS for the radio's events.
    peer: PgtpPeer,
    /// No NUL follows it, even where it is text.
    data: PgtpBytes,
    sleep_us: u64,
    /// The message that a receipt is for.
    id: u64,
    /// NULL in all but PGTP_EVENT_CLOSED.
    closed: *const PgtpClosed,
    reserved2: usize,
}

/// What the last event points to.
#[derive(Default)]
pub(super) struct Lent {
    data: Payload,
    text: CString,
    unacknowledged: Vec<u64>,
    closed: Box<PgtpClosed>,
}

impl Lent {
    #[inline]
    fn data(&mut self, data: Payload) -> PgtpBytes {
        // A short one lies in place, so it has its address only once it is here.
        self.data = data;
        self.data[..].into()
    }

    fn closed(&mut self, closed: &Closed, successor: Option<PgtpPeer>) -> *const PgtpClosed {
        let (code, text) = match &closed.reason {
            CloseReason::Peer(own) | CloseReason::Refused(own) => (own.code, c_text(&own.text)),
            reason => (0, c_text(&reason.to_string())),
        };
        self.text = text;
        self.unacknowledged = closed.unacknowledged.iter().map(|id| id.0).collect();
        *self.closed = PgtpClosed {
            size: size_of::<PgtpClosed>() as u32,
            reason: (&closed.reason).into(),
            code,
            text: self.text.as_ptr(),
            unacknowledged: self.unacknowledged.as_ptr(),
            unacknowledged_count: self.unacknowledged.len(),
            has_successor: successor.is_some().into(),
            successor: successor.unwrap_or_default(),
            reserved: 0,
        };
        &*self.closed
    }
}

impl PgtpHost {
    /// Fills a cleared `event`.
    #[inline(always)]
    pub(super) fn lend(&mut self, next: Event, event: &mut PgtpEvent) {
        let Event::Message {
            peer,
            delivery,
            data,
        } = next
        else {
            return self.lend_rare(next, event);
        };
        (event.kind, event.peer) = (PgtpEventKind::Message, peer.number());
        (event.delivery, event.channel) = PgtpDelivery::with_channel(delivery);
        event.data = self.lent.data(data);
    }

    #[cold]
    fn lend_rare(&mut self, next: Event, event: &mut PgtpEvent) {
        event.peer = next.peer().map_or(PGTP_ALL_PEERS, |peer| self.name(peer));
        let (kind, data) = match next {
            Event::Request { token, .. } => (PgtpEventKind::Request, token),
            Event::Connected { .. } => (PgtpEventKind::Connected, Vec::new()),
            Event::Receipt { id, arrived, .. } => {
                (event.id, event.arrived) = (id.0, arrived.into());
                (PgtpEventKind::Receipt, Vec::new())
            }
            Event::HistoryRefused { .. } => (PgtpEventKind::HistoryRefused, Vec::new()),
            Event::Moved { address, .. } => (PgtpEventKind::Moved, address.to_string().into()),
            Event::Drained { .. } => (PgtpEventKind::Drained, Vec::new()),
            Event::Arrived { state, .. } => (PgtpEventKind::Arrived, state),
            Event::HandedOff { address, .. } => {
                (PgtpEventKind::HandedOff, address.to_string().into())
            }
            Event::Radio { sleep_until: None } => (PgtpEventKind::RadioWake, Vec::new()),
            Event::Radio {
                sleep_until: Some(time),
            } => {
                event.sleep_us = self.micros_until(time);
                (PgtpEventKind::RadioSleep, Vec::new())
            }
            Event::Closed { closed, .. } => {
                self.peers.remove(&event.peer);
                let successor = closed.successor.map(|peer| self.name(peer));
                event.closed = self.lent.closed(&closed, successor);
                (PgtpEventKind::Closed, Vec::new())
            }
            _ => (PgtpEventKind::None, Vec::new()),
        };
        (event.kind, event.data) = (kind, self.lent.data(Bytes::from(data).into()));
    }
}

/// Receives, sends, and gives the next event, without blocking. A game loop calls it until it
/// returns PGTP_EMPTY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_poll_sized(
    host: *mut PgtpHost,
    event: *mut PgtpEvent,
    size: usize,
) -> PgtpStatus {
    guard_optional(|| {
        let event = &mut *growable::result(event, size, "event")?;
        let host = &mut *handle::exclusive(host, "host")?;
        Ok(match &mut host.end {
            End::Socket(socket) => socket.poll()?.map(|next| host.lend(next, event)),
            End::Bare(bare) => (bare.endpoint.poll_event()).map(|next| host.lend(next, event)),
        })
    })
}
