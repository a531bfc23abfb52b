//! Two ends of a WebSocket, with no socket between them.

use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::websocket::Message::{self, Binary, Text};
use pgtp::codec::websocket::{Received, Session, SessionError, without_offer};
use pgtp::codec::{
    AnyDecoder, AnyEncoder, Codec, Compression, Direction, Error, Fingerprint, Mode, StreamDecoder,
    StreamEncoder,
};

/// Writes a run of zeros as its length, and any other packet as it is, so that frames are easy to read.
struct Runs;

impl Codec for Runs {
    fn name(&self) -> String {
        "runs".into()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint([0xab; 16])
    }

    fn bare_encoder(&self, _: Mode) -> Result<AnyEncoder, Error> {
        Ok(AnyEncoder::Stream(Box::new(Runs)))
    }

    fn bare_decoder(&self, _: Mode) -> Result<AnyDecoder, Error> {
        Ok(AnyDecoder::Stream(Box::new(Runs)))
    }
}

impl StreamEncoder for Runs {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        match packet {
            [0, ..] => out.extend((packet.len() as u32).to_be_bytes()),
            _ => out.extend(packet),
        }
        Ok(())
    }
}

impl StreamDecoder for Runs {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        let packet = match *input {
            [0, a, b, c] => vec![0; u32::from_be_bytes([0, a, b, c]) as usize],
            _ => input.to_vec(),
        };
        let over = Error::OverCap(out.len());
        (out.get_mut(..packet.len()).ok_or(over)?).copy_from_slice(&packet);
        Ok(packet.len())
    }
}

fn runs() -> [Compression; 1] {
    [Compression::untrained(Box::new(Runs)).without_fallback()]
}

const OFFER: &str = "pgtp=1.000000000000002a.abababab.abababab";
const GREETING: &str = "pgtp:1.000000000000002a.abababab.abababab";

/// A client and a server that have agreed.
fn pair(client: &[Compression], server: &[Compression]) -> (Session, Session) {
    let (mut client, query) = Session::client(client, 42);
    let (mut server, greeting) = Session::server(server, &query).unwrap();
    if let Some(greeting) = greeting {
        let buffer = &mut Vec::new();
        let answer = client.receive(Text(&greeting), buffer);
        assert_eq!(answer, Ok(Received::Greeting(greeting.clone())));
        assert_eq!(
            server.receive(Text(&greeting), buffer),
            Ok(Received::Answer)
        );
    }
    (client, server)
}

/// The frame's bytes, and whether the message came compressed.
#[track_caller]
fn carry(from: &mut Session, to: &mut Session, message: Message) -> (Vec<u8>, bool) {
    let (mut sent, mut read) = (Vec::new(), Vec::new());
    let frame = from.send(message, &mut sent).unwrap();
    let received = to.receive(frame, &mut read).unwrap();
    let is_decoded = received == Received::Decoded(message);
    assert!(is_decoded || received == Received::Plain(message));
    (frame.as_bytes().to_vec(), is_decoded)
}

#[test]
fn the_offer_and_the_greeting_are_these_texts() {
    assert_eq!(Session::client(&runs(), 42).1, OFFER);
    for (url, own) in [("/?", "/"), ("/a?room=7&", "/a?room=7"), ("/?&", "/?")] {
        let url = format!("{url}{OFFER}");
        let greeting = Session::server(&runs(), &url).unwrap().1;
        assert_eq!(greeting.as_deref(), Some(GREETING));
        assert_eq!(without_offer(&url), own);
    }
}

#[test]
fn a_url_without_a_valid_offer_stays_plain() {
    let broken = [
        OFFER.replace("=1", "=2"),
        OFFER.replace("002a", "2a"),
        format!("x{OFFER}"),
        format!("{OFFER}a"),
        format!("{OFFER}."),
        "room=7".into(),
    ];
    for url in broken.map(|query| format!("/?{query}")) {
        let (server, greeting) = Session::server(&runs(), &url).unwrap();
        assert_eq!((server.compression(), greeting), (None, None), "{url}");
        assert_eq!(without_offer(&url), url);
    }
}

#[test]
fn frames_are_these_bytes() {
    let (mut client, mut server) = pair(&runs(), &runs());
    let padded = [&[0xfa, 4, 0, 0, 0x10, 0][..], &[0; 4]].concat();
    let frames: [(Message, &[u8]); 9] = [
        (Binary(b"ab"), b"ab"),
        (Binary(b""), b""),
        (Text("cd"), b"\xf9cd"),
        (Text("ef"), b"ef"),
        (Binary(b"g"), b"\xf8g"),
        (Binary(b"\xf7"), b"\xf8\xf7"),
        (Binary(b"\xfb"), b"\xf8\xfb"),
        (Binary(b"\xfc"), b"\xfc"),
        (Binary(&[0; 4096]), &padded),
    ];
    for (message, frame) in frames {
        assert_eq!(
            carry(&mut server, &mut client, message),
            (frame.into(), true)
        );
    }
    for (secret, frame) in [
        (Binary(b"key"), Binary(b"\xf7key")),
        (Text("key"), Text("key")),
    ] {
        assert_eq!(server.send_secret(secret, &mut Vec::new()), frame);
        assert_eq!(
            client.receive(frame, &mut Vec::new()),
            Ok(Received::Plain(secret))
        );
    }
}

#[test]
fn every_length_keeps_to_the_limits_of_its_direction() {
    let (mut client, mut server) = pair(&runs(), &runs());
    for length in (1..700)
        .chain(2500..2900)
        .chain([1 << 16, (1 << 16) + 1, 1 << 20, (1 << 20) + 1])
    {
        let zeros = vec![0; length];
        let (frame, is_decoded) = carry(&mut client, &mut server, Binary(&zeros));
        assert!(length <= 32 * (frame.len() + 6) && is_decoded == (length <= 1 << 16));
        let (frame, is_decoded) = carry(&mut server, &mut client, Binary(&zeros));
        assert!(length <= 256 * (frame.len() + 6) && is_decoded == (length <= 1 << 20));
    }
}

#[test]
fn a_bad_frame_is_refused_with_its_close_code() {
    let cases: [(&[u8], _, _); 5] = [
        (&[0, 0, 1, 65], SessionError::TooLong(320), 1009),
        (&[7; 401], SessionError::TooLong(400), 1009),
        (&[0xf7; 402], SessionError::TooLong(400), 1009),
        (&[0xf9, 0xff], SessionError::NotUtf8, 1007),
        (
            &[0xfa, 2, 1],
            SessionError::Malformed("it is cut short"),
            1002,
        ),
    ];
    for (frame, error, code) in cases {
        let mut server = pair(&runs(), &runs()).1.with_max_message(400);
        assert_eq!(error.close_code(), code);
        assert_eq!(server.receive(Binary(frame), &mut Vec::new()), Err(error));
    }
}

#[test]
fn only_the_first_frame_with_the_clients_nonce_is_a_greeting() {
    let buffer = &mut Vec::new();
    for first in [
        Text(OFFER),
        Text(&GREETING.replace("2a", "2b")),
        Binary(GREETING.as_bytes()),
    ] {
        let mut client = Session::client(&runs(), 42).0;
        for frame in [first, Text(GREETING), Binary(b"\xf8a")] {
            assert_eq!(client.receive(frame, buffer), Ok(Received::Plain(frame)));
            assert_eq!(client.send(frame, buffer), Ok(frame));
        }
    }
    let mut client = Session::client(&runs(), 42).0;
    let unknown = GREETING.replacen("ab", "cd", 1);
    let refused = client.receive(Text(&unknown), buffer);
    assert_eq!(
        refused,
        Err(SessionError::Malformed(
            "it names a codec that was not offered"
        ))
    );
}

#[test]
fn what_a_client_sends_before_its_answer_is_plain() {
    let mut client = Session::client(&runs(), 42).0;
    let mut server = Session::server(&runs(), OFFER).unwrap().0;
    let early = carry(&mut client, &mut server, Binary(b"\xf7early"));
    assert_eq!(early, (b"\xf7early".into(), false));
}

#[test]
fn the_ends_take_the_clients_favourite_or_fall_back() {
    let model = Model::from_bytes(include_bytes!("../mix/golden/v1.model")).unwrap();
    let model = Compression::model(&model);
    let fast = Compression::untrained(Box::new(Mix::new(Level::Fast)));
    let check = |client: &[&Compression], server: &[&Compression], name, coded| {
        let [client, server] =
            [client, server].map(|list| Vec::from_iter(list.iter().copied().cloned()));
        let (mut client, mut server) = pair(&client, &server);
        let down = carry(&mut server, &mut client, Binary(b"snapshot")).1;
        let up = carry(&mut client, &mut server, Text("input")).1;
        assert_eq!((client.compression(), server.compression()), (name, name));
        assert_eq!([down, up], coded);
    };
    check(
        &[&model, &fast],
        &[&fast, &model],
        Some(model.name()),
        [true; 2],
    );
    check(&[&model], &[&fast], Some("mix"), [true; 2]);
    check(
        &[&fast],
        &[&fast.clone().only(Direction::Up)],
        Some("mix-fast"),
        [false, true],
    );
    check(&[&model], &[&runs()[0]], None, [false; 2]);
    check(&[], &[&model], None, [false; 2]);
}
