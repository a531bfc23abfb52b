//! Carries one UDP flow.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::pin::pin;

use pgtp::traffic::Protocol;
use socket2::{SockRef, Type};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep};

use super::connection::{CloseCode, Connection, Message};
use super::ports;
use super::state::Tunnel;

/// Asked for each way, so that a burst or one very long datagram fits.
const BUFFER: usize = 1 << 20;

/// The game's side of a flow.
pub trait Port {
    /// The port that stands for the game's server at this end.
    fn number(&self) -> u16;
    /// The game's next datagram, if there can be one. It is cancel-safe.
    async fn receive(&mut self) -> Option<Vec<u8>>;
    /// Never waits: a datagram for which there is no room is dropped.
    fn send(&self, datagram: &[u8]) -> io::Result<usize>;
}

pub async fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    adopt(ports::bind(address, Type::DGRAM)?.into()).await
}

pub async fn adopt(socket: std::net::UdpSocket) -> io::Result<UdpSocket> {
    let socket = UdpSocket::from_std(socket)?;
    // The socket works without these two.
    _ = SockRef::from(&socket).set_recv_buffer_size(BUFFER);
    _ = SockRef::from(&socket).set_send_buffer_size(BUFFER);
    socket.writable().await?;
    Ok(socket)
}

/// Holds no buffer while it waits, since most flows wait most of the time.
pub async fn receive(socket: &UdpSocket) -> io::Result<(Vec<u8>, SocketAddr)> {
    poll_fn(|context| {
        let mut space = [MaybeUninit::uninit(); 1 << 16];
        let mut buffer = ReadBuf::uninit(&mut space);
        let sender = socket.poll_recv_from(context, &mut buffer);
        sender.map_ok(|sender| (buffer.filled().to_vec(), sender))
    })
    .await
}

/// Runs until the flow is idle or its connection ends. `early` has the messages already taken.
pub async fn carry(
    port: &mut impl Port,
    mut connection: Connection,
    early: Vec<Vec<u8>>,
    tunnel: &Tunnel,
) {
    let meter = tunnel.meter.flow(Protocol::Udp, port.number());
    let (mut arrived, mut idle) = (early, pin!(sleep(tunnel.idle)));
    loop {
        for datagram in arrived.drain(..) {
            if port.send(&datagram).is_err() {
                tunnel.meter.count_dropped(1);
            }
            meter.count_delivered(&datagram);
        }
        tokio::select! {
            Some(datagram) = port.receive() => {
                meter.count_taken(&datagram);
                connection.outbound.send_datagram(datagram);
            }
            message = connection.inbox.take() => match message {
                Some(Message::Datagram(message)) => arrived.push(message),
                _ => return,
            },
            () = &mut idle => break,
        }
        idle.as_mut().reset(Instant::now() + tunnel.idle);
    }
    connection.outbound.close_code = CloseCode::Done;
}
