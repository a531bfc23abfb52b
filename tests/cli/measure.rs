//! The library's measuring, on a codec whose every figure is known.

use std::io::Cursor;
use std::time::Duration;

use pgtp::codec::{
    AckedDecoder, AckedEncoder, AnyDecoder, AnyEncoder, Codec, Direction, Error, Fingerprint, Mode,
};
use pgtp::measure::{self, Contender, Report, Settings, Workload};
use pgtp::traffic::{Capture, Filter};

use crate::support::game;

/// Sends the packet, after a byte for each earlier one that has no ack yet.
#[derive(Clone, Default)]
struct Probe {
    refuses: Option<u64>,
    garbles: Option<u64>,
    unacked: usize,
    ballast: Vec<Vec<u8>>,
}

impl Codec for Probe {
    fn name(&self) -> String {
        "probe".into()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&[b"probe"])
    }

    fn bare_encoder(&self, mode: Mode) -> Result<AnyEncoder, Error> {
        match mode {
            Mode::Acked => Ok(AnyEncoder::Acked(Box::new(self.clone()))),
            _ => Err(Error::Unsupported(mode)),
        }
    }

    fn bare_decoder(&self, mode: Mode) -> Result<AnyDecoder, Error> {
        match mode {
            Mode::Acked => Ok(AnyDecoder::Acked(Box::new(self.clone()))),
            _ => Err(Error::Unsupported(mode)),
        }
    }
}

impl AckedEncoder for Probe {
    fn encode(&mut self, _: u64, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        out.resize(out.len() + self.unacked, 0);
        out.extend(packet);
        self.unacked += 1;
        self.ballast.push(vec![0; 1000]);
        Ok(())
    }

    fn acknowledge(&mut self, _: u64) {
        self.unacked -= 1;
    }
}

impl AckedDecoder for Probe {
    fn decode(&mut self, number: u64, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        if self.refuses == Some(number) {
            return Err(Error::TooLate);
        }
        if self.garbles != Some(number) {
            out[..24].copy_from_slice(&input[input.len() - 24..]);
        }
        Ok(24)
    }
}

fn compare(
    probe: Probe,
    players: u8,
    ticks: u16,
    settings: Settings,
) -> Result<Report, measure::Error> {
    let capture = Capture::open(Cursor::new(game(1, players, ticks)), Filter::default()).unwrap();
    let workload = Workload::load(&mut [capture], Direction::Down, u64::MAX).unwrap();
    measure::compare(
        &workload,
        &[Contender::new(Box::new(probe))],
        &settings,
        |_| {},
    )
}

fn acked() -> Settings {
    Settings::new(Mode::Acked)
}

#[test]
fn acks_come_a_round_trip_later_and_each_connection_starts_afresh() {
    for (rtt, extra) in [
        (0, 0),
        (20, 0),
        (21, 9),
        (100, 1 + 2 + 3 + 6 * 4),
        (1000, 45),
    ] {
        let settings = Settings {
            rtt: Duration::from_millis(rtt),
            ..acked()
        };
        let report = compare(Probe::default(), 2, 10, settings).unwrap();
        let row = &report.codecs[0];
        assert_eq!(
            (report.bytes, row.bytes),
            (480, 480 + 2 * extra),
            "{rtt} ms"
        );
        assert_eq!(row.classes.map(|class| class.packets), [0, 0, 20, 0]);
        let saving = -2.0 * extra as f64 / (20.0 * 52.0);
        assert!((report.wire_saving(row) - saving).abs() < 1e-9);
    }
}

#[test]
fn a_refused_packet_is_counted_and_not_acknowledged() {
    let probe = Probe {
        refuses: Some(3),
        ..Probe::default()
    };
    let report = compare(
        probe,
        1,
        10,
        Settings {
            rtt: Duration::ZERO,
            ..acked()
        },
    )
    .unwrap();
    assert_eq!(
        (report.codecs[0].refused, report.codecs[0].bytes),
        (1, 240 + 6)
    );
}

#[test]
fn loss_is_seeded_takes_acks_too_and_saves_no_bytes() {
    let run = |loss, seed| {
        let settings = Settings {
            loss,
            seed,
            rtt: Duration::ZERO,
            ..acked()
        };
        let report = compare(Probe::default(), 200, 11, settings).unwrap();
        (report.codecs[0].lost, report.codecs[0].bytes - report.bytes)
    };
    assert_eq!(run(1.0, 0), (2200, 200 * 55));
    let (lost, extra) = run(0.5, 0);
    assert!((1000..1200).contains(&lost));
    assert!(
        (0.7..0.8).contains(&(extra as f64 / (200.0 * 55.0))),
        "three in four get no ack"
    );
    assert_eq!(run(0.5, 0), (lost, extra));
    assert_ne!(run(0.5, 1), (lost, extra));
}

#[test]
fn a_packet_that_differs_fails_the_run() {
    let probe = Probe {
        garbles: Some(1500),
        ..Probe::default()
    };
    let error = compare(probe, 1, 2000, acked()).unwrap_err();
    assert!(
        matches!(error, measure::Error::Mismatch { packet: 1500, .. }),
        "{error}"
    );
}

#[test]
fn a_mode_that_no_codec_has_is_an_error() {
    let error = compare(Probe::default(), 1, 1, Settings::new(Mode::Stream)).unwrap_err();
    assert_eq!(error.to_string(), "none of these codecs has a stream mode");
}

#[test]
fn memory_is_that_of_a_warm_connection() {
    // Other tests allocate meanwhile, and may leave a run without a figure.
    let run = |_| {
        compare(Probe::default(), 1, 64, acked())
            .unwrap()
            .codecs
            .pop()
    };
    let row = (0..20)
        .filter_map(run)
        .find(|row| row.memory.is_some())
        .unwrap();
    assert!((64_000..68_000).contains(&row.memory.unwrap()), "{row:?}");
    assert!(row.decoder_memory < Some(200), "{row:?}");
}
