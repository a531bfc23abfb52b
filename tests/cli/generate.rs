//! `pgtp generate`, and the Halo paper's figures as `pgtp stats` reads them back.

use pgtp::measure::replay::Script;
use pgtp::traffic::{Capture, Filter};
use serde_json::{Value, json};

use crate::support::{Folder, list};

fn halo(options: &str) -> Value {
    let folder = Folder::new();
    folder.run(&format!("generate halo -o halo {options}"), 0);
    folder.json("stats halo")
}

fn share(histogram: &Value, value: f64) -> f64 {
    let bin = list(histogram).iter().find(|bin| bin["value"] == value);
    bin.map_or(0.0, |bin| bin["share"].as_f64().unwrap())
}

#[track_caller]
fn assert_near(value: impl Into<Value>, expected: f64, share: f64) {
    let value = value.into().as_f64().unwrap();
    assert!(
        (value - expected).abs() <= share * expected,
        "{value} is not {expected}"
    );
}

/// The flows from the server, and those to it.
fn flows(stats: &Value) -> (Vec<&Value>, Vec<&Value>) {
    let flows = list(&stats["flows"]).iter();
    flows.partition(|flow| flow["source"] == "0.0.0.1:3074@02:67:65:6e:00:01")
}

#[test]
fn four_consoles_give_the_papers_measured_rates() {
    let stats = halo("--seconds 60");
    assert_near(
        stats["aggregates"][0]["bits_per_second"].clone(),
        129_600.0,
        0.03,
    );
    let (_, clients) = flows(&stats);
    assert_eq!(clients.len(), 3);
    for client in clients {
        assert_near(client["bits_per_second"].clone(), 25_280.0, 0.03);
    }
}

#[test]
fn lengths_gaps_and_rates_follow_the_model_for_any_game() {
    for players in [&[1, 1][..], &[1, 4, 2], &[4, 4, 3, 3], &[2; 9]] {
        let each: Vec<_> = players.iter().map(u16::to_string).collect();
        let stats = halo(&format!("--seconds 41 --players {}", each.join(",")));
        let (everyone, clients) = (players.iter().sum::<u16>(), players.len() as f64 - 1.0);
        let server = &stats["aggregates"][0];
        assert_eq!(
            share(&server["lengths"], f64::from(30 * everyone + 100)),
            1.0
        );
        assert_near(
            share(&server["gaps_ms"], 0.0),
            (clients - 1.0) / clients,
            0.01,
        );
        assert_near(share(&server["gaps_ms"], 40.0), 1.0 / clients, 0.01);

        let (down, mut up) = flows(&stats);
        assert_eq!((down.len() as f64, up.len() as f64), (clients, clients));
        for flow in down {
            assert_near(flow["packets_per_second"].clone(), 25.0, 0.001);
        }
        up.sort_by_key(|flow| flow["source"].as_str());
        for (flow, here) in up.into_iter().zip(&players[1..]) {
            assert_near(flow["packets_per_second"].clone(), 30.0, 0.005);
            assert_near(share(&flow["lengths"], 72.0), 0.16, 0.05);
            assert_near(
                share(&flow["lengths"], f64::from(30 * here + 80)),
                0.84,
                0.01,
            );
            assert_near(share(&flow["gaps_ms"], 40.0), 2.0 / 3.0, 0.02);
        }
    }
}

/// For each window of all that the server gets, the shorter of the two commonest gaps.
fn shorter_gaps(options: &str) -> Vec<f64> {
    let stats = halo(&format!("--consoles 3 {options}"));
    let windows = list(&stats["windows"]).iter();
    let full = windows.filter(|window| window["source"] == "*" && window["packets"] == 2000);
    let shorter = |window: &Value| {
        let gaps = list(&window["gaps_ms"]).iter();
        let peak = gaps.max_by_key(|bin| bin["count"].as_u64()).unwrap();
        let gap = peak["value"].as_f64().unwrap();
        gap.min(40.0 - gap)
    };
    full.map(shorter).collect()
}

#[test]
fn a_drifting_client_draws_a_diamond_and_a_steady_one_lines() {
    // At 1 µs in 40 ms, the gap moves by 0.83 ms a window and is back after 1,600 s.
    let gaps = shorter_gaps("--seconds 1640");
    assert!(
        gaps.windows(2).all(|pair| (pair[0] - pair[1]).abs() <= 2.0),
        "{gaps:?}"
    );
    assert!(gaps.iter().any(|&gap| gap <= 1.0) && gaps.iter().any(|&gap| gap >= 19.0));
    assert!((gaps[0] - gaps[48]).abs() <= 1.0, "{gaps:?}");

    let gaps = shorter_gaps("--seconds 300 --drift 0");
    assert_eq!(gaps, [gaps[0]; 8]);
}

#[test]
fn every_command_tells_consoles_apart_and_names_generated_traffic() {
    let folder = Folder::new();
    folder.run("generate halo --seconds 2 -o halo", 0);
    let flows = folder.json("flows halo");
    assert_eq!(
        json!([list(&flows).len(), flows[0]["generated"]]),
        json!([6, true])
    );
    let bench = folder.json("bench halo --codec zlib");
    let fields = ["connections", "packets", "generated", "opaque"].map(|key| &bench[key]);
    assert_eq!(json!(fields), json!([3, 147, true, false]));
    assert!(
        folder
            .run("bench halo --codec zlib", 0)
            .0
            .contains("ratios on it mean little")
    );
    assert!(
        folder
            .run("bench halo --codec zlib --json", 0)
            .1
            .contains("mean little")
    );
    let replay = folder.json("replay halo --codec none");
    assert_eq!(
        replay["capture"]["server"],
        "udp 0.0.0.1:3074@02:67:65:6e:00:01"
    );
    let packets: u64 = list(&flows)
        .iter()
        .flat_map(|flow| flow["packets"].as_u64())
        .sum();
    assert_eq!(replay["delivered"], packets);
    let file = std::fs::File::open(folder.path("halo")).unwrap();
    let mut capture = Capture::open(file, Filter::default()).unwrap();
    assert_eq!(Script::load(&mut capture, None).unwrap().connections(), 3);
    assert!(
        !folder
            .run("bench a.pcap --codec zlib", 0)
            .0
            .contains("generated")
    );
}

#[test]
fn it_replaces_its_own_files_but_no_recording() {
    let folder = Folder::new();
    folder.run("generate quake2 --seed 1 --seconds 1 -o game", 0);
    let first = folder.read("game");
    folder.run("generate quake2 --seed 2 --seconds 1 -o game", 0);
    assert_ne!(folder.read("game"), first);
    let piped = folder
        .command("generate quake2 --seed 1 --seconds 1 -o -")
        .output();
    assert_eq!(piped.unwrap().stdout, first);

    folder.write("mixed", &[&first, &folder.read("a.pcap")[24..]].concat());
    folder.fails("generate quake2 -o a.pcap", "it is a capture");
    folder.fails("generate quake2 -o mixed", "it is a capture");
    folder.fails("generate quake2 --drift 5 -o game", "are for halo");
    folder.fails(
        "generate halo --consoles 5 --players 4 -o game",
        "at least one player",
    );
}
