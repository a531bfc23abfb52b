//! A host's calls for loading, for many peers and for its end, on loopback.

use std::sync::mpsc::{Sender, channel};
use std::thread;

use pgtp::net::Host;
use pgtp::transport::{CloseReason, Closed, Config, Delivery, Event, PeerId, SendOptions};

use crate::support::{KEY, ORDERED, config, ms};

fn listen(config: &Config) -> Host {
    Host::listen("127.0.0.1:0", config.clone(), KEY.clone()).unwrap()
}

/// A new client, the server as it knows it, and the client as the server knows it.
fn join(server: &mut Host, config: &Config) -> (Host, PeerId, PeerId) {
    let address = server.local_addr().unwrap();
    let (mut client, up) = Host::dial(address, config.clone(), KEY.public(), b"").unwrap();
    let Event::Connected { peer } = next(server, &mut client) else {
        panic!("not connected");
    };
    (client, up, peer)
}

/// The next event of `host`, while the events of `other` are dropped.
#[track_caller]
fn next(host: &mut Host, other: &mut Host) -> Event {
    loop {
        assert!(host.now() < ms(60_000));
        while other.poll().unwrap().is_some() {}
        if let Some(event) = host.wait(Some(ms(1))).unwrap() {
            return event;
        }
    }
}

fn closed(host: &mut Host) -> Closed {
    loop {
        if let Event::Closed { closed, .. } = host.wait(Some(ms(30_000))).unwrap().unwrap() {
            return *closed;
        }
    }
}

#[test]
fn a_shutdown_gives_each_message_to_the_game_or_back_to_its_sender() {
    let config = config(|_| {});
    let mut server = listen(&config);
    let (mut client, up, _) = join(&mut server, &config);
    let mut send = |numbers: std::ops::Range<u8>| {
        numbers.for_each(|number| _ = client.send(up, &[number], ORDERED).unwrap());
        client.flush();
    };
    send(0..50);
    // This takes in all fifty, and reads one.
    let first = server.wait(Some(ms(30_000))).unwrap();
    send(50..100);
    let client = thread::spawn(move || closed(&mut client));
    assert_eq!(server.shutdown(0, "").unwrap().len(), 1);
    let rest = std::iter::from_fn(|| server.poll().unwrap());
    let read = first.into_iter().chain(rest).map(|event| match event {
        Event::Message { data, .. } => u64::from(data[0]),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(read), Vec::from_iter(0..50));
    let listed = client.join().unwrap().unacknowledged;
    assert!(
        (50..100).all(|number| listed.iter().any(|id| id.0 == number)),
        "{listed:?}"
    );
    assert_eq!(server.stats().total.received.messages, 50);
}

fn hasty() -> Config {
    config(|config| config.keepalive = ms(50))
}

/// Sends its tick both reliably and not, until the client answers. At each it reports how many
/// datagrams have come.
fn tick(mut server: Host, peer: PeerId, reports: Sender<u64>) {
    for number in (0..).map(u32::to_be_bytes) {
        _ = reports.send(server.stats().total.received.datagrams);
        server.send(peer, &number, ORDERED).unwrap();
        server.send(peer, &number, Delivery::Unreliable).unwrap();
        match server.wait(Some(ms(10))).unwrap() {
            None => {}
            Some(Event::Message { .. }) => return,
            Some(other) => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_game_that_loads_stays_connected_and_resumes_with_fresh_state() {
    let mut server = listen(&hasty());
    let (mut client, up, peer) = join(&mut server, &hasty());
    let ((begin, begun), (report, reports)) = (channel(), channel());
    let server = thread::spawn(move || begun.recv().map(|()| tick(server, peer, report)).unwrap());
    // Loading lasts for 250 ticks, and until the server has heard twenty more datagrams.
    client.while_loading(move || {
        begin.send(()).unwrap();
        let before = reports.recv().unwrap();
        assert!(reports.iter().skip(250).any(|heard| heard >= before + 20));
    });
    let (mut reliable, mut state) = (0, Vec::new());
    while state.last().is_none_or(|&last| reliable <= last) {
        let Some(Event::Message { data, delivery, .. }) = client.wait(Some(ms(30_000))).unwrap()
        else {
            panic!("the connection ended");
        };
        let number = u32::from_be_bytes(data[..].try_into().unwrap());
        if delivery == ORDERED {
            assert_eq!(number, reliable);
            reliable += 1;
        } else {
            state.push(number);
        }
    }
    client.send(up, b"", ORDERED).unwrap();
    client.flush();
    server.join().unwrap();
    assert!(state.iter().all(|&number| number > 125), "{state:?}");
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn a_task_that_loads_stays_connected() {
    let mut server = listen(&hasty());
    let address = server.local_addr().unwrap();
    let (heard, loaded) = channel();
    let server = thread::spawn(move || {
        while server.stats().total.received.datagrams < 40 {
            assert!(!matches!(
                server.wait(Some(ms(10))).unwrap(),
                Some(Event::Closed { .. })
            ));
        }
        heard.send(()).unwrap();
        closed(&mut server).reason
    });
    let connect = pgtp::net::AsyncHost::connect(address, hasty(), KEY.public(), b"");
    let (mut client, _) = connect.await.unwrap();
    let loading = tokio::task::spawn_blocking(move || loaded.recv().unwrap());
    client.while_loading(loading).await.unwrap();
    client.shutdown(0, "").await.unwrap();
    assert!(matches!(server.join().unwrap(), CloseReason::Peer(_)));
}

#[test]
fn a_broadcast_replaces_by_key_and_brings_receipts() {
    let config = config(|_| {});
    let mut server = listen(&config);
    let mut clients = [(); 2].map(|()| join(&mut server, &config));
    let peers = clients.each_ref().map(|(_, _, peer)| *peer);
    let options = SendOptions::new(Delivery::Unreliable).key(7);
    server.broadcast(peers, b"old", options);
    let ids = server.broadcast(peers, b"new", options.receipt());
    server.flush();
    for ((client, _, down), sent) in clients.iter_mut().zip(ids) {
        let message = client.wait(Some(ms(30_000))).unwrap();
        assert!(matches!(message, Some(Event::Message { data, .. }) if data == "new"));
        let Event::Receipt { peer, id, arrived } = next(&mut server, client) else {
            panic!("no receipt");
        };
        assert_eq!((peer, Ok(id), arrived), (*down, sent, true));
    }
}

#[test]
fn a_restarted_server_tells_its_clients() {
    let config = config(|_| {});
    let mut server = listen(&config);
    let (mut client, up, down) = join(&mut server, &config);
    // A slow poll leaves the reset token for the next. It is sent before any message.
    server.send(down, b"welcome", ORDERED).unwrap();
    let event = next(&mut client, &mut server);
    assert!(matches!(event, Event::Message { .. }));
    let address = server.local_addr().unwrap();
    drop(server);
    let mut server = Host::listen(address, config, KEY.clone()).unwrap();
    client.send(up, b"anyone?", ORDERED).unwrap();
    let event = next(&mut client, &mut server);
    assert!(matches!(event, Event::Closed { closed, .. } if closed.reason == CloseReason::Reset));
}
