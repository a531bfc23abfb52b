//! Windows, aggregates and thresholds. Frames are 10 ms apart.

use std::io::Cursor;

use pgtp::traffic::stats::{self, MAX_FLOWS, Settings, Stats, Subject};
use pgtp::traffic::{Capture, Filter, Histogram};

use crate::build::*;

fn open(file: Vec<u8>) -> Capture<Cursor<Vec<u8>>> {
    Capture::open(Cursor::new(file), Filter::default()).unwrap()
}

fn analyse(frames: &[Vec<u8>], settings: Settings) -> Stats {
    stats::analyse(&mut open(pcap(RAW, frames)), &settings, |_, _, _| {}).unwrap()
}

fn windows_of(packets: u64) -> Settings {
    Settings {
        window: packets.try_into().unwrap(),
        ..Settings::default()
    }
}

fn counts(histogram: &Histogram) -> Vec<(u64, u64)> {
    histogram
        .bins()
        .map(|bin| (bin.value as u64, bin.count))
        .collect()
}

#[test]
fn a_gap_belongs_to_the_window_of_its_later_packet() {
    let reply = udp(CLIENT, SERVER, b"r");
    let frames = [
        down(b"ab"),
        down(b"ab"),
        reply,
        down(b"abcd"),
        down(b"ab"),
        down(b"ab"),
    ];
    let mut seen = Vec::new();
    let stats = stats::analyse(
        &mut open(pcap(RAW, &frames)),
        &windows_of(2),
        |subject, number, w| {
            if let Subject::From(_) = subject {
                seen.push((
                    number,
                    counts(&w.lengths),
                    counts(&w.gaps),
                    w.bits_per_second().map(f64::round),
                ));
            }
        },
    );
    assert_eq!(
        seen,
        [
            (0, vec![(30, 2)], vec![(10, 1)], Some(24_000.0)),
            (
                1,
                vec![(30, 1), (32, 1)],
                vec![(10, 1), (20, 1)],
                Some(16_533.0)
            ),
            (2, vec![(30, 1)], vec![(10, 1)], Some(24_000.0)),
        ]
    );
    let [from, to] = &stats.unwrap().aggregates[..] else {
        panic!()
    };
    assert_eq!(counts(&from.whole.gaps), [(10, 3), (20, 1)]);
    assert_eq!(from.whole.packets_per_second(), Some(80.0));
    assert_eq!(to.whole.packets_per_second(), None);
}

#[test]
fn history_joins_windows_and_loses_no_packet() {
    let stats = analyse(&vec![down(b"a"); 1000], windows_of(3));
    let history = &stats.aggregates[0].history;
    assert_eq!((history.len(), history[0].packets), (56, 18));
    assert_eq!(
        history.iter().map(|window| window.packets).sum::<u64>(),
        1000
    );
}

#[test]
fn flows_that_are_left_out_still_count_in_the_aggregate() {
    let mut frames = vec![down(b"a"); 200];
    frames.extend((0..1100).map(|port| udp(SERVER, (3, 40000 + port), b"a")));
    let summary = |min_packets| {
        let stats = analyse(
            &frames,
            Settings {
                min_packets,
                ..Settings::default()
            },
        );
        assert_eq!(stats.aggregates[0].whole.packets, 1300);
        (stats.flows.len(), stats.below_threshold, stats.over_limit)
    };
    assert_eq!(summary(None), (1, 1100, 0));
    assert_eq!(summary(Some(201)), (0, 1101, 0));
    assert_eq!(summary(Some(1)), (MAX_FLOWS, 0, 101));
    assert_eq!(analyse(&frames[1..9], Settings::default()).flows.len(), 1);
}

#[test]
fn a_packet_seen_at_two_hops_counts_once() {
    let mut forwarded = down(b"a");
    forwarded[8] -= 1;
    let stats = analyse(&[down(b"a"), forwarded, down(b"b")], Settings::default());
    assert_eq!(counts(&stats.flows[0].whole.gaps), [(20, 1)]);
}

#[test]
fn a_time_that_steps_back_gives_a_gap_of_zero() {
    let frames = vec![down(b"a"); 3];
    let file = [pcap(RAW, &frames), pcap(RAW, &frames[..1])[24..].to_vec()].concat();
    let stats = stats::analyse(&mut open(file), &Settings::default(), |_, _, _| {}).unwrap();
    assert_eq!(counts(&stats.flows[0].whole.gaps), [(0, 1), (10, 2)]);
    assert_eq!(stats.flows[0].out_of_order, 1);
}

#[test]
fn random_bytes_are_opaque_unless_they_repeat_or_only_open_the_flow() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut noise = |length| Vec::from_iter((0..length).map(|_| random.u8(..)));
    let is_opaque = |frames: &[Vec<u8>]| {
        let stats = analyse(frames, Settings::default());
        assert_eq!(stats.aggregates[0].opaque, stats.flows[0].opaque);
        stats.flows[0].opaque
    };
    let sealed: Vec<_> = (0..300)
        .map(|_| down(&[vec![23; 13], noise(30)].concat()))
        .collect();
    assert!(is_opaque(&sealed));
    assert!(!is_opaque(&sealed[..5]));
    assert!(!is_opaque(&vec![down(&noise(1000)); 300]));
    let mut slow = [0; 2];
    let fields = (0..2000).map(|tick| {
        if tick % 8 == 0 {
            slow.copy_from_slice(&noise(2));
        }
        let fast = noise(3);
        down(&[0, 0, 0, 0, 0, slow[0], fast[0], fast[1], slow[1], fast[2]])
    });
    assert!(!is_opaque(&fields.collect::<Vec<_>>()));
    let mut download: Vec<_> = (0..20).map(|_| down(&noise(1000))).collect();
    download.extend((0..5000).map(|tick| down(format!("the time is now {tick}").as_bytes())));
    assert!(!is_opaque(&download));
}
