//! What a handshake settles.

use crate::codec::Direction;
use crate::codec::compression::Agreed;
use crate::transport::crypto::Secret;
use crate::transport::framing::Framer;
use crate::transport::wire::Parameters;
use crate::transport::{History, PublicKey};

/// All but the keys.
pub(crate) struct Agreement {
    /// In which this end sends.
    pub direction: Direction,
    pub own: Parameters,
    pub theirs: Parameters,
    /// Down, then up.
    pub codecs: [Agreed; 2],
    pub server_key: Option<PublicKey>,
}

/// What a connection keeps of that, besides what its parts do.
pub(crate) struct Negotiated {
    pub server_key: Option<PublicKey>,
    pub fell_back: bool,
    pub history: History,
    /// This end asked for more history than that.
    pub history_refused: bool,
}

impl Negotiated {
    /// The hint of the server's key or of the client's, which has none.
    pub fn key_hint(&self, of_server: bool) -> [u8; 4] {
        let key = self.server_key.filter(|_| of_server);
        key.map_or([0; 4], |key| key.hint())
    }
}

impl Agreement {
    pub fn history(&self) -> History {
        self.own.history.intersection(self.theirs.history)
    }

    pub fn summary(&self) -> Negotiated {
        let compresses = self.codecs.iter().any(|it| it.method.is_some());
        Negotiated {
            server_key: self.server_key,
            fell_back: self.codecs.iter().any(|it| it.fell_back),
            history: self.history(),
            history_refused: compresses && self.history() != self.own.history,
        }
    }

    /// `secrets` are for sending, then for receiving.
    pub(super) fn framer(&self, id: [u8; 4], secrets: Option<[Secret; 2]>) -> Framer {
        let first = [self.own, self.theirs].map(|it| it.first_number.into());
        Framer::new(id, secrets, first)
    }
}
