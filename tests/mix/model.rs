use pgtp::codec::mix::{Model, ModelError};

use crate::support::*;

fn error(file: &[u8]) -> ModelError {
    Model::from_bytes(file).unwrap_err()
}

#[test]
fn a_file_codes_as_the_model_that_wrote_it() {
    let loaded = Model::from_bytes(MODEL.as_bytes()).unwrap();
    assert_eq!(
        (loaded.hash(), loaded.expected()),
        (MODEL.hash(), MODEL.expected())
    );
    let packets = game(9, 200);
    for (mode, level) in SETTINGS {
        assert_eq!(
            coded(&trained(level, &loaded), mode, &packets),
            coded(&trained(level, &MODEL), mode, &packets)
        );
    }
}

#[test]
fn each_kind_of_bad_file_is_named() {
    let file = MODEL.as_bytes();
    for length in (0..40).chain([file.len() / 2, file.len() - 1]) {
        assert_eq!(error(&file[..length]), ModelError::Cut(length));
    }
    assert_eq!(
        error(b"\xD4\xC3\xB2\xA1\x02\x00\x04\x00"),
        ModelError::Foreign
    );
    assert_eq!(
        error(&[&file[..8], &[4, 0, 0, 0], &file[12..]].concat()),
        ModelError::Newer(4)
    );
    assert!(matches!(
        error(&[file, b"\n"].concat()),
        ModelError::Corrupt(_)
    ));
    for place in (12..40).chain((40..file.len()).step_by(997)) {
        let mut changed = file.to_vec();
        changed[place] ^= 0x10;
        assert!(
            matches!(error(&changed), ModelError::Corrupt(_)),
            "byte {place}"
        );
    }
}

#[test]
fn the_hash_names_the_tables_and_not_the_label() {
    let labelled = |seed, label| {
        trainer(&[game(seed, 300)])
            .label(label)
            .train(|_| {})
            .unwrap()
            .model
    };
    let (first, renamed, other) = (labelled(1, "one"), labelled(1, "två"), labelled(2, "one"));
    assert_eq!(
        Model::from_bytes(renamed.as_bytes()).unwrap().label(),
        "två"
    );
    assert_eq!(first.hash(), renamed.hash());
    assert_ne!(first.hash(), other.hash());
}
