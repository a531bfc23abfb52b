//! Finds the files that are parts of one capture, as `tcpdump -C` and `dumpcap -b` write them.

use std::net::IpAddr;
use std::time::Duration;

use foldhash::HashSet;

use super::Summary;
use super::summary::Key;

/// This many of a file's busiest connections are compared.
const COMPARED: usize = 256;
/// A connection goes on in a file that starts at most this much later. Files between may be missing.
const LONGEST_GAP: Duration = Duration::from_secs(3600);
/// Each run of a game numbers its recorded connections afresh, so only a file that was cut goes on.
const LONGEST_CUT: Duration = Duration::from_secs(1);
/// A file with no game in it belongs to one that it is this close to, and that has one of its hosts.
const LONGEST_LULL: Duration = Duration::from_secs(60);
/// Capture tools write each interface's frames in batches, so parts may overlap by this much.
const OVERLAP: Duration = Duration::from_millis(500);

/// What joining needs to know of a file.
#[derive(Clone, Debug)]
pub struct Part {
    start: Duration,
    end: Duration,
    connections: HashSet<Key>,
    hosts: HashSet<IpAddr>,
    /// How much of a game its likeliest connection is.
    score: f64,
    is_recording: bool,
}

impl Part {
    /// From what [`read`](super::read) found in the file.
    pub fn new(summary: &Summary) -> Self {
        let all = summary.connections.iter();
        let busiest = all.clone().take(COMPARED);
        Self {
            start: summary.start(),
            end: all.clone().map(|it| it.last).max().unwrap_or_default(),
            connections: busiest.clone().map(|it| it.key()).collect(),
            hosts: busiest
                .flat_map(|it| it.ends)
                .map(|end| end.address)
                .collect(),
            is_recording: all.clone().any(|it| it.is_recorded()),
            score: all.map(|it| it.score()).fold(0.0, f64::max),
        }
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        let overlap = OVERLAP.min((self.end - self.start) / 10);
        let gap = next.start.saturating_sub(self.end);
        let is_lull = 20.0 * self.score.min(next.score) < self.score.max(next.score);
        next.start > self.start
            && next.start >= self.end - overlap
            && (gap <= LONGEST_CUT || !next.is_recording)
            && (gap <= LONGEST_GAP && !self.connections.is_disjoint(&next.connections)
                || gap <= LONGEST_LULL && is_lull && !self.hosts.is_disjoint(&next.hosts))
    }

    /// Sorts files into captures. Each is a list of indices in the order of time, for
    /// [`Capture::join`](super::Capture::join); the lists keep the order of the files.
    pub fn group(parts: Vec<Self>) -> Vec<Vec<usize>> {
        let mut parts = Vec::from_iter(parts.into_iter().enumerate());
        parts.sort_by_key(|(_, part)| part.start);
        let mut captures = Vec::<(Self, Vec<usize>)>::new();
        for (index, part) in parts {
            let earlier = captures
                .iter_mut()
                .filter(|(so_far, _)| so_far.is_continued_by(&part));
            match earlier.max_by_key(|(so_far, _)| so_far.end) {
                Some((so_far, indices)) => {
                    so_far.end = so_far.end.max(part.end);
                    so_far.score = so_far.score.max(part.score);
                    so_far.connections.extend(part.connections);
                    so_far.hosts.extend(part.hosts);
                    indices.push(index);
                }
                None => captures.push((part, vec![index])),
            }
        }
        let mut groups = Vec::from_iter(captures.into_iter().map(|(_, indices)| indices));
        groups.sort_by_key(|indices| indices.iter().min().copied());
        groups
    }
}
