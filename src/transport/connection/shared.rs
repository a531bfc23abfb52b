//! What an endpoint lends to its connections.

use super::flood::Flood;
use crate::transport::channel::{EventQueue, Intake, SendBudget};
use crate::transport::compression::Budget;
use crate::transport::sleep::{DutyCycle, Radio};
use crate::transport::time::{Time, nanos};
use crate::transport::{Config, Error};

/// A client has few peers and has chosen them, so it spends this much more time on their coding.
const CLIENT_CODING: u64 = 4;

pub(crate) struct Shared {
    pub now: Time,
    pub config: Config,
    pub radio: Radio,
    /// When the socket was last known to be empty.
    pub polled_at: Time,
    pub intake: Intake,
    pub coding: Budget,
    pub events: EventQueue,
    pub(super) flood: Flood,
    pub(super) send_budget: SendBudget,
    pub(super) compressed: Vec<u8>,
    pub(super) decompressed: Vec<u8>,
}

impl Shared {
    pub fn new(config: Config, is_server: bool) -> Result<Self, Error> {
        config.check()?;
        let coding_rate =
            config.limits.coding_rate as u64 * if is_server { 1 } else { CLIENT_CODING };
        let radio = config.power.as_ref().map(DutyCycle::new).transpose()?;
        Ok(Self {
            now: 0,
            radio: radio.map(Box::new),
            polled_at: 0,
            intake: Intake::All,
            coding: Budget::new(coding_rate),
            events: EventQueue::default(),
            flood: Flood::new(),
            send_budget: SendBudget::new(config.limits.total_send_queue),
            compressed: Vec::new(),
            decompressed: Vec::new(),
            config,
        })
    }

    /// How long a peer that is still heard may hold things up.
    pub(super) fn stall_timeout(&self) -> Time {
        3 * nanos(self.config.timeout)
    }

    pub(super) fn stall_deadline(&self) -> Time {
        self.now.saturating_add(self.stall_timeout())
    }
}
