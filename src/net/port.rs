//! A host's socket and what waits for it. It outlasts the socket, which it replaces when need be.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use super::batch::{Incoming, Outgoing};
use super::socket::{
    Extras, Socket, as_answered, bind, concerns_one_peer, has_ipv6, is_busy, is_killed,
    wildcard_for,
};
use crate::transport::Endpoint;

/// A socket that fails again this soon after it was replaced is not the trouble.
const RENEWAL: Duration = Duration::from_millis(100);

pub(super) struct Port<S> {
    pub socket: S,
    pub address: SocketAddr,
    extras: Extras,
    pub outgoing: Outgoing,
    /// Why the socket must be replaced, if it must, and when that may next be done.
    pub killed: Option<io::Error>,
    renew_at: Duration,
}

impl<S: Socket> Port<S> {
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let (socket, extras) = bind(address)?;
        Ok(Self {
            address: socket.local_addr()?,
            socket: S::adopt(socket)?,
            extras,
            outgoing: Outgoing::default(),
            killed: None,
            renew_at: Duration::ZERO,
        })
    }

    pub fn rebind(&mut self, endpoint: &mut Endpoint, to: impl ToSocketAddrs) -> io::Result<()> {
        let old = std::mem::replace(self, Self::bind(to)?);
        (self.outgoing, self.renew_at) = (old.outgoing, old.renew_at);
        self.outgoing.readdress(self.address);
        endpoint.set_local_addr(self.address);
        endpoint.address_changed();
        Ok(())
    }

    /// Replaces the socket if it was killed, at the same address if that can be had.
    pub fn renew(&mut self, endpoint: &mut Endpoint, now: Duration) -> io::Result<()> {
        let Some(cause) = self.killed.take() else {
            return Ok(());
        };
        self.killed = Some(cause.kind().into());
        if now < self.renew_at {
            return Err(cause);
        }
        self.renew_at = now + RENEWAL;
        // The old one holds the port until it is closed.
        let address = self.address;
        self.rebind(endpoint, wildcard_for(address))?;
        match self.rebind(endpoint, address) {
            Err(error) if endpoint.is_server() => {
                // A server is of no use elsewhere, and must not listen where it was not told to.
                (self.address, self.killed) = (address, Some(cause));
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// A client's socket on a wildcard goes over to the family of a server that it cannot reach, on
    /// the same port if that can be had. Says whether it did.
    fn follow_family(
        &mut self,
        endpoint: &mut Endpoint,
        now: Duration,
        server: SocketAddr,
    ) -> bool {
        let (old, server) = (self.address, as_answered(server));
        let reaches = match server {
            SocketAddr::V4(_) => old.is_ipv4() || !self.socket.handle().only_v6().unwrap_or(false),
            SocketAddr::V6(_) => old.is_ipv6(),
        };
        if reaches || endpoint.is_server() || !old.ip().is_unspecified() || now < self.renew_at {
            return false;
        }
        self.renew_at = now + RENEWAL;
        let mut address = wildcard_for(server);
        if server.is_ipv6() && !has_ipv6() || self.rebind(endpoint, address).is_err() {
            return false;
        }
        address.set_port(old.port());
        _ = self.rebind(endpoint, address);
        true
    }

    /// Sends all that waits. Says whether the socket took it.
    pub fn send(&mut self, endpoint: &mut Endpoint, now: Duration) -> bool {
        while let (None, Some(to)) = (&self.killed, self.outgoing.next_destination()) {
            let send = || self.outgoing.send(self.socket.handle(), &self.extras);
            match self.socket.try_write(send) {
                Ok(()) => {}
                Err(error) if is_busy(&error) => return false,
                Err(error) if is_killed(&error) => self.killed = Some(error),
                Err(_) if self.follow_family(endpoint, now, to) => {}
                // No route, a firewall, a bad address: to the protocol, all are loss.
                Err(error) => {
                    self.outgoing.skip();
                    endpoint.count_unsendable(to, &error);
                }
            }
        }
        self.killed.is_none()
    }

    /// Reads once, which may bring no datagram. Says whether the socket may hold more.
    pub fn receive(&mut self, incoming: &mut Incoming) -> bool {
        let receive = || incoming.receive(self.socket.handle(), &self.extras);
        match self.socket.try_read(receive) {
            Err(error) if !concerns_one_peer(&error) => {
                self.killed = Some(error).filter(|error| !is_busy(error));
                false
            }
            _ => true,
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::ErrorKind;

    use super::*;
    use crate::net::Host;
    use crate::transport::{Admission, Config, Delivery, Event, SecretKey};

    #[test]
    fn killed_sockets_are_replaced_and_nothing_is_lost() {
        let (key, mut config) = (SecretKey::generate(), Config::default());
        config.admission = Admission::Everyone;
        let mut server = Host::listen("127.0.0.1:0", config.clone(), key.clone()).unwrap();
        let address = server.local_addr().unwrap();
        let (mut client, peer) = Host::dial(address, config, key.public(), b"").unwrap();
        let (mut sent, mut received) = (0u8, Vec::new());
        while received.len() < 30 {
            assert!(client.now() < Duration::from_secs(20));
            if sent < 30
                && client
                    .send(peer, &[sent], Delivery::ReliableOrdered(0))
                    .is_ok()
            {
                sent += 1;
                if sent == 10 || sent == 20 {
                    let host = if sent == 10 { &client } else { &server };
                    // Linux reports that the socket is not connected, and shuts it all the same.
                    _ = host.port.socket.handle().shutdown(std::net::Shutdown::Both);
                }
            }
            client.wait(Some(Duration::from_millis(1))).unwrap();
            while let Some(event) = server.poll().unwrap() {
                if let Event::Message { peer, data, .. } = event {
                    received.push(data[0]);
                    server.send(peer, &data, Delivery::Unreliable).unwrap();
                }
            }
        }
        assert_eq!(received, Vec::from_iter(0..30));
        assert!(client.port.renew_at > Duration::ZERO && server.port.renew_at > Duration::ZERO);
        assert_eq!(server.local_addr().unwrap(), address);
    }

    #[test]
    fn a_server_that_cannot_have_its_address_back_says_so_until_it_can() {
        let mut server =
            Host::listen("127.0.0.1:0", Config::default(), SecretKey::generate()).unwrap();
        let address = server.local_addr().unwrap();
        // Another program takes the port as the socket is killed.
        server.port.socket = Socket::adopt(bind("127.0.0.1:0").unwrap().0).unwrap();
        let squatter = bind(address).unwrap();
        server.port.killed = Some(ErrorKind::BrokenPipe.into());
        assert_eq!(server.poll().unwrap_err().kind(), ErrorKind::AddrInUse);
        assert!(server.poll().is_err());
        drop(squatter);
        std::thread::sleep(RENEWAL);
        assert!(server.poll().unwrap().is_none());
        assert_eq!(server.local_addr().unwrap(), address);
    }
}
