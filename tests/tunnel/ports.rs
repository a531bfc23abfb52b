//! Several ports, ports that would make a loop, and a recording that runs out of room.

use std::net::{SocketAddr, TcpStream, UdpSocket};

use crate::ends::{Folder, eventually};
use crate::game::{Tcp, Udp, noise};

#[test]
fn each_port_reaches_its_own_target() {
    let (folder, player) = (Folder::new(), Udp::new());
    let (mut games, mut listeners) = ([(); 3].map(|()| Udp::new()), [(); 2].map(|()| Tcp::new()));
    games.sort_by_key(Udp::address);
    listeners.sort_by_key(Tcp::address);
    let ports = games
        .each_ref()
        .map(|game| game.address().port().to_string())
        .join(",");
    let tcp = listeners.each_ref().map(Tcp::option).join(" ");
    let server = folder.serve(&format!("--udp {ports} {tcp}"));
    let client = folder.connect(server.address("server"), "--udp 0 --udp 0 --tcp 0");
    for (game, entrance) in games.iter().zip(client.addresses("all_udp")) {
        player.send(b"there", entrance);
        game.send(b"back", game.receive().1);
        assert_eq!(player.receive(), (b"back".into(), entrance));
    }
    for (listener, entrance) in listeners.iter().zip(client.addresses("all_tcp")) {
        let _player = TcpStream::connect(entrance).unwrap();
        eventually("the game gets a connection", || {
            listener.try_accept().is_some()
        });
    }

    let other = folder.connect(server.address("server"), "");
    player.send(b"which?", other.address("udp"));
    other.says("does not forward this port");
}

#[test]
fn a_tunnel_refuses_to_feed_itself() {
    let folder = Folder::new();
    let (udp, tcp) = (Udp::new().address(), Tcp::new().address());
    let server = folder.serve(&format!("--udp {udp} --tcp {tcp}"));
    let address = server.address("server");
    for line in [
        format!("connect {address} --udp {udp}"),
        format!("connect {address} --udp 0 --tcp {tcp}"),
        format!("connect {udp} --udp {udp}"),
        format!("serve --listen {udp} --udp {udp}"),
    ] {
        folder.fails(&format!("tunnel {line}"), "would feed itself");
    }
    server.says("would feed itself");
}

#[test]
fn a_recording_that_cannot_be_written_is_reported_and_the_game_goes_on() {
    let (folder, game, player) = (Folder::new(), Udp::new(), Udp::new());
    let line = format!(
        "serve --listen 127.0.0.1:0 {} --record full.pcap",
        game.option()
    );
    let server = folder.start_with_little_room(&line);
    let client = folder.connect(server.address("server"), "");
    for seed in 0..50 {
        player.exchange(&client, &game, &noise(seed, 1000));
    }
    server.says("recording has stopped");
    player.exchange(&client, &game, b"still here");
}

#[test]
fn the_ipv6_wildcard_takes_both_families_at_either_end() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return;
    }
    let (folder, game, listener) = (Folder::new(), Udp::new(), Tcp::new());
    let targets = format!("{} {}", game.option(), listener.option());
    let server = folder.start(&format!("serve --listen [::]:0 {targets}"));
    let port = server.address("server").port();
    for host in ["127.0.0.1", "[::1]"] {
        let line = format!("connect {host}:{port} --udp [::]:0 --tcp [::]:0 --lifetime 1m");
        let client = folder.start(&line);
        let [udp, tcp] = ["udp", "tcp"].map(|name| ([127, 0, 0, 1], client.address(name).port()));
        let player = Udp::new();
        player.send(b"question", udp.into());
        let (question, sender) = game.receive();
        game.send(&question, sender);
        assert_eq!(player.receive().0, b"question");
        let _player = TcpStream::connect(SocketAddr::from(tcp)).unwrap();
        eventually("the game gets a connection", || {
            listener.try_accept().is_some()
        });
    }
}
