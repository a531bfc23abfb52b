use proptest::prelude::*;

use super::*;

fn number(value: u64, width: Width) -> Number {
    Number { value, width }
}

fn outgoing(lane: Lane, form: Form, priority: u8, sequence: u64, message: u64) -> Outgoing {
    Outgoing {
        kind: lane.kind(form, priority),
        sequence: number(sequence, Width::Short),
        number: number(message, Width::Short),
    }
}

fn datagram(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut body = Vec::new();
    let mut writer = Writer::new(&mut body, 1200, usize::MAX);
    write(&mut writer);
    let header = writer.finish().unwrap();
    [&header.bytes()[..], &body].concat()
}

#[test]
fn a_long_record_with_a_receipt_and_its_part() {
    let (mut record, mut payload) = (Vec::new(), Vec::new());
    outgoing(Lane::Tracked(2), Form::Raw, 3, 0, 300).write_alone(b"hi", &mut record);
    assert_eq!(record, b"\x10\x34\x02\xf0\0\0\x01\x2chi");
    let part = Part {
        record: 9,
        index: 1,
        count: 3,
        wants_ack: true,
        bytes: b"hi",
    };
    part.write(&mut payload);
    let kind = outgoing(Lane::Parts, Form::First, 3, 0, 0);
    assert_eq!(
        datagram(|writer| _ = writer.record(&kind, &payload)),
        b"\x12\x34\0\0\0\x09\x01\x03\x01hi"
    );
    assert_eq!(Part::read(&payload), Ok(part));
}

#[test]
fn the_examples_of_the_specification() {
    let raw = outgoing(Lane::Unreliable, Form::Raw, 3, 0, 0);
    assert_eq!(
        datagram(|writer| _ = writer.record(&raw, b"hi")),
        b"\x10\x30hi"
    );

    let bundle = datagram(|writer| {
        [&b"a"[..], b"bb", b"ccc"]
            .into_iter()
            .for_each(|data| _ = writer.record(&raw, data))
    });
    assert_eq!(bundle, b"\x11\x30\x56a\x02bbccc");

    let with_ack = datagram(|writer| {
        writer.ack(Lane::Ordered(0), number(9, Width::Short), &[]);
        writer.record(
            &outgoing(Lane::Ordered(0), Form::Compressed, 3, 197, 0),
            b"z",
        );
    });
    assert_eq!(with_ack, b"\x1c\xb1\x09\x05z");

    let bare_ack = datagram(|writer| writer.ack(Lane::Ordered(0), number(300, Width::Medium), &[]));
    assert_eq!(bare_ack, b"\x3c\x80\xc1\x2c");

    let mixed = datagram(|writer| {
        writer.ack(Lane::Ordered(2), number(7, Width::Short), &[0b101]);
        writer.record(&outgoing(Lane::Sequenced(1), Form::Acked, 7, 0, 40), b"x");
        writer.record(&outgoing(Lane::Unordered(0), Form::Raw, 0, 6, 0), b"y");
    });
    assert_eq!(
        mixed,
        b"\x15\xf6\xfe\x82\x07\x01\x05\x01\x28\xabx\x88\x00\x06y"
    );
    assert_eq!(
        describe(&mixed).unwrap(),
        [
            "Data ACK",
            "ack Ordered(2) 7 [05]",
            "Sequenced(1) Acked priority 7 number 40 [78]",
            "Unordered(0) Raw priority 0 sequence 6 [79]",
        ]
    );
}

#[test]
fn a_malformed_datagram_names_its_flaw() {
    for (bytes, flaw) in [
        (&b"\x10"[..], "it ends inside a field"),
        (b"\x90\x00", "its type is reserved"),
        (b"\x28\x00\x00", "a control datagram has a message's flags"),
        (b"\x12\x00", "a record has a reserved set of flags"),
        (b"\x1c\x00\xf1", "a number starts with a reserved byte"),
        (b"\x11\x00\x05ab", "it ends inside a field"),
        (b"\x11\x00\xff", "a length starts with a reserved byte"),
        (
            b"\x30\x80\xfc\x02\x00",
            "an acknowledgement names a reserved lane",
        ),
    ] {
        assert_eq!(describe(bytes), Err(Malformed(flaw)));
    }
}

fn kinds() -> impl Strategy<Value = Kind> {
    let kind = (any::<u8>(), 0..2u8, 1..64u8);
    kind.prop_filter_map("reserved", |(descriptor, priority, channel)| {
        Kind::read(descriptor, priority, &mut Cursor(&[channel])).ok()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_number_expands_anywhere_in_its_window(reference in 1u64 << 32..1 << 40, place in 0.0..6.0, width in 0..3usize) {
        let width = [Width::Short, Width::Medium, Width::Long][width];
        let value = reference - 5 * width.step() + (place * width.step() as f64) as u64;
        let mut bytes = Vec::new();
        number(value, width).write(&mut bytes);
        prop_assert_eq!(bytes.len(), width.bytes());
        prop_assert_eq!(Truncated::read(&mut Cursor(&bytes)).unwrap().expand(reference, 5), value);
    }

    #[test]
    fn what_fits_is_read_back(runs in prop::collection::vec((kinds(), prop::collection::vec(0..200usize, 1..4)), 1..10)) {
        let mut written = Vec::new();
        let bytes = datagram(|writer| {
            writer.ack(Lane::Unreliable, number(1, Width::Long), &[]);
            let records = runs.iter().flat_map(|(kind, lengths)| lengths.iter().map(move |length| (kind, length)));
            for (index, (kind, &length)) in (0..).zip(records) {
                let payload = vec![index as u8; length];
                if writer.record(&outgoing(kind.lane, kind.form, kind.priority, index, index), &payload) {
                    written.push((*kind, kind.lane.is_reliable().then_some(index), payload));
                }
            }
        });
        prop_assert!(bytes.len() <= 1202);
        let mut cursor = Cursor(&bytes);
        let mut reader = Reader::new(&Header::read(&mut cursor).unwrap(), cursor.0);
        prop_assert_eq!(reader.ack().unwrap().map(|ack| ack.lane), Some(Lane::Unreliable));
        let mut read = Vec::new();
        while let Some(record) = reader.record().unwrap() {
            let sequence = u64::from(record.sequence.remainder) + record.position;
            read.push((record.kind, record.kind.lane.is_reliable().then_some(sequence), record.payload.to_vec()));
        }
        prop_assert_eq!(read, written);
    }
}
