//! Hosts with a UDP socket of their own.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use pgtp::net::Host;

use super::config::PgtpConfig;
use super::event::PgtpEvent;
use super::{End, PgtpHost, PgtpPeer};
use crate::status::{Failure, PgtpStatus, Result, guard, guard_optional};
use crate::{argument, growable, handle};

impl End {
    fn socket(&mut self) -> Result<&mut Host> {
        match self {
            Self::Socket(host) => Ok(host),
            Self::Bare(_) => Err(PgtpStatus::ErrorState.because("this host has no socket")),
        }
    }
}

/// A server. The address "[::]:7777" takes IPv6 and IPv4 as far as the machine has them, and port 0 any
/// free one. `config` may be NULL. `secret_key` is NULL only with the setting "plain".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_listen(
    address: *const c_char,
    config: *const PgtpConfig,
    secret_key: *const c_char,
    host: *mut *mut PgtpHost,
) -> PgtpStatus {
    handle::create(host, "host", || {
        let PgtpConfig { config, sealing } = PgtpConfig::or_default(config)?;
        let address = argument::text(address, "address")?;
        let made = Host::listen(address, config, sealing.identity(secret_key)?);
        let made = made.map_err(|error| Failure::from(error).at(address.as_ref()))?;
        Ok(PgtpHost::new(End::Socket(made), sealing))
    })
}

/// A client that has started to connect to "name:port"; its first event is CONNECTED or CLOSED. It
/// blocks only to look up the name. `config` may be NULL. `server_key` is NULL only with the setting
/// "any_key" or "plain". The login `token` may be empty; any other needs a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_dial(
    address: *const c_char,
    config: *const PgtpConfig,
    server_key: *const c_char,
    token: *const c_void,
    token_length: usize,
    host: *mut *mut PgtpHost,
    server: *mut PgtpPeer,
) -> PgtpStatus {
    guard(|| {
        let host = argument::result(host, "host")?;
        let server = argument::result(server, "server")?;
        let PgtpConfig { config, sealing } = PgtpConfig::or_default(config)?;
        let address = argument::text(address, "address")?;
        let token = argument::bytes(token, token_length, "token")?;
        let (made, peer) = Host::dial(address, config, sealing.trust(server_key)?, token)
            .map_err(|error| Failure::from(error).at(address.as_ref()))?;
        let mut made = PgtpHost::new(End::Socket(made), sealing);
        *server = made.name(peer);
        *host = handle::new(made);
        Ok(())
    })
}

/// The port that the socket is bound to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_port(host: *mut PgtpHost, port: *mut u16) -> PgtpStatus {
    guard(|| {
        let port = argument::result(port, "port")?;
        let mut host = handle::exclusive(host, "host")?;
        *port = host.end.socket()?.local_addr()?.port();
        Ok(())
    })
}

/// Goes on with a new socket at an address such as "0.0.0.0:0". A client's sealed connections follow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_rebind(
    host: *mut PgtpHost,
    address: *const c_char,
) -> PgtpStatus {
    guard(|| {
        let address = argument::text(address, "address")?;
        let bound = handle::exclusive(host, "host")?
            .end
            .socket()?
            .rebind(address);
        bound.map_err(|error| Failure::from(error).at(address.as_ref()))
    })
}

/// As `pgtp_host_poll`, but blocks for up to `timeout_ms`, or for ever if that is negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_wait_sized(
    host: *mut PgtpHost,
    timeout_ms: i32,
    event: *mut PgtpEvent,
    size: usize,
) -> PgtpStatus {
    guard_optional(|| {
        let event = &mut *growable::result(event, size, "event")?;
        let host = &mut *handle::exclusive(host, "host")?;
        let timeout = timeout_ms.try_into().ok().map(Duration::from_millis);
        let next = host.end.socket()?.wait(timeout)?;
        Ok(next.map(|next| host.lend(next, event)))
    })
}

/// Sends what is due. Call it at the end of a frame. Like a poll, it stops after about 2 ms and 15 us
/// for each connection, and leaves the rest for the next.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_flush(host: *mut PgtpHost) -> PgtpStatus {
    guard(|| {
        handle::exclusive(host, "host")?.end.socket()?.flush();
        Ok(())
    })
}

pub type PgtpLoader = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Calls `load` on this thread, while another keeps the connections alive for as long as it takes.
/// Afterwards the game gets every reliable message, and none of the state that went stale. `load`
/// cannot use the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_while_loading(
    host: *mut PgtpHost,
    load: PgtpLoader,
    context: *mut c_void,
) -> PgtpStatus {
    guard(|| {
        let load = load.ok_or_else(|| argument::null("load"))?;
        let mut host = handle::exclusive(host, "host")?;
        // SAFETY: it is the caller's function, with the caller's context.
        let load = || unsafe { load(context) };
        host.end.socket()?.while_loading(load);
        Ok(())
    })
}

/// Closes every connection as `pgtp_host_close` does, and blocks until all have ended, with no CLOSED
/// events. `unacknowledged`, which may be NULL, counts this end's reliable messages that may be lost.
///
/// Messages that had arrived unread are left for `pgtp_host_poll`, since their senders take them as
/// delivered. Later ones are not acknowledged. The counters and the port stay until the host is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_shutdown(
    host: *mut PgtpHost,
    code: u32,
    text: *const c_char,
    unacknowledged: *mut usize,
) -> PgtpStatus {
    guard(|| {
        let unacknowledged = argument::optional_result(unacknowledged);
        let text = argument::text(text, "text")?;
        let host = &mut *handle::exclusive(host, "host")?;
        let endings = host.end.socket()?.shutdown(code, text)?;
        host.peers.clear();
        let counts = endings.iter().map(|(_, end)| end.unacknowledged.len());
        *unacknowledged.unwrap_or(&mut 0) = counts.sum();
        Ok(())
    })
}
