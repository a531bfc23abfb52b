//! Which traffic is the game.

use pgtp::traffic::{Filter, Ports, Reason, Warning};

use crate::build::*;

fn left_out(capture: &Opened) -> Vec<(Reason, String)> {
    let all = capture.game().left_out.iter();
    all.map(|it| (it.reason, it.ports.to_string())).collect()
}

#[test]
fn a_short_game_wins_over_longer_and_larger_traffic_on_any_port() {
    let (far, near) = ((9, 6000), (2, 41000));
    let talk = |payload: &dyn Fn(u64) -> Vec<u8>| {
        let both = [(0, far, near), (3, near, far)];
        both.map(|(start, from, to)| every(start, 20, 3000, |tick| udp(from, to, &payload(tick))))
            .concat()
    };
    let over_tcp = |length: u64, start: &[u8]| {
        let payload = [start, &vec![7; length as usize - start.len()]].concat();
        let send =
            |from, to, tick: u64| tcp(from, to, ACK, ((1 + tick * length) as u32, 1), &payload);
        let answers = if length < 1000 { 3000 } else { 1 };
        [
            every(0, 20, 3000, |tick| send(far, near, tick)),
            every(5, 20, answers, |tick| send(near, far, tick)),
        ]
        .concat()
    };
    let multicast = |_| {
        let mut datagram = udp(near, (9, 6000), b"anyone there?");
        datagram[16] = 239;
        datagram
    };
    let rtp = |tick| {
        [
            &[0x80, 111][..],
            &be16(tick as usize),
            b"timessrc",
            &[1; 60],
        ]
        .concat()
    };
    let dns = |tick| {
        [
            &be16(tick as usize)[..],
            b"\x01\0\0\x01\0\0\0\0\0\0\x04game\0\0\x01\0\x01",
        ]
        .concat()
    };
    let video = [
        every(0, 20, 3000, |_| udp(far, near, &[0x41; 1250])),
        every(3, 40, 1500, |_| udp(near, far, &[0x42; 35])),
    ];
    let others = [
        (Reason::Download, over_tcp(1400, b"")),
        (Reason::Download, video.concat()),
        (Reason::Web, over_tcp(90, b"\x17\x03\x03")),
        (Reason::Web, over_tcp(200, b"HTTP/1.1 200 OK")),
        (Reason::Media, talk(&rtp)),
        (Reason::Discovery, talk(&dns)),
        (Reason::Multicast, every(0, 20, 3000, multicast)),
        (
            Reason::Unlike,
            every(0, 1000, 3000, |_| udp(far, near, b"still here")),
        ),
    ];
    for (reason, other) in others {
        let frames = [other, game((1, 443), CLIENT, 20_000)].concat();
        let mut capture = open_with(&frames, Filter::default());
        assert_eq!(capture.server().to_string(), "udp 10.0.0.1:443", "{reason}");
        assert_eq!(counts(&mut capture), [200, 200]);
        let found = left_out(&capture)[0].0;
        assert!(
            found == reason || (reason, found) == (Reason::Unlike, Reason::Close),
            "{found}, not {reason}"
        );
    }
}

#[test]
fn a_console_on_a_low_port_is_the_player_whoever_else_it_talks_to() {
    let (console, server) = ((2, 3074), (1, 44998));
    let mut frames = game(server, console, 0);
    frames.extend(game((3, 45000), console, 11_000).into_iter().step_by(2));
    for friend in [(4, 3074), (5, 3074)] {
        frames.extend(every(0, 200, 50, |_| udp(console, friend, &[1; 30])));
        frames.extend(every(9, 200, 50, |_| udp(friend, console, &[2; 30])));
    }
    let capture = open_with(&frames, Filter::default());
    assert_eq!(capture.server().to_string(), "udp 10.0.0.1:44998");
    assert_eq!(capture.game().other_end, None);
}

#[test]
fn a_client_may_send_more_often_and_a_toss_up_is_said_to_be_one() {
    let frames = |server, period| {
        [
            every(0, period, 10_000 / period, |_| {
                udp(CLIENT, server, &[1; 24])
            }),
            every(3, 100, 100, |_| udp(server, CLIENT, &[2; 48])),
        ]
        .concat()
    };
    assert_eq!(
        open_with(&frames(SERVER, 40), Filter::default())
            .server()
            .endpoint
            .port,
        5000
    );
    let capture = open_with(&frames((1, 50000), 25), Filter::default());
    assert!(capture.game().other_end.is_some());
    let named = open_with(&game(SERVER, CLIENT, 0), ports("40000"));
    assert_eq!(named.game().other_end.unwrap().port, SERVER.1);
}

#[test]
fn other_matches_are_named_and_ports_or_an_address_take_them() {
    let mut frames = Vec::new();
    for number in 0..3 {
        frames.extend(game((1, 7001 + number), CLIENT, u64::from(number) * 20_000));
    }
    frames.extend(game((8, 9000), (3, 40000), 0));
    let capture = open_with(&frames, Filter::default());
    let expected = [
        (Reason::OtherMatch, "7002-7003".into()),
        (Reason::Close, "9000".into()),
    ];
    assert_eq!(left_out(&capture), expected);

    let mut capture = open_with(&frames, ports("7003,7001-7002"));
    assert_eq!(
        (counts(&mut capture), left_out(&capture)),
        ([600, 600], vec![])
    );
    let host = Some("10.0.0.8".parse().unwrap());
    capture
        .select(Filter {
            host,
            ..Filter::default()
        })
        .unwrap();
    assert_eq!(capture.server().to_string(), "udp 10.0.0.8:9000");
    let host = Some("10.0.0.99".parse().unwrap());
    let error = capture
        .select(Filter {
            host,
            ..Filter::default()
        })
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("no payloads to or from 10.0.0.99")
    );
}

#[test]
fn queries_to_other_servers_on_the_games_port_are_no_players() {
    let mut frames = game(SERVER, CLIENT, 1000);
    for host in 10..60 {
        frames.push((0, udp(CLIENT, (host, 5000), b"info?")));
        frames.push((900, udp((host, 5000), CLIENT, b"a map, and eight players")));
    }
    assert_eq!(
        counts(&mut open_with(&frames, Filter::default())),
        [200, 200]
    );
}

#[test]
fn datagrams_that_offload_merged_get_a_warning() {
    let capture = open_with(&every(0, 50, 5, |_| down(&[1; 9600])), Filter::default());
    assert_eq!(capture.game().warnings, [Warning::Oversized(5)]);
    let capture = open_with(&every(0, 50, 5, |_| down(&[1; 1472])), Filter::default());
    assert_eq!(capture.game().warnings, []);
}

#[test]
fn enet_datagrams_are_unwrapped_on_request_with_or_without_a_checksum() {
    let enet = || Filter {
        enet: true,
        ..Filter::default()
    };
    let commands = b"\x07\0\0\0\0\x01\0\x02hi\x05\xff\0\x03";
    for header in [&b"\0\x01"[..], b"", b"\x80\x01tt", b"\x80\x01tt\0sum"] {
        let frames = every(0, 50, 20, |_| down(&[header, commands].concat()));
        assert!(header.is_empty() || open_with(&frames, Filter::default()).game().enet);
        assert_eq!(
            messages(&mut open_with(&frames, enet()))[0],
            vec![commands; 20]
        );
    }
    let mut capture = open_with(
        &every(0, 50, 20, |_| down(b"\x40\x01packed")),
        Filter::default(),
    );
    let error = capture.select(enet()).unwrap_err().to_string();
    assert!(error.contains("0 of 20 payloads are plain ENet datagrams, and 20 have its flag"));
}

#[test]
fn the_flags_of_enet_csharp_are_not_taken_for_enets() {
    let (unreliable, reliable) = (b"\x07\0\0\0\0\x01\0\x02hi", b"\x86\0\0\x01\0\x02hi");
    for checksum in [&b""[..], b"\0sum", b"\0longsum"] {
        // So few have a time that ENet's own layout would fit too, and drop them as compressed.
        let frames = every(0, 50, 40, |tick| match tick % 20 {
            0 => down(&[b"\x40\x01tt", checksum, reliable].concat()),
            _ => down(&[b"\0\x01", checksum, unreliable].concat()),
        });
        let filter = Filter {
            enet: true,
            ..Filter::default()
        };
        let down = &messages(&mut open_with(&frames, filter))[0];
        assert_eq!((down.len(), &down[20][..]), (40, &reliable[..]));
    }
}

#[test]
fn ports_parse_as_lists_and_ranges() {
    let parse = |text: &str| text.parse::<Ports>().map(|ports| ports.to_string());
    assert_eq!(parse("9, 3-5,6 ,4,65535").unwrap(), "3-6,9,65535");
    for wrong in ["", "5-3", "1,,2", "65536", "1-2-3", "-1", "a"] {
        assert!(parse(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn large_snapshots_win_over_a_longer_chat_by_tls_or_by_ssh_that_is_seen_midway() {
    for (port, start) in [(443, b"\x17\x03\x03"), (22, b"any")] {
        let chat = |from, to, length: usize| {
            let payload = [start, &vec![7; length - 3][..]].concat();
            every(0, 50, 1500, |tick| {
                tcp(from, to, 0, (1 + tick as u32 * length as u32, 0), &payload)
            })
        };
        let frames = [
            chat((9, port), CLIENT, 100),
            chat(CLIENT, (9, port), 36),
            every(0, 33, 300, |tick| down(&[tick as u8; 1200])),
            every(5, 99, 100, |tick| udp(CLIENT, SERVER, &[tick as u8; 9])),
        ];
        assert_eq!(
            counts(&mut open_with(&frames.concat(), Filter::default())),
            [300, 100]
        );
    }
}

#[test]
fn a_servers_address_takes_its_matches_on_every_port() {
    let matches = [7001, 7002].map(|port| game((1, port), (2, 40000 + port), 0));
    for (address, taken) in [("10.0.0.1", "7001-7002"), ("10.0.0.1:7002", "7002")] {
        let filter = Filter {
            host: Some(address.parse().unwrap()),
            ..Filter::default()
        };
        assert_eq!(
            open_with(&matches.concat(), filter)
                .game()
                .ports
                .to_string(),
            taken
        );
    }
}
