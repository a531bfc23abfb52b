//! Allocations in steady traffic, and the size of a connection.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::net::SocketAddr;
use std::time::Duration;

use pgtp::sim::{CLIENT, SERVER};
use pgtp::transport::{Compression, Delivery, Endpoint, Event};

use crate::support::{KEY, ORDERED, config, ms, update};

thread_local! {
    /// This thread's allocations so far, and the bytes that it holds.
    static HEAP: Cell<(usize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set((HEAP.get().0 + 1, HEAP.get().1 + layout.size() as isize));
        // SAFETY: the caller's promises are those that the system's allocator needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.set((HEAP.get().0, HEAP.get().1 - layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Passes datagrams both ways until there are none, and returns how many messages arrived.
fn exchange(
    now: Duration,
    server: &mut Endpoint,
    client: &mut Endpoint,
    address: SocketAddr,
    datagram: &mut Vec<u8>,
) -> usize {
    for _ in 0..3 {
        while client.poll_transmit(now, datagram).is_some() {
            server.handle_datagram(now, address, datagram);
        }
        while server.poll_transmit(now, datagram).is_some() {
            client.handle_datagram(now, SERVER, datagram);
        }
    }
    let events = std::iter::from_fn(|| server.poll_event().or_else(|| client.poll_event()));
    events
        .filter(|event| matches!(event, Event::Message { .. }))
        .count()
}

#[test]
fn steady_traffic_allocates_nothing() {
    let config = config(|_| {}).compress(Compression::mix());
    let mut server = Endpoint::server(config.clone(), KEY.clone()).unwrap();
    let mut client = Endpoint::client(config).unwrap();
    let peer = client.connect(ms(0), SERVER, KEY.public(), b"").unwrap();
    let (mut datagram, message) = (Vec::new(), update(0));
    exchange(ms(0), &mut server, &mut client, CLIENT, &mut datagram);
    let mut play = |ticks: std::ops::Range<u64>| {
        let before = HEAP.get().0;
        for now in ticks.map(|tick| ms(20 * tick)) {
            for delivery in [
                ORDERED,
                Delivery::ReliableUnordered,
                Delivery::UnreliableOrdered(0),
                Delivery::Unreliable,
            ] {
                client.send(now, peer, &message, delivery).unwrap();
            }
            assert_eq!(
                exchange(now, &mut server, &mut client, CLIENT, &mut datagram),
                4
            );
        }
        HEAP.get().0 - before
    };
    assert!(play(0..2000) > 0);
    assert_eq!(play(2000..4000), 0);
}

#[test]
fn a_sealed_connection_takes_under_ten_kibibytes_besides_its_codec() {
    const CONNECTIONS: u16 = 64;
    let (before, mut datagram) = (HEAP.get().1, Vec::new());
    let mut server = Endpoint::server(config(|_| {}), KEY.clone()).unwrap();
    for port in 0..CONNECTIONS {
        let address = SocketAddr::new(CLIENT.ip(), port);
        let mut client = Endpoint::client(config(|_| {})).unwrap();
        let peer = client.connect(ms(0), SERVER, KEY.public(), b"").unwrap();
        exchange(ms(0), &mut server, &mut client, address, &mut datagram);
        client.send(ms(0), peer, &update(0), ORDERED).unwrap();
        let newest = server.peers().max().unwrap();
        (0..10).for_each(|tick| _ = server.send(ms(0), newest, &update(tick), ORDERED));
        assert_eq!(
            exchange(ms(0), &mut server, &mut client, address, &mut datagram),
            11
        );
    }
    let each = (HEAP.get().1 - before) / isize::try_from(CONNECTIONS).unwrap();
    println!("{each} bytes a connection");
    assert!(each < 10 << 10);
}
