//! `--html`, `--svg` and `--csv`.

use crate::support::{Folder, game, list, noise};

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn a_page_has_its_figures_and_needs_nothing_else() {
    let folder = Folder::new();
    let bench = [
        "Packet sizes",
        "by packet size",
        "against time",
        "life of a connection",
    ];
    let stats = [
        "Packet lengths",
        "Lengths over time",
        "Gaps over time",
        "Data rate",
    ];
    for (line, titles) in [
        ("bench a.pcap --codec zlib,lzh", bench),
        ("stats a.pcap --window 50", stats),
    ] {
        folder.run(&format!("{line} --html page"), 0);
        let page = text(&folder, "page").replace("xmlns=\"http://www.w3.org/2000/svg\"", "");
        for title in titles {
            assert!(page.contains(title), "{title}");
        }
        for absent in ["http:", "https:", "src=", "href=", "url(", "<script", "NaN"] {
            assert!(!page.contains(absent), "{absent}");
        }
    }
}

#[test]
fn a_capture_of_one_packet_each_way_can_be_drawn() {
    let folder = Folder::new();
    folder.write("tiny", &game(1, 1, 1));
    folder.write("instant", &game(1, 3, 1));
    for line in [
        "stats tiny",
        "stats instant --window 1",
        "bench tiny --codec zlib,mix",
    ] {
        let (page, _) = folder.run(&format!("{line} --html -"), 0);
        assert!(page.contains("<svg") && !page.contains("NaN"), "{line}");
    }
}

#[cfg(unix)]
#[test]
fn names_stay_text() {
    let (folder, name) = (Folder::new(), "=1+1;@a,\"<script>&");
    folder.write(name, &game(1, 1, 9));
    for line in [
        format!("stats {name}"),
        format!("bench {name} --codec zlib"),
    ] {
        let (page, _) = folder.run(&format!("{line} --html -"), 0);
        assert!(page.contains("&quot;&lt;script&gt;&amp;") && !page.contains("<script"));
    }
    let (csv, _) = folder.run(&format!("bench {name} --codec zlib --csv"), 0);
    assert!(
        csv.lines()
            .nth(1)
            .unwrap()
            .starts_with("\"'=1+1;'@a,\"\"<script>&\",")
    );
}

#[test]
fn the_page_of_stats_is_under_2_mb_with_every_cell_filled() {
    let folder = Folder::new();
    folder.write("busy", &noise(72_000, 2, 175, 43));
    folder.run("stats busy --window 300 --length payload --html page", 0);
    let page = text(&folder, "page");
    assert_eq!(page.matches("<svg").count(), 24);
    assert!(
        (1_000_000..2_000_000).contains(&page.len()),
        "{}",
        page.len()
    );
}

#[test]
fn the_parts_in_the_csv_of_bench_add_up_to_its_totals() {
    let folder = Folder::new();
    let report = folder.json("bench a.pcap --codec zlib --csv numbers");
    let csv = text(&folder, "numbers");
    let mut rows = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let sum = |part: &str, column: &str| -> u64 {
        let column = header.iter().position(|name| *name == column).unwrap();
        let rows = rows.clone().filter(|row| row[6] == part);
        rows.map(|row| row[column].parse::<u64>().unwrap()).sum()
    };
    for part in ["all", "class", "life"] {
        assert_eq!(report["codecs"][0]["bytes"], sum(part, "bytes"), "{part}");
    }
    assert_eq!(sum("length", "packets"), 600);
    let life = list(&report["codecs"][0]["life"]).iter();
    let stages: Vec<_> = life
        .map(|s| format!("{}-{}:{}", s["from"], s["to"], s["packets"]))
        .collect();
    assert_eq!(
        stages.join(" "),
        "1-1:3 2-2:3 3-4:6 5-8:12 9-16:24 17-32:48 33-64:96 65-128:192 129-200:216"
    );
}

#[test]
fn replay_gives_the_latency_of_every_delivered_message() {
    let folder = Folder::new();
    let line = "replay a.pcap --channel reliable --loss 5% --html page --csv numbers";
    let report = folder.json(line);
    let csv = text(&folder, "numbers");
    assert!(
        csv.lines()
            .next()
            .unwrap()
            .ends_with("latency_ms,count,cumulative")
    );
    for codec in [",mix,", ",none,"] {
        let rows = csv.lines().filter(|row| row.contains(codec));
        let counts = rows.map(|row| row.rsplit(',').nth(1).unwrap().parse::<u64>().unwrap());
        assert_eq!(counts.sum::<u64>(), 1200, "{codec}");
    }
    let median = list(&report["latencies"])
        .iter()
        .find(|bin| bin["cumulative"].as_f64() >= Some(0.5));
    assert_eq!(median.unwrap()["value"], report["latency_ms"]["p50"]);
    let page = text(&folder, "page");
    assert!(page.contains("The slowest messages") && !page.contains("NaN"));
}

#[test]
fn the_papers_figures_stand_beside_ours() {
    let folder = Folder::new();
    let (table, _) = folder.run("bench --paper --svg figures", 0);
    assert!(
        table.contains("zlib 46.9% (45%), lzma 50.5% (48%), lzh "),
        "{table}"
    );
    assert!(text(&folder, "figures/paper-sizes.svg").contains("paper: 84% under 21 bytes"));
    let classes = text(&folder, "figures/paper-classes.svg");
    assert!(
        ["\n45\n", "\n48\n", "\n56\n"]
            .iter()
            .all(|ratio| classes.contains(ratio))
    );
}

#[test]
fn a_report_replaces_no_capture_and_shares_no_place() {
    let folder = Folder::new();
    folder.fails("bench --csv a.pcap", "it is a capture");
    folder.fails("stats a.pcap --html a.pcap", "it is a capture");
    folder.fails("stats a.pcap --html nowhere/page", "no such folder");
    folder.fails("stats a.pcap --json --csv", "only one format");
    folder.fails("stats a.pcap --html x --csv ./x", "the same file");
}
