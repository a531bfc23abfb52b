//! A host for tokio.

use std::io;
use std::pin::pin;

use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::{ToSocketAddrs, UdpSocket, lookup_host};

use super::driver::connect_outcome;
use super::socket::{Socket, choose_server, wildcard_for};
use super::{Driver, Error};
use crate::transport::{Closed, Config, Endpoint, Event, Identity, PeerId, Trust};

/// A server or a client on one UDP socket, for tokio. Its methods are under [`Driver`].
///
/// It spawns no task: it works while [`next_event`](Self::next_event) is awaited.
pub type AsyncHost = Driver<UdpSocket>;

impl Socket for UdpSocket {
    fn adopt(socket: std::net::UdpSocket) -> io::Result<Self> {
        Self::from_std(socket)
    }

    fn handle(&self) -> SockRef<'_> {
        self.into()
    }

    fn try_write<R>(&self, send: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.try_io(Interest::WRITABLE, send)
    }

    fn try_read<R>(&self, receive: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.try_io(Interest::READABLE, receive)
    }
}

impl AsyncHost {
    /// tokio sends nothing until it has seen that it can.
    async fn ready(self) -> io::Result<Self> {
        self.port.socket.writable().await.map(|()| self)
    }

    /// A server. `[::]:PORT` takes both IPv6 and IPv4, or whichever the machine has.
    pub async fn listen(
        address: impl ToSocketAddrs,
        config: Config,
        identity: impl Into<Identity>,
    ) -> Result<Self, Error> {
        let endpoint = Endpoint::server(config, identity)?;
        let addresses: Vec<_> = lookup_host(address).await?.collect();
        Ok(Self::bind(&addresses[..], endpoint)?.ready().await?)
    }

    /// A client, once the server has accepted it. The `token` may be empty.
    pub async fn connect(
        server: impl ToSocketAddrs,
        config: Config,
        trust: impl Into<Trust>,
        token: &[u8],
    ) -> Result<(Self, PeerId), Error> {
        let server = choose_server(lookup_host(server).await?)?;
        let host = Self::bind(wildcard_for(server), Endpoint::client(config)?)?;
        let mut host = host.ready().await?;
        let peer = host.dial_another(server, trust, token)?;
        loop {
            if let Some(outcome) = connect_outcome(host.next_event().await?) {
                return outcome.map(|()| (host, peer));
            }
        }
    }

    /// Receives and sends until there is an event.
    ///
    /// It is cancel-safe: all its state is in the host, so dropping it in `select!` loses nothing.
    pub async fn next_event(&mut self) -> io::Result<Event> {
        loop {
            // A busy socket must not keep other tasks from running.
            tokio::task::coop::consume_budget().await;
            if let Some(event) = self.poll()? {
                return Ok(event);
            }
            self.sleep().await?;
        }
    }

    /// Returns when a datagram comes or a timer is due.
    async fn sleep(&mut self) -> io::Result<()> {
        self.idle_since = None;
        let readable = self.port.socket.readable();
        match self.sleep_time() {
            Some(sleep_time) if sleep_time.is_zero() => tokio::task::yield_now().await,
            Some(sleep_time) => tokio::time::timeout(sleep_time, readable)
                .await
                .unwrap_or(Ok(()))?,
            None => readable.await?,
        }
        Ok(())
    }

    /// As [`Host::while_loading`](super::Host::while_loading), on this task. So `work` must not block:
    /// give it a `spawn_blocking`.
    pub async fn while_loading<T>(&mut self, work: impl Future<Output = T>) -> T {
        /// Ends the loading, even if the call is cancelled.
        struct Loading<'a>(&'a mut AsyncHost);

        impl Drop for Loading<'_> {
            fn drop(&mut self) {
                self.0.end_loading();
            }
        }

        self.endpoint.set_loading(true);
        let (loading, mut work) = (Loading(self), pin!(work));
        loop {
            if let Ok(outcome) = tokio::time::timeout(loading.0.tend_loading(), &mut work).await {
                return outcome;
            }
        }
    }

    /// Closes every connection as [`Endpoint::shut_down`] does, waits until all have ended, and says
    /// how each did.
    ///
    /// Messages that had arrived unread are left for [`poll`](Self::poll), since their senders take
    /// them as delivered. Later ones are not acknowledged. The counters can still be read.
    pub async fn shutdown(&mut self, code: u32, text: &str) -> io::Result<Vec<(PeerId, Closed)>> {
        self.endpoint.shut_down(code, text);
        let mut endings = Vec::new();
        while !self.wind_down(&mut endings)? {
            tokio::task::coop::consume_budget().await;
            self.sleep().await?;
        }
        Ok(endings)
    }
}
