//! One connection's part in a hand-off.

use super::HeldMessages;
use super::ticket::{MAX_STATE, OPEN_OVERHEAD, Origin, Target};
use crate::transport::Error;
use crate::transport::crypto::Secret;
use crate::transport::time::Time;
use crate::transport::wire::Redirect;

/// What a ticket is made from. That is done last, so that the wait does not use up its life.
pub(crate) struct Departure {
    pub target: Target,
    pub state: Vec<u8>,
    pub origin: Origin,
}

impl Departure {
    /// The ticket must fit in the client's OPEN.
    pub fn check(&self, max_datagram: u16) -> Result<(), Error> {
        let limit = MAX_STATE.min(usize::from(max_datagram) - OPEN_OVERHEAD);
        match self.state.len() {
            length if length > limit => Err(Error::StateTooLong { length, limit }),
            _ => Ok(()),
        }
    }
}

/// How the connection's messages are getting on.
pub(crate) struct Progress {
    /// The messages that have come, and the bytes in reassembly.
    pub received: (u64, usize),
    pub all_acknowledged: bool,
    pub peer_paused: bool,
}

pub(crate) enum Action {
    /// Tell the peer that [`HandOff::says_leaving`] has changed.
    Probe,
    /// Close, as the peer has held things up for too long.
    GiveUp,
}

enum State {
    /// The server waits for the client to drain. `until` was set when so much had been received.
    Draining {
        until: Time,
        received: (u64, usize),
    },
    Drained,
    /// The server waits for its last messages to arrive: to `until`, if the client pauses.
    Departing {
        until: Time,
        departure: Departure,
    },
    /// The client holds new messages for the next server.
    Holding {
        held: HeldMessages,
        drained: bool,
        redirect: Option<Box<Redirect>>,
    },
}

/// Each `deadline` or `until` is when to give up if nothing moves from now on.
#[derive(Default)]
pub(crate) struct HandOff(Option<Box<State>>);

impl HandOff {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.0.is_some()
    }

    /// What this end's probes and answers say.
    pub fn says_leaving(&self) -> bool {
        !matches!(
            self.0.as_deref(),
            None | Some(State::Holding { drained: false, .. })
        )
    }

    /// Server: the game asks for the client to drain, which a probe must tell it.
    pub fn drain(&mut self, until: Time, Progress { received, .. }: Progress) {
        self.0 = Some(Box::new(State::Draining { until, received }));
    }

    /// Server: the client says that it has drained. Says whether that is news for the game.
    pub fn on_drained(&mut self) -> bool {
        match self.0.as_deref_mut() {
            Some(state @ State::Draining { .. }) => *state = State::Drained,
            _ => return false,
        }
        true
    }

    /// Server: the game names the next server.
    pub fn depart(&mut self, until: Time, departure: Departure) -> Result<(), Error> {
        let Some(state @ State::Drained) = self.0.as_deref_mut() else {
            return Err(Error::NotDrained);
        };
        *state = State::Departing { until, departure };
        Ok(())
    }

    /// Server: the ticket for the client that holds `binding`.
    pub fn ticket(&self, now: Time, binding: &Secret) -> Option<Vec<u8>> {
        let State::Departing { departure: it, .. } = self.0.as_deref()? else {
            return None;
        };
        Some(it.target.issue(now, &it.origin, binding, &it.state))
    }

    /// Client: new messages are to join these, unless some are held already.
    pub fn hold(&mut self, held: HeldMessages) {
        self.0.get_or_insert_with(|| {
            Box::new(State::Holding {
                held,
                drained: false,
                redirect: None,
            })
        });
    }

    /// Client: the server names the next. Says whether this end had drained, and so can go.
    pub fn on_redirect(&mut self, next: Box<Redirect>) -> bool {
        let Some(State::Holding {
            drained: true,
            redirect,
            ..
        }) = self.0.as_deref_mut()
        else {
            return false;
        };
        *redirect = Some(next);
        true
    }

    /// Probes wake the connection often enough for these waits.
    pub fn poll(&mut self, now: Time, deadline: Time, progress: Progress) -> Option<Action> {
        match self.0.as_deref_mut()? {
            State::Holding { drained, .. } if !*drained && progress.all_acknowledged => {
                *drained = true;
                return Some(Action::Probe);
            }
            State::Draining { until, received } if *received != progress.received => {
                (*until, *received) = (deadline, progress.received);
            }
            State::Departing { until, .. } if !progress.peer_paused => *until = deadline,
            State::Draining { until, .. } | State::Departing { until, .. } if *until <= now => {
                return Some(Action::GiveUp);
            }
            _ => {}
        }
        None
    }

    pub fn held(&self) -> Option<&HeldMessages> {
        match self.0.as_deref()? {
            State::Holding { held, .. } => Some(held),
            _ => None,
        }
    }

    #[inline]
    pub fn held_mut(&mut self) -> Option<&mut HeldMessages> {
        match self.0.as_deref_mut()? {
            State::Holding { held, .. } => Some(held),
            _ => None,
        }
    }

    /// Ends the hand-off. On a client, gives what it held, and where it was told to go.
    pub fn end(&mut self) -> (Option<HeldMessages>, Option<Box<Redirect>>) {
        match self.0.take().map(|state| *state) {
            Some(State::Holding { held, redirect, .. }) => (Some(held), redirect),
            _ => (None, None),
        }
    }
}
