//! What one pass over a capture tells the next.

use foldhash::HashMap;

use super::copies::Copies;
use super::summary::Key;
use super::{Endpoint, Summary};

#[derive(Clone, Debug, Default)]
pub(super) struct Hints {
    /// Spares the search for them.
    pub no_duplicates: bool,
    /// The server of each connection that speaks WebSocket.
    pub websockets: HashMap<Key, Endpoint>,
    /// The copies in each flow, by its sender and its receiver.
    pub copies: HashMap<[Endpoint; 2], Copies>,
}

impl Hints {
    pub fn new(summary: &Summary) -> Self {
        let mut hints = Self::default();
        for connection in &summary.connections {
            let (ends, server) = (connection.ends, connection.sniffer.websocket_server());
            if let Some(server) = server.filter(|_| connection.is_whole()) {
                hints.websockets.insert(connection.key(), ends[server]);
            }
            for sender in 0..2 {
                if let Some(copies) = connection.repeats[sender].copies() {
                    hints
                        .copies
                        .insert([ends[sender], ends[1 - sender]], copies);
                }
            }
        }
        let is_duplicates = |warning: &_| matches!(warning, super::Warning::Duplicates(_));
        hints.no_duplicates =
            hints.copies.is_empty() && !summary.warnings.iter().any(is_duplicates);
        hints
    }

    /// Whether a pass with them finds other payloads than one without.
    pub fn change_payloads(&self) -> bool {
        !self.websockets.is_empty() || !self.copies.is_empty()
    }
}
