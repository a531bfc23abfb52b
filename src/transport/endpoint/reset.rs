//! Tells a peer that its connection is gone, and believes the same from a peer that proves it.
//!
//! Each end gives its peer a token inside the sealed connection. It keeps no copy: it can work the
//! token out again from a secret, and shows it only when it has no connection with that id.

use std::net::SocketAddr;

use super::{Endpoint, MAX_ANSWERS};
use crate::transport::Route;
use crate::transport::crypto::{hmac, truncate};
use crate::transport::framing::Discard;
use crate::transport::wire::{Reset, ResetToken, address_bytes};

impl Endpoint {
    /// The token for a connection whose peer names the key with this hint, or none with zeros.
    ///
    /// A server's is bound to both addresses. So a stranger who asks gets one that is of no use, even
    /// from another server that holds the same key.
    fn reset_token(&self, id: [u8; 4], hint: [u8; 4], route: Route) -> ResetToken {
        let ip = route.local.unwrap_or(self.local_addr.ip());
        let (secret, local) = match self.listener.as_ref().and_then(|it| it.find_key(hint)) {
            Some(key) => (&key.secret, SocketAddr::new(ip, self.local_addr.port())),
            None => (&self.secret, Self::UNBOUND),
        };
        let (remote, local) = (address_bytes(route.remote), address_bytes(local));
        truncate(hmac(secret, &[b"pgtp reset", &id, &remote, &local]))
    }

    pub(super) fn issue_reset_token(&mut self, slot: usize) {
        let peer = &self.peers.slots[slot];
        let token = peer
            .state
            .live()
            .map(|it| self.reset_token(it.id(), it.key_hint(), peer.route));
        if let Some((connection, token)) = self.peers.slots[slot].state.live_mut().zip(token) {
            connection.set_reset_token(token);
        }
    }

    /// Answers are never longer than what drew them, and few, so they amplify nothing.
    pub(super) fn send_reset(&mut self, route: Route, reset: Reset) {
        if self.answers.len() < MAX_ANSWERS / 2 && self.resets.take(self.shared.now) {
            self.answers.push_back((route, reset.bytes()));
        }
    }

    #[inline(never)]
    pub(super) fn handle_reset(
        &mut self,
        slot: Option<usize>,
        route: Route,
        reset: Reset,
    ) -> Result<(), Discard> {
        let connection =
            slot.and_then(|slot| Some((slot, self.peers.slots[slot].state.live_mut()?)));
        match (reset, connection) {
            (Reset::Query { id, .. }, Some((_, connection))) if connection.id() == id => {}
            (Reset::Query { id, hint }, _) => {
                let pending =
                    (self.listener.as_ref()).is_some_and(|it| it.awaits(route.remote, id));
                if !pending && self.peers.find_migrating(id, 0).is_none() {
                    let token = self.reset_token(id, hint, route);
                    self.send_reset(route, Reset::Proof { id, token });
                }
            }
            (_, None) => return Err(Discard::Unexpected),
            (Reset::Unknown, Some((slot, connection))) => {
                if let Some(query) = connection.on_reset_claim(self.shared.now) {
                    self.peers.wake(slot);
                    self.send_reset(self.peers.slots[slot].route, query);
                }
            }
            (Reset::Proof { id, token }, Some((slot, connection))) => {
                connection.on_reset_proof(id, token)?;
                self.settle(slot);
            }
        }
        Ok(())
    }
}
