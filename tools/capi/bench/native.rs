//! The loops of `loops.c`, as a Rust program would write them.

use std::ffi::{CStr, c_char};
use std::net::SocketAddr;
use std::slice;
use std::time::Duration;

use pgtp::codec::link::Link;
use pgtp::codec::mix::{Mix, Model};
use pgtp::codec::{AnyDecoder, AnyEncoder, Direction, Mode, Spec};
use pgtp::net::Host;
use pgtp::transport::{
    Admission, Compression, Config, Delivery, Endpoint, Event, History, PeerId, SecretKey,
};

#[repr(C)]
pub struct Bytes(*const u8, usize);

impl Bytes {
    fn get(&self) -> &[u8] {
        // SAFETY: the benchmark's packets outlive every call.
        unsafe { slice::from_raw_parts(self.0, self.1) }
    }
}

type Clock = extern "C" fn() -> f64;

#[repr(C)]
pub struct Job {
    codec: *const c_char,
    mode: usize,
    model: Bytes,
    packets: *const Bytes,
    count: usize,
    clock: Clock,
}

#[repr(C)]
pub struct Timing {
    seconds: [f64; 2],
    bytes: usize,
}

impl Job {
    fn packets(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the benchmark passes this many.
        unsafe { slice::from_raw_parts(self.packets, self.count) }
            .iter()
            .map(Bytes::get)
    }

    fn spec(&self) -> Option<Spec> {
        // SAFETY: it is null or a C string.
        let name = (!self.codec.is_null()).then(|| unsafe { CStr::from_ptr(self.codec) });
        name.map(|name| name.to_str().unwrap().parse().unwrap())
    }

    fn model(&self) -> &'static Model {
        static MODEL: std::sync::OnceLock<Model> = std::sync::OnceLock::new();
        MODEL.get_or_init(|| Model::from_bytes(self.model.get()).unwrap())
    }

    fn config(&self) -> Config {
        let mut config = Config::default();
        config.admission = Admission::Everyone;
        config.tuning.congestion_control = false;
        (config.limits.decompression_rate, config.limits.coding_rate) = (1 << 30, 1 << 30);
        config.history = History::ALL;
        let compression = self.spec().map(|_| Compression::model(self.model()));
        config.compression.extend(compression);
        config
    }

    fn time(&self, mut pass: impl FnMut(&[u8]) -> usize) -> Timing {
        let start = (self.clock)();
        let bytes = self.packets().map(&mut pass).sum();
        let seconds = [(self.clock)() - start, 0.0];
        Timing { seconds, bytes }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn native_codec(job: &Job) -> Timing {
    let level = job.spec().and_then(Spec::mix_level).unwrap();
    let (mix, mode) = (
        Mix::trained(level, job.model(), Direction::Down),
        Mode::ALL[job.mode],
    );
    let mut encoder = AnyEncoder::new(&mix, mode).unwrap();
    let mut decoder = AnyDecoder::new(&mix, mode).unwrap();
    let (mut wire, mut buffer) = (Vec::new(), [0; 1 << 16]);
    let (mut sent, mut ends) = (vec![1; 1 << 20], vec![1; job.count + 1]);

    let start = (job.clock)();
    for (number, packet) in job.packets().enumerate() {
        wire.clear();
        encoder.encode(number as u64, packet, &mut wire).unwrap();
        encoder.acknowledge(number as u64);
        sent[ends[number]..][..wire.len()].copy_from_slice(&wire);
        ends[number + 1] = ends[number] + wire.len();
    }
    let middle = (job.clock)();
    let decode = |(number, ends): (u64, &[usize])| {
        let wire = &sent[ends[0]..ends[1]];
        decoder.decode(number, wire, &mut buffer).unwrap()
    };
    let bytes = (0..).zip(ends.windows(2)).map(decode).sum();
    let seconds = [middle - start, (job.clock)() - middle];
    Timing { seconds, bytes }
}

#[unsafe(no_mangle)]
pub extern "C" fn native_link(job: &Job) -> Timing {
    let offers = [Compression::model(job.model())];
    let [mut server, mut client] = Direction::ALL.map(|way| Link::new(way, &offers).unwrap());
    let (mut datagram, mut buffer) = (Vec::new(), [0; 1 << 16]);
    job.time(|packet| {
        datagram.clear();
        server.send(packet, &mut datagram).unwrap();
        let length = client.receive(&datagram, &mut buffer).unwrap().unwrap();
        datagram.clear();
        if client.send_ack(&mut datagram) {
            server.receive(&datagram, &mut buffer).unwrap();
        }
        length
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn native_endpoint(job: &Job) -> Timing {
    let (key, now) = (SecretKey::generate(), Duration::ZERO);
    let address = SocketAddr::from(([192, 0, 2, 1], 1));
    let mut client = Endpoint::client(job.config()).unwrap();
    client.connect(now, address, key.public(), b"").unwrap();
    let mut server = Endpoint::server(job.config(), key).unwrap();
    let mut datagram = Vec::new();
    let mut carry = |from: &mut Endpoint, to: &mut Endpoint| {
        while let Some(route) = from.poll_routed(now, &mut datagram) {
            to.handle_datagram(now, route, &datagram);
        }
    };
    for _ in 0..3 {
        carry(&mut client, &mut server);
        carry(&mut server, &mut client);
    }
    client.poll_event();
    let peer = connected(server.poll_event()).unwrap();
    job.time(|packet| {
        server
            .send(now, peer, packet, Delivery::Unreliable)
            .unwrap();
        carry(&mut server, &mut client);
        let bytes = std::iter::from_fn(|| client.poll_event()).map(length).sum();
        carry(&mut client, &mut server);
        bytes
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn native_host(job: &Job) -> Timing {
    let key = SecretKey::generate();
    let mut server = Host::listen("127.0.0.1:0", job.config(), key.clone()).unwrap();
    let address = server.local_addr().unwrap();
    let (mut client, _) = Host::dial(address, job.config(), key.public(), b"").unwrap();
    let peer = std::iter::repeat_with(|| {
        client.poll().unwrap();
        connected(server.poll().unwrap())
    });
    let peer = { peer }.find_map(|peer| peer).unwrap();
    job.time(|packet| {
        server.send(peer, packet, Delivery::Unreliable).unwrap();
        server.poll().unwrap();
        std::iter::from_fn(|| client.poll().unwrap())
            .map(length)
            .sum()
    })
}

fn connected(event: Option<Event>) -> Option<PeerId> {
    event?.peer()
}

fn length(event: Event) -> usize {
    match event {
        Event::Message { data, .. } => data.len(),
        _ => 0,
    }
}
