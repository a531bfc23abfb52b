//! What a client keeps from one server to the next.

use zeroize::Zeroizing;

use super::HeldMessages;
use crate::transport::{CloseReason, Farewell, Server};

/// What the game has asked of a connection that is still being made.
#[derive(Default)]
pub(crate) struct Requests {
    /// Set between the two servers of a hand-off.
    pub held: Option<HeldMessages>,
    pub paused: bool,
    pub close: Option<Farewell>,
}

pub(crate) struct Reconnect {
    token: Zeroizing<Vec<u8>>,
    /// Those not tried yet.
    backups: Vec<Server>,
    requests: Requests,
}

impl Reconnect {
    pub fn new(token: &[u8]) -> Box<Self> {
        Box::new(Self {
            token: token.to_vec().into(),
            backups: Vec::new(),
            requests: Requests::default(),
        })
    }

    pub fn token(&self) -> &[u8] {
        &self.token
    }

    pub fn unsent(&self) -> Option<usize> {
        self.requests.held.as_ref().map(HeldMessages::charge)
    }

    /// Where the game's messages go, if it is between two servers and has not closed.
    pub fn held(&mut self) -> Option<&mut HeldMessages> {
        let is_open = self.requests.close.is_none();
        self.requests.held.as_mut().filter(|_| is_open)
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.requests.paused = paused;
    }

    /// The game closes, and so goes to no backup. Says whether that must wait, since what was sent
    /// has yet to go to the next server.
    pub fn on_close(&mut self, farewell: &Farewell, flush: bool) -> bool {
        self.backups.clear();
        let waits = flush && self.requests.held.is_some();
        if waits {
            self.requests.close.get_or_insert_with(|| farewell.clone());
        }
        waits
    }

    /// The old server has sent this client on.
    pub fn on_handed_off(&mut self, held: Option<HeldMessages>, paused: bool) {
        self.requests = Requests {
            held,
            paused,
            close: None,
        };
    }

    /// A server has answered. Gives what the new connection is to do.
    pub fn on_welcome(&mut self, backups: Vec<Server>) -> Requests {
        if self.requests.close.is_none() {
            self.backups = backups;
        }
        std::mem::take(&mut self.requests)
    }

    /// No server has answered. Gives the messages that will never leave.
    pub fn on_unanswered(&mut self) -> Option<HeldMessages> {
        std::mem::take(&mut self.requests).held
    }

    /// A connection has ended. Only if its server seems to be gone are the backups still of use.
    pub fn on_ended(&mut self, reason: &CloseReason) {
        use CloseReason::{Reset, Timeout, Unreachable};
        if !matches!(reason, Timeout | Reset | Unreachable) {
            self.backups.clear();
        }
    }

    pub fn next_backup(&mut self) -> Option<Server> {
        (!self.backups.is_empty()).then(|| self.backups.remove(0))
    }
}
