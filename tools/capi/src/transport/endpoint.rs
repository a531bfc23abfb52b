//! Hosts on the caller's own socket and clock.

use std::ffi::{c_char, c_void};
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::time::{Duration, UNIX_EPOCH};

use pgtp::transport::{Endpoint, Route};

use super::config::PgtpConfig;
use super::control::numeric_address;
use super::{Bare, End, PgtpHost};
use crate::argument::{self, PgtpBool, PgtpBytes};
use crate::handle;
use crate::status::{PgtpStatus, Result, guard, guard_optional};

/// The two ends of a datagram. Addresses are in network order; IPv4 takes the first four bytes.
#[repr(C)]
#[derive(Default)]
pub struct PgtpRoute {
    /// The peer's address.
    remote: [u8; 16],
    /// Which of this machine's addresses the peer uses, or zeros. A socket that is bound to a
    /// wildcard must send from it, since the peer takes answers from no other.
    local: [u8; 16],
    /// The interface of a link-local IPv6 peer.
    scope_id: u32,
    /// The peer's port, as a plain number.
    port: u16,
    reserved: u16,
    ipv6: PgtpBool,
}

impl From<&PgtpRoute> for Route {
    #[inline]
    fn from(route: &PgtpRoute) -> Self {
        let v4 = |[a, b, c, d, ..]: [u8; 16]| IpAddr::from([a, b, c, d]);
        let (remote, local) = match route.ipv6 != 0 {
            false => ((v4(route.remote), route.port).into(), v4(route.local)),
            true => (
                SocketAddrV6::new(route.remote.into(), route.port, 0, route.scope_id).into(),
                route.local.into(),
            ),
        };
        let local = (!local.is_unspecified()).then_some(local);
        Self { remote, local }
    }
}

impl PgtpRoute {
    /// Fills a cleared route, field by field: moving a whole `Route` stalls on its recent stores.
    #[inline]
    fn fill(&mut self, route: &Route) {
        match &route.remote {
            SocketAddr::V4(remote) => {
                self.remote[..4].copy_from_slice(&remote.ip().octets());
                self.port = remote.port();
            }
            SocketAddr::V6(remote) => {
                (self.remote, self.port) = (remote.ip().octets(), remote.port());
                (self.scope_id, self.ipv6) = (remote.scope_id(), 1);
            }
        }
        match &route.local {
            Some(IpAddr::V4(local)) => self.local[..4].copy_from_slice(&local.octets()),
            Some(IpAddr::V6(local)) => self.local = local.octets(),
            None => {}
        }
    }
}

impl End {
    pub(super) fn bare(endpoint: Endpoint) -> Self {
        Self::Bare(Bare {
            endpoint,
            now: Duration::ZERO,
            epoch: None,
            datagram: Vec::new(),
        })
    }

    #[inline]
    fn as_bare(&mut self) -> Result<&mut Bare> {
        match self {
            Self::Bare(bare) => Ok(bare),
            Self::Socket(_) => Err(PgtpStatus::ErrorState.because("this host has its own socket")),
        }
    }
}

unsafe fn with_bare(host: *mut PgtpHost, call: impl FnOnce(&mut Bare) -> Result) -> PgtpStatus {
    guard(|| call(handle::exclusive(host, "host")?.end.as_bare()?))
}

/// A server with no socket and no clock. The arguments are as for `pgtp_host_listen`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_server(
    config: *const PgtpConfig,
    secret_key: *const c_char,
    host: *mut *mut PgtpHost,
) -> PgtpStatus {
    handle::create(host, "host", || {
        let PgtpConfig { config, sealing } = PgtpConfig::or_default(config)?;
        let endpoint = Endpoint::server(config, sealing.identity(secret_key)?)?;
        Ok(PgtpHost::new(End::bare(endpoint), sealing))
    })
}

/// A client with no socket and no clock, for `pgtp_host_connect`. `config` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_client(
    config: *const PgtpConfig,
    host: *mut *mut PgtpHost,
) -> PgtpStatus {
    handle::create(host, "host", || {
        let PgtpConfig { config, sealing } = PgtpConfig::or_default(config)?;
        Ok(PgtpHost::new(End::bare(Endpoint::client(config)?), sealing))
    })
}

/// Sets the time for the calls that follow, since a moment of your choice. It starts at 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_set_time(host: *mut PgtpHost, now_us: u64) -> PgtpStatus {
    with_bare(host, |bare| {
        bare.now = Duration::from_micros(now_us);
        Ok(())
    })
}

/// Sets the date at the current time, since the Unix epoch. Only hand-offs need it, and without this
/// call they ask the system. Call it at the start and every few seconds, so that they survive a step
/// of the date.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_set_date(host: *mut PgtpHost, date_us: u64) -> PgtpStatus {
    with_bare(host, |bare| {
        let date = UNIX_EPOCH.checked_add(Duration::from_micros(date_us));
        bare.epoch = date.and_then(|date| date.checked_sub(bare.now));
        if let Some(date) = date {
            bare.endpoint.note_date(bare.now, date);
        }
        Ok(())
    })
}

/// Tells a server which address its socket is bound to, such as "0.0.0.0:7777". After a restart with
/// the same key and address, it can prove to its old clients that their connections are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_set_address(
    host: *mut PgtpHost,
    address: *const c_char,
) -> PgtpStatus {
    with_bare(host, |bare| {
        bare.endpoint.set_local_addr(numeric_address(address)?);
        Ok(())
    })
}

/// For a game that goes on receiving and transmitting but takes no events: asks all peers to wait,
/// and refuses unreliable messages, so that none is stale when the game is back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_set_loading(
    host: *mut PgtpHost,
    loading: PgtpBool,
) -> PgtpStatus {
    with_bare(host, |bare| {
        bare.endpoint.set_loading(loading != 0);
        Ok(())
    })
}

/// Starts what `pgtp_host_shutdown` does. Go on until every peer has had its CLOSED event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_shut_down(
    host: *mut PgtpHost,
    code: u32,
    text: *const c_char,
) -> PgtpStatus {
    with_bare(host, |bare| {
        bare.endpoint.shut_down(code, argument::text(text, "text")?);
        Ok(())
    })
}

/// Hands over a datagram that has arrived. One that is not valid is counted and dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_receive(
    host: *mut PgtpHost,
    route: *const PgtpRoute,
    datagram: *const c_void,
    length: usize,
) -> PgtpStatus {
    guard(|| {
        let route = Route::from(argument::value(route, "route")?);
        let datagram = argument::bytes(datagram, length, "datagram")?;
        let mut host = handle::exclusive(host, "host")?;
        let bare = host.end.as_bare()?;
        bare.endpoint.handle_datagram(bare.now, route, datagram);
        Ok(())
    })
}

/// Runs the timers, and gives a datagram to send, which lasts until the next such call. After
/// anything that changes the host, call this and `pgtp_host_poll` until both give PGTP_EMPTY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_transmit(
    host: *mut PgtpHost,
    route: *mut PgtpRoute,
    datagram: *mut PgtpBytes,
) -> PgtpStatus {
    guard_optional(|| {
        let route = argument::result(route, "route")?;
        let datagram = argument::result(datagram, "datagram")?;
        let mut host = handle::exclusive(host, "host")?;
        let bare = host.end.as_bare()?;
        let next = bare.endpoint.poll_routed(bare.now, &mut bare.datagram);
        Ok(next.as_ref().map(|next| {
            route.fill(next);
            *datagram = bare.datagram[..].into();
        }))
    })
}

/// The time by which to transmit again, which may have passed, or PGTP_EMPTY if nothing is going on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_endpoint_next_timeout(
    host: *mut PgtpHost,
    time_us: *mut u64,
) -> PgtpStatus {
    guard_optional(|| {
        let time_us = argument::result(time_us, "time_us")?;
        let mut host = handle::exclusive(host, "host")?;
        let next = host.end.as_bare()?.endpoint.next_timeout();
        // Rounded down, it would never be due.
        Ok(next.map(|next| *time_us = next.as_nanos().div_ceil(1000) as u64))
    })
}
