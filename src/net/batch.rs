//! Buffers for many datagrams in one system call.

use std::cell::Cell;
use std::io::{self, ErrorKind, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use quinn_udp::{BATCH_SIZE, RecvMeta};
use socket2::SockRef;

use super::socket::{Extras, MAX_SEND, concerns_one_peer, is_busy};
use crate::transport::Route;

/// Any datagram fits, so none is ever cut to a length that looks valid.
const SLOT: usize = 1 << 16;
const SLOTS: usize = if BATCH_SIZE < 16 { BATCH_SIZE } else { 16 };

pub(super) struct Incoming {
    bytes: Box<[u8]>,
    meta: [RecvMeta; SLOTS],
    filled: usize,
}

thread_local! {
    /// A megabyte for each thread, and not for each host: a process may run thousands.
    static SPARE: Cell<Option<Box<Incoming>>> = const { Cell::new(None) };
}

impl Incoming {
    /// Lends this thread's buffers to `work`.
    pub fn with(work: impl FnOnce(&mut Self)) {
        let mut incoming = SPARE.take().unwrap_or_else(|| {
            Box::new(Self {
                bytes: vec![0; SLOTS * SLOT].into(),
                meta: [RecvMeta::default(); SLOTS],
                filled: 0,
            })
        });
        work(&mut incoming);
        SPARE.set(Some(incoming));
    }

    pub fn receive(&mut self, socket: SockRef, extras: &Extras) -> io::Result<()> {
        self.filled = 0;
        let mut slots = self.bytes.chunks_mut(SLOT);
        let mut buffers: [_; SLOTS] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
        let batch =
            (extras.as_ref()).map(|it| it.recv((&*socket).into(), &mut buffers, &mut self.meta));
        self.filled = match batch {
            Some(Ok(filled)) => filled,
            Some(Err(error)) if is_busy(&error) || concerns_one_peer(&error) => return Err(error),
            // The system may lack that call, and still have the oldest.
            _ => self.receive_plain(socket).map(|()| 1)?,
        };
        Ok(())
    }

    fn receive_plain(&mut self, socket: SockRef) -> io::Result<()> {
        // SAFETY: `recv_from` promises to write only initialised bytes.
        let slot = unsafe { &mut *(&raw mut self.bytes[..SLOT] as *mut [MaybeUninit<u8>]) };
        let ((length, sender), meta) = (socket.recv_from(slot)?, &mut self.meta[0]);
        (meta.len, meta.stride, meta.dst_ip) = (length, length, None);
        meta.addr = sender.as_socket().ok_or(ErrorKind::NotConnected)?;
        Ok(())
    }

    /// What the last call received. The system may have joined several datagrams in a slot.
    pub fn datagrams(&self) -> impl Iterator<Item = (Route, &[u8])> {
        let slots = self.meta[..self.filled].iter().zip(self.bytes.chunks(SLOT));
        slots.flat_map(|(meta, slot)| {
            let mut remote = meta.addr;
            remote.set_ip(remote.ip().to_canonical());
            let route = Route {
                remote,
                local: meta.dst_ip,
            };
            let stride = meta.stride.max(1);
            // An empty datagram is one too.
            let starts = (0..meta.len.max(1)).step_by(stride);
            starts.map(move |start| (route, &slot[start..meta.len.min(start + stride)]))
        })
    }
}

#[derive(Default)]
pub(super) struct Outgoing {
    datagrams: Vec<(Route, Vec<u8>)>,
    /// Those that the socket has not taken yet.
    waiting: Range<usize>,
}

impl Outgoing {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Takes a batch from `next`, for a socket at this address.
    pub fn fill(&mut self, own: SocketAddr, mut next: impl FnMut(&mut Vec<u8>) -> Option<Route>) {
        self.waiting = 0..0;
        while self.waiting.end < MAX_SEND {
            if self.datagrams.len() == self.waiting.end {
                let nowhere = SocketAddr::from(([0; 4], 0));
                self.datagrams.push((nowhere.into(), Vec::new()));
            }
            let (route, bytes) = &mut self.datagrams[self.waiting.end];
            let Some(next) = next(bytes) else {
                return;
            };
            *route = for_socket(next, own);
            self.waiting.end += 1;
        }
    }

    /// Keeps those that wait for a new socket, at this address.
    pub fn readdress(&mut self, own: SocketAddr) {
        for (route, _) in &mut self.datagrams[self.waiting.clone()] {
            *route = for_socket(route.remote.into(), own);
        }
    }

    /// Sends one or more of those that wait, which some must. An error is about the first, which still
    /// waits.
    pub fn send(&mut self, socket: SockRef, _extras: &Extras) -> io::Result<()> {
        let batch = &self.datagrams[self.waiting.clone()];
        let (route, contents) = &batch[0];
        #[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
        let sent = Some(super::sendmsg::send(&socket, batch));
        #[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
        let sent = route.local.and(_extras.as_ref()).map(|extras| {
            let transmit = quinn_udp::Transmit {
                destination: route.remote,
                ecn: None,
                contents,
                segment_size: None,
                src_ip: route.local,
            };
            extras.try_send((&*socket).into(), &transmit).map(|()| 1)
        });
        self.waiting.start += match sent {
            Some(Ok(count)) => count,
            Some(Err(error)) if is_busy(&error) => return Err(error),
            // The system may refuse the call or the source, and still take the datagram.
            _ => socket.send_to(contents, &route.remote.into()).map(|_| 1)?,
        };
        Ok(())
    }

    /// Where the first that waits is bound.
    pub fn next_destination(&self) -> Option<SocketAddr> {
        let (route, _) = self.datagrams[self.waiting.clone()].first()?;
        Some(route.remote)
    }

    /// Gives up the first that waits.
    pub fn skip(&mut self) {
        self.waiting.next();
    }
}

fn for_socket(Route { mut remote, local }: Route, own: SocketAddr) -> Route {
    // An IPv6 socket names IPv4 addresses in their mapped form.
    match remote.ip().to_canonical() {
        IpAddr::V4(ip) if own.is_ipv6() => remote.set_ip(ip.to_ipv6_mapped().into()),
        ip => remote.set_ip(ip),
    }
    // Only a wildcard needs a source. Apple's kernel makes a wildcard of any socket that names one.
    let local = local.filter(|_| own.ip().to_canonical().is_unspecified());
    Route { remote, local }
}
