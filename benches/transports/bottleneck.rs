//! A download beside game traffic on one connection: how full is the link, and how late the game?

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pgtp::codec::Direction;
use pgtp::measure::replay::{DeliveryTracker, Report};

use crate::download::{self, Download, PIECE, bottleneck, share};
use crate::ends::{Lane, Transport, Tuning};
use crate::network::{Arrival, Network, TIMEOUT};
use crate::table::{self, Bound, percent, target};

const BULK: usize = 10_000_000;
const GAME_HZ: u32 = 30;
const GAME_MESSAGE: usize = 100;
/// The game runs this long before the download starts, and before its latency counts.
const LEAD_IN: Duration = Duration::from_secs(2);
/// Over ten times what the link needs.
const LONGEST: Duration = Duration::from_secs(900);

/// The game's messages, the same each way. They are random, and so no two are alike.
fn game_messages() -> Vec<[u8; GAME_MESSAGE]> {
    let mut rng = fastrand::Rng::with_seed(30);
    let count = (LEAD_IN + LONGEST).as_secs() * u64::from(GAME_HZ) + 1;
    let message = |_| std::array::from_fn(|_| rng.u8(..));
    (0..count).map(message).collect()
}

struct Match<'a> {
    network: Network,
    lane: Lane,
    messages: &'a [[u8; GAME_MESSAGE]],
    opened: Duration,
    frames: u32,
    /// First the messages that count: those that share the download's queue while it runs.
    trackers: [DeliveryTracker<'a>; 2],
    download: Download,
}

impl<'a> Match<'a> {
    fn open(transport: &Transport, lane: Lane, messages: &'a [[u8; GAME_MESSAGE]]) -> Result<Self> {
        let network = Network::open(vec![transport.ends(true, 0)?], bottleneck(), 0)?;
        let mut game = Self {
            opened: network.now,
            network,
            lane,
            messages,
            frames: 0,
            trackers: [(); 2].map(|()| DeliveryTracker::new(false, bottleneck().delay)),
            download: Download::new(0, 0, PIECE),
        };
        while game.network.now < game.opened + LEAD_IN {
            game.play()?;
        }
        Ok(game)
    }

    fn play(&mut self) -> Result<()> {
        let due = self.opened + Duration::from_secs(self.frames.into()) / GAME_HZ;
        if due <= self.network.now {
            let message = &self.messages[self.frames as usize];
            for direction in Direction::ALL {
                self.network.send(0, direction, self.lane, message)?;
                self.trackers[tracker(self.messages, direction, message)].sent(
                    (0, direction, self.lane.delivery()),
                    due,
                    message,
                );
            }
            self.frames += 1;
        }
        self.download.feed(&mut self.network)?;
        self.tick()
    }

    fn tick(&mut self) -> Result<()> {
        self.network.tick(|arrival| {
            let Arrival {
                direction,
                time,
                message,
                ..
            } = arrival;
            match arrival.lane {
                Lane::Bulk => self.download.arrive(message),
                _ => self.trackers[tracker(self.messages, direction, message)].delivered(
                    (0, direction, self.lane.delivery()),
                    time,
                    message,
                ),
            }
        })
    }

    /// Waits for the last messages, and reports on those that count.
    fn finish(mut self) -> Result<Report> {
        let end = self.network.now + TIMEOUT;
        while self.network.now < end {
            self.tick()?;
        }
        self.download.check()?;
        let [counted, others] = self.trackers.map(DeliveryTracker::report);
        crate::check(&others, self.lane)?;
        crate::check(&counted, self.lane)?;
        Ok(counted)
    }
}

fn tracker(messages: &[[u8; GAME_MESSAGE]], direction: Direction, message: &[u8]) -> usize {
    let lead_in = &messages[..LEAD_IN.as_secs() as usize * GAME_HZ as usize];
    usize::from(direction == Direction::Up || lead_in.iter().any(|early| early == message))
}

struct Outcome {
    time: Duration,
    /// With IP and UDP headers.
    crossed: u64,
    dropped: u64,
    loaded: Report,
    alone: Report,
}

impl Outcome {
    fn measure(transport: &Transport, lane: Lane, piece: usize) -> Result<Self> {
        let messages = game_messages();
        let mut game = Match::open(transport, lane, &messages)?;
        let (start, before) = (game.network.now, game.network.crossed[0].with_headers());
        game.download = Download::new(0, BULK, piece);
        while !game.download.is_done() {
            ensure!(game.network.now < start + LONGEST, "the download stalled");
            game.play()?;
        }
        let mut alone = Match::open(transport, lane, &messages)?;
        while alone.frames < game.frames {
            alone.play()?;
        }
        Ok(Self {
            time: game.network.now - start,
            crossed: game.network.crossed[0].with_headers() - before,
            dropped: game.network.path[0].stats().overflowed,
            loaded: game.finish()?,
            alone: alone.finish()?,
        })
    }

    fn rise(&self) -> f64 {
        self.loaded.latency_ms.p99 - self.alone.latency_ms.p99
    }

    fn row(&self, name: &str, lane: Lane) -> Vec<String> {
        vec![
            name.into(),
            lane.name().into(),
            format!("{:.1}", self.time.as_secs_f64()),
            percent(share(self.crossed, self.time)),
            percent(share(BULK as u64, self.time)),
            table::count(self.dropped),
            format!("{:.0}", self.alone.latency_ms.p99),
            format!("{:.0}", self.loaded.latency_ms.p50),
            format!("{:.0}", self.loaded.latency_ms.p99),
            table::count(self.loaded.lost),
        ]
    }
}

pub fn run() -> Result<()> {
    let cases = [
        ("PGTP", download::pgtp(), PIECE),
        ("PGTP, bulk as one message", download::pgtp(), BULK),
        ("quinn, Cubic", Transport::Quinn(Tuning::Cubic), PIECE),
        ("ENet", Transport::Enet { range_coder: false }, PIECE),
    ];
    let (mut rows, mut outcomes) = (Vec::new(), Vec::new());
    for (name, transport, piece) in cases {
        for lane in [Lane::Unreliable, Lane::Reliable] {
            let outcome = Outcome::measure(&transport, lane, piece).context(name)?;
            rows.push(outcome.row(name, lane));
            outcomes.extend(matches!(transport, Transport::Pgtp(..)).then_some(outcome));
        }
    }
    table::print(
        "10 MB beside generated 30 Hz game traffic, on 1 Mbit/s with 200 ms RTT and a 200 ms queue:",
        &[
            "Transport",
            "Game",
            "Seconds",
            "Link used",
            "By bulk payload",
            "Queue drops",
            "Game alone, p99 ms",
            "With bulk, p50",
            "p99",
            "Lost",
        ],
        rows,
    );
    let used = |outcome: &Outcome| 100.0 * share(outcome.crossed, outcome.time);
    let (least_used, _) = table::range(outcomes.iter().map(used));
    let (_, rise) = table::range(outcomes.iter().map(Outcome::rise));
    table::print_targets([
        target("Link used, %, worst row", least_used, Bound::AtLeast(85.0)),
        target(
            "Rise of the game's p99, ms, worst row",
            rise,
            Bound::Under(50.0),
        ),
    ]);
    Ok(())
}
