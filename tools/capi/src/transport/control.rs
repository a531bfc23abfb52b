//! What a game and its operator ask of a host, besides sending.

use std::ffi::{c_char, c_void};
use std::net::SocketAddr;

use pgtp::transport::{Endpoint, Identity, PeerId};

use super::{End, PGTP_ALL_PEERS, PgtpHost, PgtpPeer, config};
use crate::argument::{self, PgtpBool, invalid};
use crate::handle;
use crate::model::PgtpModel;
use crate::recorder::PgtpRecorder;
use crate::status::{PgtpStatus, Result, guard, guard_optional};

pub(super) unsafe fn numeric_address(address: *const c_char) -> Result<SocketAddr> {
    let text = argument::text(address, "address")?;
    let address = text.parse();
    address.map_err(|_| invalid(format_args!("{text:?} is not an IP address with a port")))
}

pub(super) unsafe fn with_endpoint(
    host: *mut PgtpHost,
    call: impl FnOnce(&mut Endpoint) -> Result,
) -> PgtpStatus {
    guard(|| call(handle::exclusive(host, "host")?.endpoint_mut()))
}

pub(super) unsafe fn with_peer(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    call: impl FnOnce(&mut Endpoint, PeerId) -> Result,
) -> PgtpStatus {
    guard(|| {
        let mut host = handle::exclusive(host, "host")?;
        let peer = host.find(peer)?;
        call(host.endpoint_mut(), peer)
    })
}

/// Starts one more connection, to an address in numbers such as "192.0.2.1:7777". The other
/// arguments are as for `pgtp_host_dial`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_connect(
    host: *mut PgtpHost,
    address: *const c_char,
    server_key: *const c_char,
    token: *const c_void,
    token_length: usize,
    server: *mut PgtpPeer,
) -> PgtpStatus {
    guard(|| {
        let server = argument::result(server, "server")?;
        let mut host = handle::exclusive(host, "host")?;
        let (address, trust) = (numeric_address(address)?, host.sealing.trust(server_key)?);
        let token = argument::bytes(token, token_length, "token")?;
        let peer = match &mut host.end {
            End::Socket(socket) => socket.dial_another(address, trust, token)?,
            End::Bare(bare) => bare.endpoint.connect(bare.now, address, trust, token)?,
        };
        *server = host.name(peer);
        Ok(())
    })
}

/// Accepts the client of a REQUEST event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_accept(host: *mut PgtpHost, peer: PgtpPeer) -> PgtpStatus {
    with_peer(host, peer, |endpoint, peer| Ok(endpoint.accept(peer)?))
}

/// Refuses the client of a REQUEST event. It sees this code, and up to 200 bytes of this text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_refuse(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    code: u32,
    text: *const c_char,
) -> PgtpStatus {
    with_peer(host, peer, |endpoint, peer| {
        Ok(endpoint.refuse(peer, code, argument::text(text, "text")?)?)
    })
}

unsafe fn shut(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    code: u32,
    text: *const c_char,
    how: fn(&mut Endpoint, PeerId, u32, &str),
) -> PgtpStatus {
    guard(|| {
        let mut host = handle::exclusive(host, "host")?;
        let text = argument::text(text, "text")?;
        let peers = match peer {
            PGTP_ALL_PEERS => Vec::from_iter(host.endpoint().peers()),
            _ => Vec::from_iter(host.find(peer).ok()),
        };
        for peer in peers {
            how(host.endpoint_mut(), peer, code, text);
        }
        Ok(())
    })
}

/// Closes a peer, or PGTP_ALL_PEERS, once all that was sent is acknowledged. It sees this code and
/// text. Closing what is closed does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_close(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    code: u32,
    text: *const c_char,
) -> PgtpStatus {
    shut(host, peer, code, text, Endpoint::close)
}

/// The same at once, giving up on whatever is not acknowledged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_abort(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    code: u32,
    text: *const c_char,
) -> PgtpStatus {
    shut(host, peer, code, text, Endpoint::abort)
}

/// Asks a peer to send nothing, or lets it send again. What is on its way still arrives, and the rest
/// waits in the peer's queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_set_paused(
    host: *mut PgtpHost,
    peer: PgtpPeer,
    paused: PgtpBool,
) -> PgtpStatus {
    with_peer(host, peer, |endpoint, peer| {
        match paused != 0 {
            true => endpoint.pause(peer),
            false => endpoint.resume(peer),
        }
        Ok(())
    })
}

/// While this is off a server turns new clients away, and its connections go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_set_accepting(
    host: *mut PgtpHost,
    accepting: PgtpBool,
) -> PgtpStatus {
    with_endpoint(host, |endpoint| Ok(endpoint.set_accepting(accepting != 0)?))
}

/// Changes a server's keys for new connections. Clients may name any of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_set_keys(
    host: *mut PgtpHost,
    secret_keys: *const *const c_char,
    count: usize,
) -> PgtpStatus {
    with_endpoint(host, |endpoint| {
        let keys = argument::list(secret_keys, count, "secret_keys")?.iter();
        let keys = keys.map(|&key| Ok(argument::text(key, "secret_keys[i]")?.parse()?));
        Ok(endpoint.set_identity(Identity::Keys(keys.collect::<Result<_>>()?))?)
    })
}

/// Adds a codec for new connections, as the favourite. `model` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_add_compression(
    host: *mut PgtpHost,
    codec: *const c_char,
    model: *const PgtpModel,
) -> PgtpStatus {
    with_endpoint(host, |endpoint| {
        endpoint.add_compression(config::compression(codec, model)?);
        Ok(())
    })
}

/// Stops offering a codec, or returns PGTP_EMPTY if it was not offered. Connections keep theirs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_retire_compression(
    host: *mut PgtpHost,
    codec: *const c_char,
    model: *const PgtpModel,
) -> PgtpStatus {
    guard_optional(|| {
        let mut host = handle::exclusive(host, "host")?;
        let retired = config::compression(codec, model)?;
        Ok(host
            .endpoint_mut()
            .retire_compression(retired.name())
            .then_some(()))
    })
}

/// Starts recording every connection, or with NULL stops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_record(
    host: *mut PgtpHost,
    recorder: *const PgtpRecorder,
) -> PgtpStatus {
    with_endpoint(host, |endpoint| {
        endpoint.set_tap(config::tap(recorder)?);
        Ok(())
    })
}
