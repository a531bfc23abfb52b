//! `pgtp flows`, and what all commands share.

use serde_json::json;

use crate::support::{Folder, corpus, game};

#[test]
fn flows_gives_the_counts_of_a_recording() {
    let folder = Folder::new();
    folder.write("cube2", &corpus("cube2"));
    let flows = folder.json("flows cube2");
    let fields = ["protocol", "source", "destination", "packets", "bytes"];
    let down = fields.map(|field| &flows[0][field]);
    assert_eq!(
        json!(down),
        json!(["udp", "127.0.0.1:28785", "127.0.0.1:39718", 9914, 604_645])
    );
    assert_eq!(flows.as_array().unwrap().len(), 2);
    assert!(
        folder
            .run("flows cube2", 0)
            .0
            .contains("server is udp 127.0.0.1:28785")
    );
}

#[test]
fn standard_input_reads_as_a_file_does() {
    let folder = Folder::new();
    assert_eq!(folder.json("flows -"), folder.json("flows a.pcap"));
    assert_eq!(folder.json("bench - --codec zlib")["packets"], 600);
}

#[test]
fn warnings_and_errors_go_to_standard_error_and_name_the_file() {
    let folder = Folder::new();
    folder.write("cut.pcap", &game(1, 1, 2)[..300]);
    let (table, warning) = folder.run("flows cut.pcap", 0);
    assert!(
        warning.starts_with("warning: cut.pcap: the file is cut short"),
        "{warning}"
    );
    assert!(!table.contains("warning"));

    folder.write("notes.txt", b"some notes");
    folder.fails(
        "flows notes.txt",
        "error: notes.txt: not a pcap or pcapng capture",
    );
    folder.fails("flows no\x1b[2Jfile", r"cannot open no\u{1b}[2Jfile");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    for line in [
        "flows a.pcap",
        "flows a.pcap --json",
        "bench a.pcap --codec zlib",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}"
        );
    }
}
