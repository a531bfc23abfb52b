//! IPv4 and IPv6 on real sockets.

use std::net::{Ipv6Addr, UdpSocket};

use pgtp::net::Host;
use pgtp::transport::{Config, Event, Server};

use crate::support::{KEY, ORDERED, config, ms};

fn has_ipv6() -> bool {
    UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok()
}

/// Services all the hosts until the one at `index` has an event that `pick` takes.
#[track_caller]
fn expect<T>(hosts: &mut [Host], index: usize, pick: impl Fn(Event) -> Option<T>) -> T {
    let end = hosts[0].now() + ms(30_000);
    loop {
        assert!(hosts[0].now() < end, "it never happened");
        for other in (0..hosts.len()).filter(|&other| other != index) {
            while hosts[other].poll().unwrap().is_some() {}
        }
        if let Some(found) = hosts[index].wait(Some(ms(1))).unwrap().and_then(&pick) {
            return found;
        }
    }
}

fn connected(event: Event) -> Option<pgtp::transport::PeerId> {
    match event {
        Event::Connected { peer } => Some(peer),
        _ => None,
    }
}

#[test]
fn a_client_follows_hand_offs_from_ipv4_to_ipv6_and_back() {
    if !has_ipv6() {
        return;
    }
    let listen = |address| Host::listen(address, config(|_| {}), KEY.clone()).unwrap();
    let mut hosts = Vec::from(["127.0.0.1:0", "[::1]:0", "127.0.0.1:0"].map(listen));
    let first = hosts[0].local_addr().unwrap();
    let (client, server) = Host::dial(first, Config::default(), KEY.public(), b"").unwrap();
    hosts.push(client);
    let mut peer = expect(&mut hosts, 0, connected);
    for to in [1, 2] {
        let target = hosts[to].target(hosts[to].local_addr().unwrap()).unwrap();
        hosts[to - 1].drain(peer).unwrap();
        expect(&mut hosts, to - 1, |event| {
            matches!(event, Event::Drained { .. }).then_some(())
        });
        hosts[3].send(server, b"kept", ORDERED).unwrap();
        hosts[to - 1].hand_off(peer, &target, b"").unwrap();
        peer = expect(&mut hosts, to, |event| match event {
            Event::Message { peer, data, .. } if data == "kept" => Some(peer),
            _ => None,
        });
    }
}

#[test]
fn a_client_fails_over_to_the_other_family() {
    if !has_ipv6() {
        return;
    }
    for [first, second] in [["127.0.0.1:0", "[::1]:0"], ["[::1]:0", "127.0.0.1:0"]] {
        let backup = Host::listen(second, config(|_| {}), KEY.clone()).unwrap();
        let (address, key) = (backup.local_addr().unwrap(), KEY.public());
        let named = config(|config| config.backups = vec![Server { address, key }]);
        let primary = Host::listen(first, named, KEY.clone()).unwrap();
        let (lost, hasty) = (
            primary.local_addr().unwrap(),
            config(|it| it.keepalive = ms(100)),
        );
        let (client, server) = Host::dial(lost, hasty, key, b"").unwrap();
        let mut hosts = vec![client, backup, primary];
        expect(&mut hosts, 0, connected);
        // With the first answer, the client has the token that proves a restart.
        let heard = |event| match event {
            Event::Message { peer, .. } => Some(peer),
            _ => None,
        };
        hosts[0].send(server, b"", ORDERED).unwrap();
        let peer = expect(&mut hosts, 2, heard);
        hosts[2].send(peer, b"", ORDERED).unwrap();
        expect(&mut hosts, 0, heard);
        // A restart tells the client without a wait for a timeout.
        hosts.pop();
        hosts.push(Host::listen(lost, config(|_| {}), KEY.clone()).unwrap());
        expect(&mut hosts, 1, connected);
    }
}

/// Makes a system call of this thread fail, always or when the argument at an index has a value.
#[cfg(all(target_os = "linux", target_endian = "little"))]
fn refuse(call: libc::c_long, argument: Option<(u32, i32)>, error: i32) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

    let (offset, value) = argument.map_or((0, call as i32), |(index, it)| (16 + 8 * index, it));
    let step = |code: u32, k: u32, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, offset, 0),
        step(BPF_JMP | BPF_JEQ, value as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | error as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        assert_eq!(
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64),
            0
        );
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, mode, &program), 0);
    }
}

#[cfg(all(target_os = "linux", target_endian = "little"))]
#[test]
fn the_ipv6_wildcard_works_where_there_is_no_ipv6() {
    let without_ipv6 = || {
        refuse(
            libc::SYS_socket,
            Some((0, libc::AF_INET6)),
            libc::EAFNOSUPPORT,
        );
        assert!(!has_ipv6());
        assert!(Host::listen("[::1]:0", config(|_| {}), KEY.clone()).is_err());
        let server = Host::listen("[::]:0", config(|_| {}), KEY.clone()).unwrap();
        let address = ("127.0.0.1", server.local_addr().unwrap().port());
        let (client, _) = Host::dial(address, Config::default(), KEY.public(), b"").unwrap();
        expect(&mut [client, server], 1, connected);
    };
    std::thread::spawn(without_ipv6).join().unwrap();
}

#[cfg(all(target_os = "linux", target_endian = "little"))]
#[test]
fn only_the_oldest_socket_calls_are_needed() {
    let lacking = [
        (libc::SYS_setsockopt, None),
        // This one fails after others have been set.
        (libc::SYS_setsockopt, Some((2, libc::IPV6_RECVTCLASS))),
        (libc::SYS_getsockopt, None),
        (libc::SYS_recvmmsg, None),
        (libc::SYS_sendmmsg, None),
        (libc::SYS_sendmsg, None),
    ];
    let addresses = &["127.0.0.1:0", "[::1]:0"][..=usize::from(has_ipv6())];
    for (call, argument) in lacking {
        let without = move || {
            refuse(call, argument, libc::ENOSYS);
            for address in addresses {
                let server = Host::listen(address, config(|_| {}), KEY.clone()).unwrap();
                let address = server.local_addr().unwrap();
                let (client, _) =
                    Host::dial(address, Config::default(), KEY.public(), b"").unwrap();
                let (mut hosts, sent) = ([client, server], crate::support::noise(0, 20_000));
                let peer = expect(&mut hosts, 0, connected);
                hosts[0].send(peer, &sent, ORDERED).unwrap();
                expect(&mut hosts, 1, |event| {
                    matches!(event, Event::Message { data, .. } if data == sent).then_some(())
                });
            }
        };
        std::thread::spawn(without).join().unwrap();
    }
}
