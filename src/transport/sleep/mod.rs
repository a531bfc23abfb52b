//! Holds datagrams back while the client's radio sleeps.
//!
//! The client announces a schedule. The server sends in bursts on it, and ends each with a marker
//! that promises silence until the next. The radio sleeps only on such a promise.

mod cadence;
mod client;
mod duty_cycle;
mod rtt_floor;
mod server;
mod turn;

use client::Client;
pub(crate) use duty_cycle::{DutyCycle, Needs};
use server::Server;
pub(crate) use turn::{Action, Permit, Snapshot};

use super::path::Path;
use super::time::Time;
use super::wire::Type;
use super::wire::sleep::{Announcement, Marker};
use crate::power::NetworkState;

/// The radio that all of an endpoint's connections share, if it may sleep.
pub(crate) type Radio = Option<Box<DutyCycle>>;

/// One connection's schedule. A server's starts with the first announcement.
pub(crate) enum Sleep {
    Off,
    Client(Box<Client>),
    Server(Box<Server>),
}

impl Sleep {
    pub fn new(is_server: bool, radio: &Radio) -> Self {
        match radio {
            Some(_) if !is_server => Self::Client(Box::default()),
            _ => Self::Off,
        }
    }

    #[inline]
    pub fn is_off(&self) -> bool {
        matches!(self, Self::Off)
    }

    /// The game has sent a message.
    pub fn on_queued(&mut self, now: Time, priority: u8, radio: &mut Radio) {
        match (self, radio) {
            (Self::Server(server), _) => server.on_queued(now),
            (Self::Client(_), Some(radio)) => radio.note_message(now, Some(priority)),
            _ => {}
        }
    }

    pub fn on_received(&mut self, now: Time, kind: Type, radio: &mut Radio) {
        match (self, radio) {
            (Self::Server(server), _) if kind == Type::Close => server.on_close(),
            (Self::Client(client), Some(radio)) if kind != Type::Sleep => {
                client.on_received(now);
                if kind == Type::Data {
                    radio.note_message(now, None);
                }
            }
            _ => {}
        }
    }

    /// `timeout` is the longest outage that the connection survives.
    pub fn on_announcement(&mut self, now: Time, announcement: Announcement, timeout: Time) {
        if self.is_off() {
            *self = Self::Server(Box::new(Server::new(timeout)));
        }
        if let Self::Server(server) = self {
            server.on_announcement(now, announcement);
        }
    }

    /// `path` is given the marker's round trip.
    pub fn on_marker(&mut self, now: Time, marker: Marker, path: &mut Path, radio: &Radio) {
        if let (Self::Client(client), Some(radio)) = (self, radio) {
            client.on_marker(now, marker, path, radio.unpolled);
            path.hold = client.hold;
        }
    }

    /// Starts a turn to send.
    pub fn permit(&mut self, now: Time, connection: &Snapshot, radio: &Radio) -> Permit {
        match (self, radio) {
            (Self::Server(server), _) => server.permit(now),
            (Self::Client(client), Some(radio)) => client.permit(now, connection, radio),
            _ => Permit::Everything,
        }
    }

    /// The connection was permitted everything, and has sent a datagram or had none.
    pub fn on_turn(&mut self, now: Time, sent: bool, connection: &Snapshot) {
        if let Self::Client(client) = self {
            client.on_turn(now, sent, connection);
        }
    }

    /// Ends a turn in which nothing else was sent.
    pub fn poll(&mut self, now: Time, connection: &Snapshot, radio: &mut Radio) -> Option<Action> {
        match (self, radio) {
            _ if !connection.carries_messages => None,
            (Self::Server(server), _) => server.poll(now, connection),
            (Self::Client(client), Some(radio)) => client.poll(now, connection, radio),
            _ => None,
        }
    }

    /// How much longer than a round trip an answer may take.
    pub fn hold(&self) -> Time {
        match self {
            Self::Client(client) => client.hold,
            _ => 0,
        }
    }

    /// When the next turn is, given when it would be with no schedule.
    #[inline]
    pub fn deadline(&self, carries_messages: bool, awake: Time) -> Time {
        match self {
            Self::Client(client) if carries_messages => client.deadline(awake),
            Self::Server(server) => server.silent_until().unwrap_or(awake),
            _ => awake,
        }
    }

    /// What this connection asks of the radio.
    pub fn needs(&self, connection: &Snapshot) -> Needs {
        match self {
            Self::Client(client) => client.needs(connection),
            _ => Needs::awake(NetworkState::Good),
        }
    }
}
