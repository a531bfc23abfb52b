//! Codec names, levels and dictionaries.

use pgtp::codec::{Dictionary, Mode, Spec};

use crate::support::{Subject, traffic};

fn parse(text: &str) -> Result<String, String> {
    let spec = text.parse::<Spec>().map_err(|error| error.to_string())?;
    assert_eq!(spec.to_string().parse(), Ok(spec));
    Ok(spec.build(None).name())
}

#[test]
fn names_are_written_in_their_shortest_form() {
    for spec in Spec::all() {
        assert_eq!(parse(&spec.to_string()), Ok(spec.to_string()));
    }
    assert_eq!(parse("zlib:9").unwrap(), "zlib");
    assert_eq!(parse(" ZLIB:6 ").unwrap(), "zlib:6");
    #[cfg(feature = "lzma")]
    assert_eq!(parse("lzma:3e").unwrap(), "lzma:3e");
    #[cfg(feature = "zstd")]
    assert_eq!(parse("zstd:3").unwrap(), "zstd:3");
}

#[test]
fn errors_list_what_is_valid() {
    let unknown = parse("gzip").unwrap_err();
    assert!(unknown.starts_with("no codec is named \"gzip\"; choose from zlib[:0-9], "));
    assert!(Spec::all().all(|spec| unknown.contains(&spec.to_string())));
    for level in ["10", "9e", "", "-1", "256"] {
        let expected = format!("there is no level \"{level}\"; write zlib[:0-9]");
        assert_eq!(parse(&format!("zlib:{level}")), Err(expected));
    }
    assert_eq!(
        parse("lzh:1").unwrap_err(),
        "there is no level \"1\"; write lzh"
    );
}

#[test]
fn every_level_round_trips() {
    let levels = (0..=22).flat_map(|level| [format!("{level}"), format!("{level}e")]);
    let names = levels.flat_map(|level| Spec::all().map(move |spec| format!("{spec}:{level}")));
    let mut packets = traffic(1, 20);
    packets.push(traffic(2, 2500).concat());
    for spec in names.filter_map(|name| name.parse().ok()) {
        for mode in [Mode::Stream, Mode::Datagram] {
            let subject = Subject::new(spec, None, mode);
            subject.pair().carry(&subject.label, &packets);
        }
    }
}

fn datagram_size(spec: Spec, dictionary: Option<&Dictionary>) -> usize {
    let subject = Subject::new(spec, dictionary, Mode::Datagram);
    subject.pair().carry(&subject.label, traffic(1, 200))
}

#[test]
fn a_few_packets_train_a_useful_dictionary() {
    let dictionary = Dictionary::train(traffic(2, 20));
    assert_eq!(dictionary, Dictionary::train(traffic(2, 20)));
    assert_eq!(dictionary, Dictionary::from_bytes(dictionary.as_bytes()));
    for spec in Spec::all().filter(|spec| spec.uses_dictionary()) {
        let (with, without) = (
            datagram_size(spec, Some(&dictionary)),
            datagram_size(spec, None),
        );
        assert!(with < without * 2 / 3, "{spec}: {with} against {without}");
    }
}

#[test]
fn next_to_no_training_data_does_no_harm() {
    let sets: [&[&[u8]]; 4] = [
        &[],
        &[b""],
        &[b"x"],
        &[b"\x37\xa4\x30\xec zstd's magic number"],
    ];
    for dictionary in sets.map(Dictionary::train) {
        for spec in Spec::all().filter(|spec| spec.uses_dictionary()) {
            let (with, without) = (
                datagram_size(spec, Some(&dictionary)),
                datagram_size(spec, None),
            );
            assert!(with <= without + without / 50, "{spec} {dictionary:?}");
        }
    }
}

#[test]
fn a_mix_spec_tells_its_level() {
    for level in pgtp::codec::mix::Level::ALL {
        assert_eq!(level.name().parse(), Ok(Spec::from(level)));
        assert_eq!(Spec::from(level).mix_level(), Some(level));
    }
}
