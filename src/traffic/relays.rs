//! Finds connections that are two legs of one, on either side of a relay, a proxy or NAT.
//!
//! A server may send all its players the same bytes, and bots may all answer alike. So equal
//! payloads are not enough: they must also pass from one leg to the other.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::summary::Connection;

/// The places in its flow of the payloads that are compared. A flood of short flows has none.
const SAMPLED: std::ops::Range<u64> = 4..68;
const MAX_SAMPLES: usize = 1 << 18;
const LEAST_MATCHES: usize = 8;
const LONGEST_DELAY: Duration = Duration::from_secs(1);

/// A connection's number, and the end that sends.
type FlowId = (u64, usize);

#[derive(Default)]
pub(super) struct Relays {
    /// A payload's hash, its time, and its flow.
    samples: Vec<(u64, Duration, FlowId)>,
}

impl Relays {
    /// `place` counts the flow's earlier payloads.
    #[inline]
    pub fn add(&mut self, flow: FlowId, place: u64, time: Duration, payload: &[u8]) {
        if SAMPLED.contains(&place) && self.samples.len() < MAX_SAMPLES {
            self.samples
                .push((FixedState::default().hash_one(payload), time, flow));
        }
    }

    /// Points each later leg at the one before it, where the end that sends more comes first.
    pub fn mark_later_legs(mut self, connections: &mut [Connection]) {
        self.samples.sort_unstable();
        let mut votes = HashMap::<_, usize>::default();
        for pair in self.samples.windows(2) {
            let [(hash, _, one), (next, _, other)] = [pair[0], pair[1]];
            if hash == next && one.0 != other.0 {
                *votes.entry((one.min(other), one.max(other))).or_default() += 1;
            }
        }
        votes.retain(|_, votes| *votes >= LEAST_MATCHES / 2);
        let mut pairs = Vec::from_iter(votes.into_keys());
        if pairs.is_empty() {
            return;
        }
        pairs.sort_unstable();
        let mut flows = Flows::default();
        for (hash, time, flow) in self.samples {
            flows.0.entry(flow).or_default().entry(hash).or_insert(time);
        }
        let indices: HashMap<u64, usize> =
            connections.iter().map(|it| it.number).zip(0..).collect();
        for (one, other) in pairs {
            let (Some(&a), Some(&b)) = (indices.get(&one.0), indices.get(&other.0)) else {
                continue;
            };
            // Turn both to the direction that carries more.
            let sent = connections[a].sent;
            let turn = usize::from(sent[1 - one.1].bytes > sent[one.1].bytes);
            let legs = [(a, one.1 ^ turn), (b, other.1 ^ turn)];
            for [(first, from), (second, again)] in [legs, [legs[1], legs[0]]] {
                if flows.is_relayed((&connections[first], from), (&connections[second], again)) {
                    connections[second].relayed_from = Some(connections[first].number);
                }
            }
        }
    }
}

/// When each flow first carried each payload.
#[derive(Default)]
struct Flows(HashMap<FlowId, HashMap<u64, Duration>>);

impl Flows {
    /// Whether what `from` sends in the first connection goes on from `again` in the second.
    fn is_relayed(
        &self,
        (first, from): (&Connection, usize),
        (second, again): (&Connection, usize),
    ) -> bool {
        let (origin, arrival, departure) =
            (first.ends[from], first.ends[1 - from], second.ends[again]);
        if self.follows((first.number, from), (second.number, again)) != Some(true) {
            return false;
        }
        // A server that hands two players each other's packets is still their server.
        let [there, back] = [from, 1 - from].map(|sender| first.sent[sender].bytes);
        if arrival == departure && 2 * there < 3 * back {
            return false;
        }
        let answers = self.follows((second.number, 1 - again), (first.number, 1 - from));
        answers
            .unwrap_or(arrival.address == departure.address && origin.address != departure.address)
    }

    /// Whether most of the payloads of one flow come in the other soon after, if there are enough.
    fn follows(&self, earlier: FlowId, later: FlowId) -> Option<bool> {
        let (earlier, later) = (self.0.get(&earlier)?, self.0.get(&later)?);
        let soon = |&(hash, &time): &(&u64, &Duration)| {
            let delay = later.get(hash).and_then(|again| again.checked_sub(time));
            delay.is_some_and(|delay| delay <= LONGEST_DELAY)
        };
        let fewer = earlier.len().min(later.len());
        (fewer >= LEAST_MATCHES).then(|| 4 * earlier.iter().filter(soon).count() >= 3 * fewer)
    }
}
