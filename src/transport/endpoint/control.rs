//! What a game and its operator ask of an endpoint, besides sending.

use std::net::SocketAddr;
use std::time::Duration;

use super::Endpoint;
use super::peers::State;
use crate::transport::channel::Intake;
use crate::transport::{
    CloseReason, Compression, EndpointStats, Error, Farewell, Identity, PeerId, PeerInfo, Stats,
    Tap,
};

impl Endpoint {
    /// Accepts the client of an [`Event::Request`](crate::transport::Event::Request).
    pub fn accept(&mut self, peer: PeerId) -> Result<(), Error> {
        let connection = self.peers.woken(peer).filter(|it| it.awaits_verdict());
        connection.ok_or(Error::NotWaiting)?.admit(&mut self.shared);
        Ok(())
    }

    /// Refuses the client of an [`Event::Request`](crate::transport::Event::Request), which sees
    /// [`CloseReason::Refused`] with this code and text.
    pub fn refuse(&mut self, peer: PeerId, code: u32, text: &str) -> Result<(), Error> {
        let connection = self.peers.connection(peer).filter(|it| it.awaits_verdict());
        connection.ok_or(Error::NotWaiting)?;
        self.abort(peer, code, text);
        Ok(())
    }

    /// Closes once all that was sent is acknowledged, however long that takes. The peer sees
    /// [`CloseReason::Peer`] with this code and text. If nothing gets through for as long as breaks a
    /// connection, this end sees [`CloseReason::Stalled`] and the peer a fault. A client that is
    /// between two servers first connects to the second. Closing what is closed does nothing.
    pub fn close(&mut self, peer: PeerId, code: u32, text: &str) {
        self.shut(peer, Farewell::new(code, text), true);
    }

    /// Closes at once, giving up on whatever is not acknowledged.
    pub fn abort(&mut self, peer: PeerId, code: u32, text: &str) {
        self.shut(peer, Farewell::new(code, text), false);
    }

    /// Closes every connection, as [`close`](Self::close) does.
    pub fn close_all(&mut self, code: u32, text: &str) {
        for peer in self.peers().collect::<Vec<_>>() {
            self.close(peer, code, text);
        }
    }

    /// Closes every connection and takes no new ones, for a game that will read no further message.
    /// None is acknowledged from now on, so each peer learns which of its messages were not taken.
    pub fn shut_down(&mut self, code: u32, text: &str) {
        // A client has nothing to stop.
        _ = self.set_accepting(false);
        self.set_intake(Intake::None);
        self.close_all(code, text);
    }

    /// While this is on, every peer is asked to wait, as by [`pause`](Self::pause), and unreliable
    /// messages are refused. So an endpoint that is serviced while the game takes no events holds no
    /// stale state when the game is back.
    pub fn set_loading(&mut self, loading: bool) {
        self.set_intake(if loading {
            Intake::Reliable
        } else {
            Intake::All
        });
    }

    fn set_intake(&mut self, intake: Intake) {
        if self.shared.intake == Intake::None {
            return;
        }
        self.shared.intake = intake;
        for peer in self.peers().collect::<Vec<_>>() {
            if let Some(connection) = self.peers.woken(peer) {
                connection.announce_intake();
            }
        }
    }

    fn shut(&mut self, peer: PeerId, farewell: Farewell, flush: bool) {
        if (self.peers.reconnect(peer)).is_some_and(|it| it.on_close(&farewell, flush)) {
            return;
        }
        if let Some(connection) = self.peers.woken(peer) {
            connection.close(&mut self.shared, farewell, flush);
        } else if self.peers.get(peer).is_some() {
            self.end(peer.slot as usize, CloseReason::Local);
        }
    }

    /// Asks the peer to send nothing until [`resume`](Self::resume). What is on its way still
    /// arrives. The rest waits in the peer's queue for any length of time, except that unreliable
    /// messages give way to newer ones there.
    pub fn pause(&mut self, peer: PeerId) {
        self.set_paused(peer, true);
    }

    /// Lets the peer send again.
    pub fn resume(&mut self, peer: PeerId) {
        self.set_paused(peer, false);
    }

    fn set_paused(&mut self, peer: PeerId, paused: bool) {
        if let Some(connection) = self.peers.woken(peer) {
            connection.set_paused(paused);
        } else if let Some(reconnect) = self.peers.reconnect(peer) {
            reconnect.set_paused(paused);
        }
    }

    /// The bytes a second that may be sent to this peer, after compression and with all headers.
    /// It grows only while it is used, and only a queue on the path brings it under 16 KiB.
    pub fn send_rate(&self, peer: PeerId) -> Option<u64> {
        Some(self.peers.get(peer)?.state.live()?.send_rate())
    }

    /// The bytes that wait to be sent to this peer or acknowledged, with 64 more for each message.
    pub fn unsent(&self, peer: PeerId) -> Option<usize> {
        let peer = self.peers.get(peer)?;
        match &peer.state {
            State::Live(connection) => Some(connection.unsent()),
            State::Dialing(_) => peer.reconnect.as_ref()?.unsent(),
        }
    }

    /// While this is off, new clients see [`CloseReason::Unavailable`] and connections go on.
    pub fn set_accepting(&mut self, accepting: bool) -> Result<(), Error> {
        let listener = self.listener.as_mut().ok_or(Error::NotServer)?;
        listener.set_accepting(accepting);
        Ok(())
    }

    /// Changes the server's keys for new connections.
    pub fn set_identity(&mut self, identity: impl Into<Identity>) -> Result<(), Error> {
        let listener = self.listener.as_mut().ok_or(Error::NotServer)?;
        listener.set_identity(&self.shared.config, identity.into())
    }

    /// Adds a codec or model for new connections. A server takes the first of a client's offers
    /// that it holds; a client offers this one first.
    pub fn add_compression(&mut self, compression: Compression) {
        self.shared.config.compression.insert(0, compression);
    }

    /// Stops offering the [`Compression`] with this name, and says whether there was one.
    /// Connections that use it keep it, and its memory is freed with the last of them.
    pub fn retire_compression(&mut self, name: &str) -> bool {
        let list = &mut self.shared.config.compression;
        list.extract_if(.., |compression| compression.name() == name)
            .count()
            > 0
    }

    /// Starts or stops recording, on every connection.
    pub fn set_tap(&mut self, tap: Option<std::sync::Arc<dyn Tap>>) {
        self.shared.config.tap = tap;
        if let Some(port) = self.server_port {
            self.name_server_port(port);
        }
    }

    /// The port that this endpoint listens on or first connects to, for recordings.
    pub(crate) fn name_server_port(&mut self, port: u16) {
        let port = *self.server_port.get_or_insert(port);
        if let Some(tap) = &self.shared.config.tap {
            tap.server_port(port);
        }
    }

    /// Every peer whose connection has not ended, those still being made included.
    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.peers
            .slots
            .iter()
            .filter(|(_, peer)| !peer.reported)
            .map(|(_, peer)| peer.id)
    }

    /// The connections that the game knows of, or is about to.
    pub(crate) fn peer_count(&self) -> usize {
        self.occupied
    }

    /// Whether this endpoint accepts connections.
    pub fn is_server(&self) -> bool {
        self.listener.is_some()
    }

    /// Whether the endpoint can be dropped without leaving any peer waiting for a goodbye.
    pub fn is_idle(&self) -> bool {
        self.peers.slots.is_empty()
    }

    /// What was agreed with a peer, from the end of its handshake until it closes.
    pub fn info(&self, peer: PeerId) -> Option<PeerInfo> {
        let peer = self.peers.get(peer)?;
        Some(peer.state.live()?.info(peer.route.remote))
    }

    /// One connection's statistics, until it closes.
    pub fn peer_stats(&self, peer: PeerId) -> Option<Stats> {
        Some(self.peers.get(peer)?.state.live()?.statistics())
    }

    /// The whole endpoint's statistics. It visits every connection.
    pub fn stats(&self) -> EndpointStats {
        let mut stats = self.past.clone();
        stats.pending = self.listener.as_ref().map_or(0, |it| it.pending.len());
        let total = &mut stats.total;
        for (_, peer) in &self.peers.slots {
            let State::Live(connection) = &peer.state else {
                continue;
            };
            if peer.reported {
                total.absorb(connection.last_counters());
                continue;
            }
            let one = connection.statistics();
            total.absorb(&one);
            total.queues += one.queues;
            total.rtt = total.rtt.saturating_add(one.rtt);
            total.loss += one.loss;
            stats.connections += 1;
        }
        let count = stats.connections.max(1);
        total.rtt = Duration::from_nanos((total.rtt.as_nanos() / count as u128) as u64);
        total.loss /= count as f64;
        stats
    }

    pub(crate) fn count_shed(&mut self) {
        self.past.total.drops.shed += 1;
    }

    /// Counts a datagram from [`poll_transmit`](Self::poll_transmit) that the socket refused.
    pub(crate) fn count_unsendable(&mut self, to: SocketAddr, error: &dyn std::fmt::Display) {
        self.past.total.drops.unsendable += 1;
        self.log.dropped(self.shared.now, to, error);
    }
}
