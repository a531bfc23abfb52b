//! `pgtp bench`.

use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::{Folder, column, game, rewritten};

#[test]
fn with_no_capture_it_scores_tomenet_and_then_cube_2() {
    let report = Folder::new().json("bench --codec zlib:9");
    assert_eq!(
        json!([report["packets"], report["bytes"], report["mode"]]),
        json!([26_557, 835_056, "stream"])
    );
    assert_eq!(report["others"][0]["packets"], 9914);

    let zlib = &report["codecs"][0];
    assert_eq!(zlib["name"], "zlib:9");
    assert!((0.46..0.48).contains(&zlib["ratio"].as_f64().unwrap()));
    assert!(zlib["classes"][0]["bytes"].as_u64() > zlib["classes"][0]["raw"].as_u64());
    assert!(zlib["encode_ns"].as_f64() > Some(0.0) && zlib["decode_ns"].as_f64() > Some(0.0));
}

#[test]
fn memory_takes_in_what_c_libraries_allocate() {
    let report = Folder::new().json("bench a.pcap --codec lzma --mode stream");
    let [memory, encoder, decoder] = ["memory", "encoder_memory", "decoder_memory"]
        .map(|field| report["codecs"][0][field].as_u64().unwrap() >> 20);
    // The figures for preset 3 in the manual of xz are 32 MiB and 5 MiB, rounded up.
    assert_eq!((memory, encoder, decoder), (31, 31, 4));
}

#[test]
fn udp_runs_acked_beside_datagram_with_the_trained_row_first() {
    let folder = Folder::new();
    let line = "bench a.pcap --train b.pcap --no-secrets --codec mix,deflate";
    let report = folder.json(line);
    assert_eq!(
        column(&report, "name"),
        json!(["mix", "mix", "mix", "mix", "deflate", "deflate"])
    );
    let modes = [
        "acked", "acked", "datagram", "datagram", "datagram", "datagram",
    ];
    assert_eq!(column(&report, "mode"), json!(modes));
    assert_eq!(
        column(&report, "trained"),
        json!([true, false, true, false, true, false])
    );
    let bytes = |row: usize| report["codecs"][row]["bytes"].as_u64().unwrap();
    assert!(bytes(0) < bytes(4) && bytes(2) < bytes(3) && bytes(4) < bytes(5));

    let (table, _) = folder.run(line, 0);
    for text in [
        "server udp 10.0.0.1:5000",
        "3 connections",
        "was trained on all of the traffic",
        "acked mode: deflate.",
        "on the wire",
    ] {
        assert!(table.contains(text), "{table}");
    }
    assert!(table.lines().all(|line| line.len() <= 100), "{table}");
}

#[test]
fn captures_pool_and_a_direction_or_port_selects() {
    let folder = Folder::new();
    let report = folder.json("bench a.pcap b.pcap --codec lzh --direction up --port 5000");
    assert_eq!(
        json!([report["packets"], report["bytes"], report["connections"]]),
        json!([1200, 7200, 6])
    );
    folder.fails("bench a.pcap --port 1", "udp 5000");
    folder.fails("bench a.pcap --protocol tcp", "no payloads on tcp");
}

#[test]
fn past_the_limit_it_measures_a_sample_and_says_so() {
    let folder = Folder::new();
    folder.write("big.pcap", &game(1, 30, 1100));
    let (json, warning) = folder.run(
        "bench big.pcap --codec mix-fast --mode stream --limit 1 --json",
        0,
    );
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        json!([report["packets"], report["connections"], report["sampled"]]),
        json!([25_000, 23, true])
    );
    assert!(warning.contains("measured a sample"));
}

#[test]
fn traffic_that_was_trained_on_is_refused_in_any_guise() {
    let folder = Folder::new();
    let (a, b) = (folder.read("a.pcap"), folder.read("b.pcap"));
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&a).unwrap();
    let guises = [
        packed.finish().unwrap(),
        // As nanoseconds, which changes every time.
        [&u32::to_ne_bytes(0xa1b2_3c4d), &a[4..]].concat(),
        a[..a.len() / 4].to_vec(),
        [&b[..], &a[24..]].concat(),
    ];
    for guise in guises {
        folder.write("other", &guise);
        folder.fails("bench a.pcap --codec zlib --train other", "trained on");
        folder.fails(
            "bench other --codec zlib --train a.pcap",
            "other has the same traffic as a.pcap",
        );
    }
}

#[test]
fn fail_above_sets_the_exit_code_and_still_reports() {
    let folder = Folder::new();
    folder.run("bench a.pcap --codec mix --fail-above 90%", 0);
    let (table, error) = folder.run("bench a.pcap --codec mix --fail-above 0.01", 1);
    assert!(table.contains("Best choice") && error.contains("mix (acked) has a ratio of"));
    folder.fails(
        "bench a.pcap --codec MIX,mix-max --mode stream --fail-above 0.01",
        "mix (stream) has",
    );
}

#[test]
fn ambiguous_values_are_refused() {
    let folder = Folder::new();
    for option in [
        "--loss 5",
        "--loss NaN",
        "--fail-above 40",
        "--rtt 100",
        "--codec gzip",
    ] {
        folder.run(&format!("bench a.pcap {option}"), 2);
    }
}

#[test]
fn after_a_clock_is_set_back_acks_still_arrive_and_stats_warns() {
    let folder = Folder::new();
    let stepped = rewritten(&folder.read("a.pcap"), |time, frame| {
        let ahead = if time.as_secs() < 1 { 3600 } else { 0 };
        vec![(time + Duration::from_secs(ahead), frame)]
    });
    folder.write("stepped.pcap", &stepped);
    let [clean, stepped] = ["a.pcap", "stepped.pcap"].map(|name| {
        let report = folder.json(&format!("bench {name} --codec mix --rtt 20ms"));
        report["codecs"][0]["bytes"].as_u64().unwrap()
    });
    assert!(stepped.abs_diff(clean) < clean / 50, "{stepped}, {clean}");

    let (stats, _) = folder.run("stats stepped.pcap", 0);
    assert!(stats.contains("900 packets") && stats.contains("clock was set back"));
}

#[test]
fn standard_input_serves_only_once() {
    Folder::new().fails("bench - --train -", "can be read only once");
}
