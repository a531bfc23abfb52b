//! Real sockets on loopback.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use pgtp::net::{Error, Host};
use pgtp::transport::{CloseReason, Compression, Config, Delivery, Event, Farewell};

use crate::support::{KEY, ORDERED, config, ms, noise};

/// Echoes until a client has come and gone. It refuses any token.
fn echo_server(address: SocketAddr) -> (u16, JoinHandle<CloseReason>) {
    let mut server = Host::listen(
        address,
        Config::default().compress(Compression::mix()),
        KEY.clone(),
    )
    .unwrap();
    let port = server.local_addr().unwrap().port();
    let serve = move || loop {
        match server.wait(Some(ms(30_000))).unwrap().unwrap() {
            Event::Request { peer, token } if token.is_empty() => server.accept(peer).unwrap(),
            Event::Request { peer, .. } => server.refuse(peer, 1, "no tokens").unwrap(),
            Event::Message {
                peer,
                delivery,
                data,
            } => _ = server.send(peer, &data, delivery).unwrap(),
            Event::Closed { closed, .. } => return closed.reason,
            _ => {}
        }
    };
    (port, thread::spawn(serve))
}

fn loopback() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 0).into()
}

#[test]
fn blocking_calls_echo_over_ipv4_and_ipv6() {
    let mut cases = vec![(loopback(), "127.0.0.1"), (loopback(), "localhost")];
    if UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok() {
        cases.push(((Ipv6Addr::LOCALHOST, 0).into(), "::1"));
        cases.push((
            (Ipv4Addr::LOCALHOST.to_ipv6_mapped(), 0).into(),
            "127.0.0.1",
        ));
    }
    // All of 127/8 is local there, and an answer would come from 127.0.0.1 unless told otherwise.
    if cfg!(target_os = "linux") {
        if cases.iter().any(|(bound, _)| bound.is_ipv6()) {
            cases.push(((Ipv6Addr::UNSPECIFIED, 0).into(), "127.0.0.2"));
        }
        cases.push(((Ipv4Addr::UNSPECIFIED, 0).into(), "127.0.0.2"));
    }
    for (bound, name) in cases {
        let (port, server) = echo_server(bound);
        let config = Config::default().compress(Compression::mix());
        let (mut client, peer) = Host::connect((name, port), config, KEY.public(), b"").unwrap();
        client.send(peer, &noise(0, 200_000), ORDERED).unwrap();
        let echo = client.wait(Some(ms(30_000))).unwrap();
        assert!(matches!(echo, Some(Event::Message { data, .. }) if data == noise(0, 200_000)));
        assert!(client.wait(Some(ms(5))).unwrap().is_none());
        assert_eq!(client.shutdown(2, "bye").unwrap().len(), 1);
        assert_eq!(
            server.join().unwrap(),
            CloseReason::Peer(Farewell::new(2, "bye"))
        );
    }
}

#[test]
fn a_refusal_is_the_error_of_connect() {
    let (port, _server) = echo_server(loopback());
    let outcome = Host::connect(
        ("127.0.0.1", port),
        Config::default(),
        KEY.public(),
        b"token",
    );
    assert!(
        matches!(outcome, Err(Error::NotConnected(closed)) if closed.reason == CloseReason::Refused(Farewell::new(1, "no tokens")))
    );
}

#[test]
fn a_polled_server_outlives_a_client_whose_port_has_closed() {
    let mut server = Host::listen(loopback(), config(|_| {}), KEY.clone()).unwrap();
    let deadline = Instant::now() + ms(30_000);
    for _ in 0..2 {
        let (mut client, _) = Host::dial(
            server.local_addr().unwrap(),
            Config::default(),
            KEY.public(),
            b"",
        )
        .unwrap();
        let peer = loop {
            assert!(Instant::now() < deadline);
            client.poll().unwrap();
            if let Some(Event::Connected { peer }) = server.poll().unwrap() {
                break peer;
            }
        };
        drop(client);
        // Each of these draws an ICMP error.
        for _ in 0..5 {
            server.send(peer, b"anyone?", Delivery::Unreliable).unwrap();
            assert!(server.wait(Some(ms(1))).unwrap().is_none());
        }
    }
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn async_calls_lose_nothing_when_cancelled() {
    use std::future::ready;

    use pgtp::net::AsyncHost;

    let (port, server) = echo_server(loopback());
    let (mut client, peer) =
        AsyncHost::connect(("127.0.0.1", port), Config::default(), KEY.public(), b"")
            .await
            .unwrap();
    let sent: Vec<_> = (0..300)
        .map(|seed| noise(seed, 10 * seed as usize))
        .collect();
    let (mut unsent, mut echoes, mut cancelled) = (sent.iter(), Vec::new(), 0);
    while echoes.len() < sent.len() {
        if let Some(data) = unsent.next() {
            client.send(peer, data, ORDERED).unwrap();
        }
        tokio::select! {
            biased;
            event = client.next_event() => match event.unwrap() {
                Event::Message { data, .. } => echoes.push(data),
                other => panic!("{other:?}"),
            },
            () = ready(()) => cancelled += 1,
        }
        tokio::task::yield_now().await;
    }
    assert!(echoes == sent && cancelled > 0);
    client.shutdown(0, "").await.unwrap();
    assert!(matches!(server.join().unwrap(), CloseReason::Peer(_)));
}
