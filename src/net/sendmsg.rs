//! Sends each datagram from the address that its peer uses, and many in one call where it can.
//!
//! quinn-udp cannot send to many peers at once, and names an IPv4 source in a way that Apple's kernel
//! ignores.

use std::io;
use std::net::IpAddr;
use std::os::fd::AsRawFd;

use socket2::{SockAddr, SockRef};

use crate::transport::Route;

/// Room for one control message that names a source address, aligned for its header.
type Control = [usize; 64 / size_of::<usize>()];

/// Returns how many were sent, which is at least one.
pub(super) fn send(socket: &SockRef, batch: &[(Route, Vec<u8>)]) -> io::Result<usize> {
    #[cfg(not(target_vendor = "apple"))]
    if batch.len() > 1 {
        return counted(send_many(socket, batch));
    }
    let mut message = Message::new(&batch[0]);
    // SAFETY: all that the header points to outlives the call.
    counted(unsafe { libc::sendmsg(socket.as_raw_fd(), &message.header(), 0) }).map(|_| 1)
}

fn counted(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

#[cfg(not(target_vendor = "apple"))]
fn send_many(socket: &SockRef, batch: &[(Route, Vec<u8>)]) -> isize {
    use std::mem::MaybeUninit;

    use super::socket::MAX_SEND;

    let mut messages = [const { MaybeUninit::uninit() }; MAX_SEND];
    let mut headers = [MaybeUninit::uninit(); MAX_SEND];
    for ((datagram, message), header) in batch.iter().zip(&mut messages).zip(&mut headers) {
        header.write(libc::mmsghdr {
            msg_hdr: message.write(Message::new(datagram)).header(),
            msg_len: 0,
        });
    }
    let (headers, count) = (headers.as_mut_ptr().cast(), batch.len().min(MAX_SEND));
    // SAFETY: the first `count` headers are written, and all that they point to outlives the call.
    unsafe { libc::sendmmsg(socket.as_raw_fd(), headers, count as _, 0) as isize }
}

/// What a header points to.
struct Message {
    address: SockAddr,
    contents: libc::iovec,
    source: Option<IpAddr>,
    control: Control,
}

impl Message {
    fn new((route, bytes): &(Route, Vec<u8>)) -> Self {
        Self {
            address: route.remote.into(),
            contents: libc::iovec {
                iov_base: bytes.as_ptr().cast_mut().cast(),
                iov_len: bytes.len(),
            },
            // Even on an IPv6 socket, Apple's kernel takes an IPv4 source only as IP_PKTINFO.
            source: route.local.map(|local| local.to_canonical()),
            control: Control::default(),
        }
    }

    fn header(&mut self) -> libc::msghdr {
        // SAFETY: these C structs are valid when zeroed, and some systems give them private fields.
        let (mut header, mut ipv4, mut ipv6): (libc::msghdr, libc::in_pktinfo, libc::in6_pktinfo) =
            unsafe { std::mem::zeroed() };
        header.msg_name = self.address.as_ptr().cast_mut().cast();
        header.msg_namelen = self.address.len();
        (header.msg_iov, header.msg_iovlen) = (&raw mut self.contents, 1);
        match self.source {
            Some(IpAddr::V4(source)) => {
                ipv4.ipi_spec_dst.s_addr = u32::from_ne_bytes(source.octets());
                self.attach(&mut header, libc::IPPROTO_IP, libc::IP_PKTINFO, ipv4);
            }
            Some(IpAddr::V6(source)) => {
                ipv6.ipi6_addr.s6_addr = source.octets();
                self.attach(&mut header, libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, ipv6);
            }
            None => {}
        }
        header
    }

    fn attach<T>(&mut self, header: &mut libc::msghdr, level: i32, kind: i32, value: T) {
        const { assert!(size_of::<libc::cmsghdr>() + size_of::<T>() + 16 <= size_of::<Control>()) };
        header.msg_control = self.control.as_mut_ptr().cast();
        // SAFETY: `control` is zeroed, aligned and, as asserted, long enough for a header and the value.
        unsafe {
            header.msg_controllen = libc::CMSG_SPACE(size_of::<T>() as _) as _;
            let message = libc::CMSG_FIRSTHDR(header);
            ((*message).cmsg_level, (*message).cmsg_type) = (level, kind);
            (*message).cmsg_len = libc::CMSG_LEN(size_of::<T>() as _) as _;
            libc::CMSG_DATA(message).cast::<T>().write_unaligned(value);
        }
    }
}
