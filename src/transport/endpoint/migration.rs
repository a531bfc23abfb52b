//! Finds a client that sends from a new address, and moves it there once that is proven.

use super::{Endpoint, MAX_ANSWERS};
use crate::transport::framing::Arrival;
use crate::transport::migration::Validation;
use crate::transport::wire::Header;
use crate::transport::{Event, Route};

impl Endpoint {
    /// Client: says that this machine's address may have changed, so that each sealed connection
    /// shows the server the new one at once. Otherwise that takes half a second of silence.
    pub fn address_changed(&mut self) {
        for peer in self.peers().collect::<Vec<_>>() {
            if let Some(connection) = self.peers.woken(peer).filter(|it| !it.is_server()) {
                connection.change_route();
            }
        }
    }

    /// Takes a datagram that is not from its connection's address, and says whether it had one.
    #[inline(never)]
    pub(super) fn handle_migration(
        &mut self,
        route: Route,
        header: Header,
        datagram: &[u8],
        decrypted: &mut Vec<u8>,
    ) -> bool {
        let Some(id) = header.connection_id(datagram) else {
            return false;
        };
        let mut from = 0;
        while let Some(slot) = self.peers.find_migrating(id, from) {
            from = slot + 1;
            if let Some(connection) = self.peers.slots[slot].state.live_mut()
                && let Ok(arrival) = connection.open(self.shared.now, header, datagram, decrypted)
            {
                self.validate_path(slot, route, &arrival);
                self.deliver(slot, &arrival, datagram);
                return true;
            }
        }
        false
    }

    /// Challenges the new address that an authentic datagram came from, or moves the client there.
    pub(super) fn validate_path(&mut self, slot: usize, route: Route, arrival: &Arrival) {
        let peer = &mut self.peers.slots[slot];
        let Some(connection) = peer.state.live_mut() else {
            return;
        };
        match connection.on_new_path(&self.secret, route.remote, arrival) {
            Some(Validation::Challenge(challenge)) if self.answers.len() < MAX_ANSWERS => {
                let mut datagram = Vec::new();
                connection.write_path(challenge, &mut datagram);
                self.answers.push_back((route, datagram));
            }
            Some(Validation::Proven) => {
                // A NAT that changes only the port leaves the path as it was.
                if peer.route.remote.ip() != route.remote.ip() {
                    connection.change_route();
                }
                if !peer.reported {
                    self.shared.events.push(Event::Moved {
                        peer: peer.id,
                        address: route.remote,
                    });
                }
                self.peers.reroute(slot, route);
                self.issue_reset_token(slot);
            }
            _ => {}
        }
    }
}
