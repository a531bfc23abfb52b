//! The transport. One handle serves with a socket and without, so most calls exist once.

mod config;
mod control;
mod endpoint;
mod event;
mod key;
mod log;
mod moving;
mod power;
pub(crate) mod send;
mod socket;
mod stats;

use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use pgtp::net::{self, Host};
use pgtp::transport::{Endpoint, Error, PeerId};

use crate::status::{Failure, PgtpStatus, Result, guard};
use crate::{argument, handle};
use config::Sealing;
use event::Lent;

/// Names a connection on its host. It is never reused.
pub type PgtpPeer = u64;

/// Stands for the whole host, in the calls that say so.
pub const PGTP_ALL_PEERS: u64 = 0xffff_ffff_ffff_ffff;

/// A server or a client, with any number of connections. It has no thread: it sends, resends and
/// answers only while you poll or wait.
pub struct PgtpHost {
    end: End,
    sealing: Sealing,
    /// Those that C has been told of, until their last event.
    peers: HashMap<PgtpPeer, PeerId>,
    lent: Lent,
}

#[allow(clippy::large_enum_variant, reason = "the handle is its box")]
enum End {
    Socket(Host),
    Bare(Bare),
}

/// An endpoint on the caller's socket and clock.
struct Bare {
    endpoint: Endpoint,
    now: Duration,
    /// The date at time zero, if the caller has given one.
    epoch: Option<SystemTime>,
    datagram: Vec<u8>,
}

impl PgtpHost {
    fn new(end: End, sealing: Sealing) -> Self {
        Self {
            end,
            sealing,
            peers: HashMap::default(),
            lent: Lent::default(),
        }
    }

    fn endpoint(&self) -> &Endpoint {
        match &self.end {
            End::Socket(host) => host.endpoint(),
            End::Bare(bare) => &bare.endpoint,
        }
    }

    fn endpoint_mut(&mut self) -> &mut Endpoint {
        match &mut self.end {
            End::Socket(host) => host.endpoint_mut(),
            End::Bare(bare) => &mut bare.endpoint,
        }
    }

    #[inline]
    fn now(&self) -> Duration {
        match &self.end {
            End::Socket(host) => host.now(),
            End::Bare(bare) => bare.now,
        }
    }

    fn micros_until(&self, time: Duration) -> u64 {
        time.saturating_sub(self.now()).as_micros() as u64
    }

    fn name(&mut self, peer: PeerId) -> PgtpPeer {
        self.peers.insert(peer.number(), peer);
        peer.number()
    }

    #[inline]
    fn find(&self, peer: PgtpPeer) -> Result<PeerId> {
        Ok(*self.peers.get(&peer).ok_or(Error::NotConnected)?)
    }
}

/// The body of a call that gives one fact of an open connection.
unsafe fn ask<T: Default>(
    host: *const PgtpHost,
    peer: PgtpPeer,
    (place, name): (*mut T, &str),
    question: impl FnOnce(&Endpoint, PeerId) -> Option<T>,
) -> PgtpStatus {
    guard(|| {
        let (place, host) = (
            argument::result(place, name)?,
            handle::shared(host, "host")?,
        );
        *place = question(host.endpoint(), host.find(peer)?).ok_or(Error::NotConnected)?;
        Ok(())
    })
}

/// Drops every connection without a word to its peer. `pgtp_host_shutdown` says goodbye first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_free(host: *mut PgtpHost) {
    handle::free(host);
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Error as E;
        match error {
            E::NotConnected => PgtpStatus::ErrorNotConnected,
            E::QueueFull => PgtpStatus::ErrorQueueFull,
            E::TooLong { .. } | E::TokenTooLong(_) | E::StateTooLong { .. } => {
                PgtpStatus::ErrorTooLong
            }
            E::AddressInUse | E::NotServer | E::NotWaiting | E::NotSealed | E::NotDrained => {
                PgtpStatus::ErrorState
            }
            _ => PgtpStatus::ErrorArgument,
        }
        .because(error)
    }
}

impl From<net::Error> for Failure {
    fn from(error: net::Error) -> Self {
        match error {
            net::Error::Io(error) => error.into(),
            net::Error::Transport(error) => error.into(),
            _ => PgtpStatus::ErrorNotConnected.because(error),
        }
    }
}
