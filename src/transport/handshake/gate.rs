//! Decides which OPENs are worth a handshake. It keeps no state for any one of them.

use std::net::{IpAddr, SocketAddr};

use hmac::Mac;

use crate::transport::crypto::{hmac, random, truncate};
use crate::transport::time::{RateLimit, SECOND, Time};
use crate::transport::wire::{Attempt, Cookie, Open, address_bytes};

/// A cookie is good in the period in which it was made, and in the next.
const COOKIE_PERIOD: Time = 15 * SECOND;

pub(super) enum Verdict {
    Pass,
    Challenge(Cookie),
    Drop,
}

pub(super) struct Gate {
    secret: [u8; 32],
    /// For OPENs with no cookie. Spoofed floods use up only this.
    unproven: RateLimit,
    proven: RateLimit,
    /// Sources share these by a keyed hash, so that no one source takes all of `proven`.
    sources: Box<[RateLimit; 256]>,
}

impl Gate {
    pub fn new(rate: u32) -> Self {
        let (rate, tenth) = (u64::from(rate), u64::from(rate) / 10);
        Self {
            secret: random(),
            unproven: RateLimit::new(tenth, tenth),
            proven: RateLimit::new(rate - tenth, rate / 4),
            sources: Box::new([RateLimit::new(tenth, tenth); 256]),
        }
    }

    fn cookie(&self, period: u64, from: SocketAddr, attempt: Attempt) -> impl Mac + use<> {
        hmac(
            &self.secret,
            &[&period.to_be_bytes(), &address_bytes(from), &attempt],
        )
    }

    /// One IPv4 address, or one IPv6 subnet, is one source.
    fn source(&mut self, from: SocketAddr) -> &mut RateLimit {
        let mac = match from.ip().to_canonical() {
            IpAddr::V4(address) => hmac(&self.secret, &[&address.octets()]),
            IpAddr::V6(address) => hmac(&self.secret, &[&address.octets()[..8]]),
        };
        &mut self.sources[usize::from(truncate::<1>(mac)[0])]
    }

    /// With `needs_proof`, only a cookie will do.
    pub fn judge(
        &mut self,
        now: Time,
        from: SocketAddr,
        open: &Open,
        needs_proof: bool,
    ) -> Verdict {
        let period = now / COOKIE_PERIOD;
        let made_in = |period| {
            self.cookie(period, from, open.attempt)
                .verify_truncated_left(&open.cookie)
                .is_ok()
        };
        if open.cookie != Cookie::default() && (made_in(period) || made_in(period.wrapping_sub(1)))
        {
            let allowed =
                self.proven.allows(now) && self.source(from).take(now) && self.proven.take(now);
            return if allowed {
                Verdict::Pass
            } else {
                Verdict::Drop
            };
        }
        if !needs_proof && self.unproven.take(now) {
            return Verdict::Pass;
        }
        Verdict::Challenge(truncate(self.cookie(period, from, open.attempt)))
    }
}
