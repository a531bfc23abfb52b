//! The radio sleeps, and nothing is lost to it.

use std::time::Duration;

use pgtp::power::{GameState, Radio};
use pgtp::sim::{Conditions, Side};
use pgtp::transport::{Compression, Delivery, SendOptions};

use crate::support::{RELIABLE, UNRELIABLE, World, is_sleep, ms, path, saving};

#[test]
fn held_messages_all_arrive_and_none_is_resent() {
    for (delivery, plain) in [(UNRELIABLE, false), (RELIABLE, false), (RELIABLE, true)] {
        let mut world = World::new(saving(Radio::DWA_110));
        world.plain = plain;
        let mut world = world.start(path(20));
        world.play(60, delivery);
        world.assert_nothing_lost();
        assert!(world.slept() > 0.75, "{}", world.slept());
        assert!(world.slowest(Side::Client).max(world.slowest(Side::Server)) < ms(600));
        for stats in [world.client.stats(), world.servers[0].endpoint.stats()] {
            let stats = stats.total;
            assert_eq!((stats.recovery.resends, stats.loss), (0, 0.0));
            assert!(stats.rtt.abs_diff(ms(20)) < ms(1), "{:?}", stats.rtt);
            assert!(stats.sent.datagrams < stats.sent.messages / 2);
        }
    }
}

/// More piles up in one sleep than the rate lets out at once.
#[test]
fn unreliable_messages_that_pile_up_in_a_sleep_do_not_give_way() {
    let ordered = Delivery::UnreliableOrdered(0);
    for (delivery, length, rtt) in [(UNRELIABLE, 3000, 60), (ordered, 1000, 100)] {
        for from in [Side::Server, Side::Client] {
            let mut world = World::calm(Radio::DWA_110, path(rtt));
            world.doze();
            for _ in 0..300 {
                world.send(from, length, delivery);
                world.run(ms(16));
            }
            assert!(world.sleeps.len() > 5, "{delivery:?} from {from:?}");
            world.run(ms(4000));
            assert_eq!(world.latencies.len(), 300, "{delivery:?} from {from:?}");
        }
    }
}

#[test]
fn jitter_and_drifting_clocks_never_bring_a_burst_early() {
    for (seed, drift) in (0..12).zip([-450, 0, 450].into_iter().cycle()) {
        let mut world = World::new(saving([Radio::WIFI, Radio::DWA_110][seed as usize % 2]));
        (world.seed, world.drift) = (seed, drift);
        let jitter = ms([0, 2, 10, 30][seed as usize / 3]);
        let mut world = world.start(Conditions { jitter, ..path(60) });
        world.play(60, UNRELIABLE);
        world.run(ms(90_000));
        world.play(5, UNRELIABLE);
        world.assert_nothing_lost();
        assert!(world.slept() > 0.6, "{seed}: {}", world.slept());
    }
}

#[test]
fn ends_that_poll_once_a_frame_lose_nothing() {
    let lengths = [
        None,
        Some(ms(16)),
        Some(ms(32)),
        Some(Duration::from_micros(16_010)),
    ];
    for (server, client) in lengths
        .map(|server| lengths.map(|client| (server, client)))
        .concat()
    {
        for (radio, phase) in [(Radio::WIFI, 0), (Radio::WIFI, 9), (Radio::DWA_110, 4)] {
            let mut world = World::new(saving(radio));
            world.frames = [server.zip(Some(ms(0))), client.zip(Some(ms(phase)))];
            let mut world = world.start(path(46));
            for _ in 0..800 {
                world.send(Side::Client, 0, UNRELIABLE);
                world.send(Side::Server, 0, UNRELIABLE);
                world.run(ms(32));
            }
            world.assert_nothing_lost();
            assert!(
                world.slept() > 0.3,
                "{server:?} {client:?}: {}",
                world.slept()
            );
        }
    }
}

#[test]
fn on_a_slow_link_the_radio_is_ready_for_the_start_of_a_burst() {
    let conditions = Conditions {
        bandwidth: Some(500_000),
        queue: ms(200),
        ..path(60)
    };
    let mut world = World::calm(Radio::DWA_110, conditions);
    for length in [300, 0, 300] {
        for _ in 0..400 {
            world.send(Side::Server, 400, UNRELIABLE);
            world.send(Side::Client, length, UNRELIABLE);
            world.run(ms(50));
        }
    }
    world.assert_nothing_lost();
    assert!(world.slept() > 0.4, "{}", world.slept());
}

#[test]
fn datagrams_that_the_marker_overtakes_are_awaited() {
    let conditions = Conditions {
        reordering: 0.2,
        reordering_delay: ms(8),
        ..path(20)
    };
    let mut world = World::calm(Radio::DWA_110, conditions);
    world.play(60, UNRELIABLE);
    world.assert_nothing_lost();
    assert!(world.slept() > 0.7, "{}", world.slept());
}

#[test]
fn a_lossy_path_costs_only_what_it_loses_itself() {
    for seed in 0..6 {
        let mut world = World::new(saving([Radio::WIFI, Radio::DWA_110][seed as usize % 2]));
        world.seed = seed;
        let conditions = Conditions {
            loss: 0.03,
            jitter: ms(3),
            ..path(40)
        };
        let mut world = world.start(conditions);
        world.play(60, RELIABLE);
        world.run(ms(200_000));
        world.assert_nothing_lost();
        assert!(world.slept() > 0.75, "{seed}: {}", world.slept());
    }
}

#[test]
fn without_an_acknowledgement_the_radio_stays_on() {
    for silenced in [Side::Client, Side::Server] {
        let mut world = World::new(saving(Radio::WIFI));
        world.censor = Box::new(move |side, datagram| side == silenced && is_sleep(datagram));
        let mut world = world.start(path(20));
        world.play(30, UNRELIABLE);
        world.assert_nothing_lost();
        assert_eq!((world.sleeps.len(), world.asleep_since), (0, None));
    }
}

#[test]
fn lost_announcements_and_markers_lose_no_message() {
    for (seed, percent) in [(1, 20), (2, 50), (3, 80)] {
        let (mut world, mut random) = (
            World::new(saving(Radio::WIFI)),
            fastrand::Rng::with_seed(seed),
        );
        world.censor =
            Box::new(move |_, datagram| is_sleep(datagram) && random.u8(..100) < percent);
        world.drift = 300;
        let mut world = world.start(path(20));
        for state in [0, 2, 0, 1, 0, 2, 1, 0].repeat(3) {
            world.report(GameState::ALL[state]);
            world.play(2, UNRELIABLE);
        }
        world.assert_nothing_lost();
        assert!(percent > 20 || world.sleeps.len() > 20);
    }
}

#[test]
fn acked_compression_works_across_sleeps() {
    let ratio = |state| {
        let config = saving(Radio::DWA_110).compress(Compression::mix());
        let config = config.with_history(UNRELIABLE);
        let mut world = World::new(config).start(path(20));
        world.report(state);
        world.play(30, UNRELIABLE);
        world.assert_nothing_lost();
        let sent = world.servers[0].endpoint.stats().total.sent;
        sent.wire_bytes as f64 / sent.raw_bytes as f64
    };
    let (asleep, awake) = (ratio(GameState::NonCritical), ratio(GameState::Critical));
    assert!(asleep < 0.35 && asleep < awake, "{asleep} {awake}");
}

#[test]
fn two_connections_share_the_radios_wakes() {
    let mut world = World::calm(Radio::DWA_110, path(20));
    world.doze();
    world.connect(path(90));
    world.play(60, UNRELIABLE);
    world.assert_nothing_lost();
    assert!(world.slept() > 0.72, "{}", world.slept());
}

#[test]
fn a_restless_game_on_two_lossy_connections_loses_nothing_to_the_radio() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(saving([Radio::WIFI, Radio::DWA_110][seed as usize % 2]));
        (world.seed, world.drift) = (seed, random.i64(-400..400));
        for _ in 0..random.u8(1..=2) {
            world.connect(Conditions {
                loss: 0.05 * random.f64(),
                jitter: ms(random.u64(..8)),
                duplication: 0.02,
                ..path(random.u64(2..200))
            });
        }
        world.run(ms(3000));
        for _ in 0..300 {
            let side = if random.bool() {
                Side::Client
            } else {
                Side::Server
            };
            let options = SendOptions::new(RELIABLE).priority(random.u8(..8));
            match random.u8(..40) {
                0..4 => world.report(GameState::ALL[random.usize(..5).saturating_sub(2)]),
                4 => world.client.report_inputs(world.clock(), random.u32(..12)),
                5 => world.send(side, 50_000, options),
                6 => world.run(ms(random.u64(..40_000))),
                _ => world.send(side, random.usize(..200), options),
            }
            world.run(ms(random.u64(..300)));
        }
        world.run(ms(40_000));
        world.assert_nothing_lost();
        assert!(world.sleeps.len() > 10, "{seed}");
    }
}
