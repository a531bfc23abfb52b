//! The tickets that take a client from one server to another.
//!
//! Each run of a server has a secret, which its [`Target`] gives to the servers that hand clients
//! to it. They seal the game's state under it, with a secret of the old connection that the client
//! must show that it holds.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use hmac::Mac;
use zeroize::Zeroizing;

use super::expiry::{Issuer, SpentTickets, Stamp, whole_seconds};
use crate::transport::api::keys::parse_hex;
use crate::transport::crypto::{Key, Opener, Secret, derive, hmac, random, truncate};
use crate::transport::time::Time;
use crate::transport::wire::{Attempt, Cursor, read_server, write_server};
use crate::transport::{Error, Server};

/// The most bytes of game state that travel with a client.
pub const MAX_STATE: usize = 896;
/// The most that the client's OPEN holds besides the state.
pub(crate) const OPEN_OVERHEAD: usize = 336;
const PREFIX: &str = "pgtp-target-";

/// What lets other servers hand clients to one server, for as long as it runs. Keep it secret: its
/// holder can make up clients and their state.
#[derive(Clone)]
pub struct Target {
    server: Server,
    secret: Secret,
    /// When it was made, in seconds of that server's monotonic clock.
    made: u32,
}

impl Target {
    /// The server's address and key.
    pub fn server(&self) -> Server {
        self.server
    }

    /// The target as text, which `parse` reads back.
    pub fn reveal(&self) -> String {
        let mut bytes = Zeroizing::new(Vec::with_capacity(128));
        write_server(&mut bytes, &self.server);
        bytes.extend(self.made.to_be_bytes());
        bytes.extend_from_slice(self.secret.as_slice());
        format!("{PREFIX}{}", hex::encode(&*bytes))
    }

    fn read(mut cursor: Cursor) -> Option<Self> {
        let target = Self {
            server: read_server(&mut cursor).ok()?,
            made: cursor.u32().ok()?,
            secret: Secret::new(cursor.array().ok()?),
        };
        cursor.0.is_empty().then_some(target)
    }

    /// A ticket for the client that holds `binding`.
    pub(crate) fn issue(&self, now: Time, by: &Origin, binding: &Secret, state: &[u8]) -> Vec<u8> {
        let id = [&by.issuer[..], &random::<10>()].concat();
        let issued = whole_seconds(now);
        let [steady, current] = by.epochs.map(|epoch| epoch.wrapping_add(issued));
        let times = [issued, steady, current, self.made].map(u32::to_be_bytes);
        let mut ticket = [&id, times.as_flattened(), binding.as_slice(), state].concat();
        Key::new(derive(&self.secret, &id), 0).seal(0, &mut ticket, id.len());
        ticket
    }
}

/// The server that issues a ticket, and its dates.
pub(crate) struct Origin {
    issuer: Issuer,
    epochs: [u32; 2],
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({})", self.server.address)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bytes = Zeroizing::new(parse_hex::<Vec<u8>>(text, PREFIX).ok_or(Error::BadTarget)?);
        let target = Self::read(Cursor(&bytes)).ok_or(Error::BadTarget)?;
        target.server.key.check()?;
        Ok(target)
    }
}

/// What the client shows in this attempt to connect: that it holds `binding`, and the ticket.
pub(crate) fn claim(binding: &Secret, attempt: Attempt, ticket: &[u8]) -> Vec<u8> {
    [&truncate::<16>(hmac(binding, &[&attempt])), ticket].concat()
}

/// A ticket that is good, and not spent yet.
pub(crate) struct ValidTicket {
    stamp: Stamp,
    pub state: Vec<u8>,
}

/// A server's side of the tickets that name it, and of those that it issues.
pub(crate) struct Tickets {
    secret: Secret,
    issuer: Issuer,
    spent: SpentTickets,
}

impl Tickets {
    pub fn new() -> Self {
        Self {
            secret: Secret::new(random()),
            issuer: random(),
            spent: SpentTickets::default(),
        }
    }

    /// Notes that `wall` is the date at `now`.
    pub fn origin(&self, now: Time, wall: SystemTime) -> Origin {
        Origin {
            issuer: self.issuer,
            epochs: self.spent.epochs.note(now, wall),
        }
    }

    pub fn target(&self, now: Time, wall: SystemTime, server: Server) -> Target {
        self.spent.epochs.note(now, wall);
        Target {
            server,
            secret: self.secret.clone(),
            made: whole_seconds(now),
        }
    }

    pub fn check(&self, now: Time, attempt: Attempt, claim: &[u8]) -> Option<ValidTicket> {
        let mut cursor = Cursor(claim);
        let (proof, id): ([u8; 16], [u8; 16]) = (cursor.array().ok()?, cursor.array().ok()?);
        let mut body = Zeroizing::new(Vec::new());
        Opener::new(derive(&self.secret, &id), 0)
            .open(0, &id, cursor.0, &mut body)
            .ok()?;
        let (mut id, mut body) = (Cursor(&id), Cursor(&body));
        let mut seconds = || body.u32().ok();
        let stamp = Stamp {
            issuer: id.array().ok()?,
            serial: id.array().ok()?,
            issued: seconds()?,
            dates: [seconds()?, seconds()?],
            target_made: seconds()?,
        };
        let binding = Secret::new(body.array().ok()?);
        hmac(&binding, &[&attempt])
            .verify_truncated_left(&proof)
            .ok()?;
        self.spent.is_good(now, &stamp).then(|| ValidTicket {
            stamp,
            state: body.0.to_vec(),
        })
    }

    /// Says whether the ticket was still good.
    pub fn spend(&mut self, now: Time, valid: &ValidTicket) -> bool {
        self.spent.spend(now, &valid.stamp)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::transport::PublicKey;
    use crate::transport::time::SECOND;

    const LIFETIME: Time = super::super::expiry::LIFETIME as Time * SECOND;

    #[test]
    fn a_ticket_works_once_for_one_client_on_one_run_until_it_expires() {
        let server = Server {
            address: "192.0.2.1:7".parse().unwrap(),
            key: PublicKey([3; 32]),
        };
        let wall = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
        let (mut tickets, binding) = (Tickets::new(), Secret::new([1; 32]));
        let text = tickets.target(10 * SECOND, wall(5000), server).reveal();
        let target: Target = format!("\u{feff}{text}\r\n").parse().unwrap();
        assert_eq!(target.server(), server);
        assert!(text[..text.len() - 2].parse::<Target>().is_err());

        // An hour later, by both clocks.
        let (origin, now) = (Tickets::new().origin(0, wall(8600)), 3610 * SECOND);
        let ticket = target.issue(0, &origin, &binding, b"state");
        let good = claim(&binding, [1; 8], &ticket);
        let stolen = claim(&Secret::new([2; 32]), [1; 8], &ticket);
        assert!(tickets.check(now, [1; 8], &stolen).is_none());
        assert!(tickets.check(now, [2; 8], &good).is_none());
        assert!(Tickets::new().check(now, [1; 8], &good).is_none());
        assert!(tickets.check(now + LIFETIME, [1; 8], &good).is_none());
        for index in 0..good.len() {
            let mut damaged = good.clone();
            damaged[index] ^= 1;
            assert!(tickets.check(now, [1; 8], &damaged).is_none());
            assert!(tickets.check(now, [1; 8], &good[..index]).is_none());
        }
        let valid = tickets.check(now + LIFETIME - 1, [1; 8], &good).unwrap();
        assert_eq!(valid.state, b"state");
        assert!(tickets.spend(now, &valid) && !tickets.spend(now, &valid));
        assert!(tickets.check(now, [1; 8], &good).is_none());
    }
}
