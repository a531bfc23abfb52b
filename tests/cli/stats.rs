//! `pgtp stats`.

use serde_json::json;

use crate::support::{Folder, corpus, list, noise};

#[test]
fn the_recordings_have_their_counts_and_look_plain() {
    let folder = Folder::new();
    for (name, packets, bytes) in [("cube2", 9914, 604_645), ("tomenet", 26_557, 835_056)] {
        folder.write(name, &corpus(name));
        let stats = folder.json(&format!("stats {name} --length payload"));
        let fields = ["packets", "bytes", "opaque"].map(|key| &stats["aggregates"][0][key]);
        assert_eq!(json!(fields), json!([packets, bytes, false]));
    }
}

#[test]
fn it_says_what_a_length_covers() {
    let folder = Folder::new();
    for (layer, length, unit) in [
        ("payload", 24.0, "payload"),
        ("ip", 52.0, "IP"),
        ("frame", 66.0, "frame"),
    ] {
        let line = format!("stats - --length {layer}");
        let stats = folder.json(&line);
        assert_eq!(stats["length"], layer);
        assert_eq!(
            stats["flows"][0]["lengths"],
            json!([{"value": length, "count": 200, "share": 1.0, "cumulative": 1.0}])
        );
        assert!(folder.run(&line, 0).0.contains(&format!("{unit} bytes")));
    }
}

#[test]
fn a_host_narrows_the_flows_and_the_aggregates() {
    let folder = Folder::new();
    folder.run("generate halo --seconds 2 -o halo", 0);
    for (line, sent) in [
        ("a.pcap --host 10.0.1.2", 200),
        ("a.pcap --host 10.0.1.2:40000", 200),
        ("halo --host 02:67:65:6e:00:02", 60),
        ("halo --host 0.0.0.1:3074@02:67:65:6e:00:02", 60),
    ] {
        let stats = folder.json(&format!("stats {line}"));
        let found = json!([
            list(&stats["flows"]).len(),
            stats["aggregates"][0]["packets"]
        ]);
        assert_eq!(found, json!([2, sent]), "{line}");
    }
    folder.fails(
        "stats a.pcap --host 10.9.9.9",
        "no payloads to or from 10.9.9.9",
    );
    let (text, _) = folder.run("stats a.pcap --min-packets 201", 0);
    assert!(
        text.contains("with under 201 packets (--min-packets): 6."),
        "{text}"
    );
}

#[test]
fn csv_has_every_bin_of_every_window() {
    let (csv, _) = Folder::new().run("stats a.pcap --window 150 --csv", 0);
    let flow = csv
        .lines()
        .filter_map(|line| line.strip_prefix("udp,10.0.0.1:5000,10.0.1.0:40000,0,"));
    assert_eq!(
        flow.filter(|line| line.contains("gaps_ms"))
            .collect::<Vec<_>>(),
        [
            "0,0.0,2.98,150,7800,50.0,20800.0,ip,gaps_ms,20.0,149,1.0,1.0",
            "1,3.0,0.98,50,2600,50.0,20800.0,ip,gaps_ms,20.0,50,1.0,1.0",
            ",0.0,3.98,200,10400,50.0,20800.0,ip,gaps_ms,20.0,199,1.0,1.0",
        ]
    );
}

#[test]
fn encrypted_payloads_are_pointed_out_and_bench_names_the_recorder() {
    let folder = Folder::new();
    folder.write("sealed", &noise(600, 2, 100, 1));
    assert!(
        folder
            .run("stats sealed", 0)
            .0
            .contains("look encrypted or already compressed")
    );
    assert!(
        folder
            .run("bench sealed --codec zlib", 0)
            .0
            .contains("the recorder")
    );
    assert!(!folder.run("stats a.pcap", 0).0.contains("encrypted"));
    assert!(
        !folder
            .run("bench a.pcap --codec zlib", 0)
            .0
            .contains("recorder")
    );
}
