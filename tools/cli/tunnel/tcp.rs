//! Carries one TCP connection.

use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use pgtp::traffic::Protocol;
use socket2::{SockRef, TcpKeepalive, Type};
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};

use super::connection::{CHUNK, CloseCode, Connection, Message, Outbound};
use super::meter::FlowMeter;
use super::ports;
use super::queue::{Receiver, cost};
use super::state::Tunnel;

/// The game is near, so this is plenty. Left alone, the system would queue megabytes.
const BUFFER: usize = 128 << 10;
const BACKLOG: i32 = 128;
/// The silence after which the system asks whether the game's machine is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = ports::bind(address, Type::STREAM)?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// From here on, closing the socket resets it, even if the system does so for a killed process.
/// Only a stream that has ended well in both directions has that undone.
pub fn prepare(socket: SockRef) -> io::Result<()> {
    // The stream works without these four.
    _ = socket.set_tcp_nodelay(true);
    _ = socket.set_recv_buffer_size(BUFFER);
    _ = socket.set_send_buffer_size(BUFFER);
    _ = socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
    socket.set_linger(Some(Duration::ZERO))
}

/// Runs until both directions have ended, or either is cut. The stream must be prepared.
pub async fn carry(stream: TcpStream, mut connection: Connection, port: u16, tunnel: &Tunnel) {
    let meter = tunnel.meter.flow(Protocol::Tcp, port);
    let pump = Pump {
        stream: &stream,
        outbound: &connection.outbound,
        meter: &meter,
    };
    let mut buffer = vec![0; CHUNK];
    let both =
        async { tokio::try_join!(pump.deliver(&mut connection.inbox), pump.take(&mut buffer)) };
    let whole = tokio::select! {
        // What arrived before a cut is written first, as far as the socket takes it.
        biased;
        ended = both => ended.is_ok(),
        () = connection.outbound.broken() => false,
        // A reset must be seen even while there is no credit to read, and nothing to write.
        () = until_reset(&stream) => false,
    };
    if whole && SockRef::from(&stream).set_linger(None).is_ok() {
        connection.outbound.close_code = CloseCode::Done;
    } else {
        pump.take_last_words(&mut buffer);
    }
}

async fn until_reset(stream: &TcpStream) {
    if !cfg!(windows) {
        _ = stream.ready(Interest::ERROR).await;
        return;
    }
    // There it shows only as the end of writing, and tokio cannot wait for that alone.
    while (stream.ready(Interest::WRITABLE).await).is_ok_and(|it| !it.is_write_closed()) {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

struct Pump<'a> {
    stream: &'a TcpStream,
    outbound: &'a Outbound,
    meter: &'a FlowMeter<'a>,
}

impl Pump<'_> {
    /// From the game to the connection. Without credit it reads nothing, so the game's writes block.
    async fn take(&self, buffer: &mut [u8]) -> io::Result<()> {
        while self.outbound.has_credit().await {
            let read = self
                .stream
                .async_io(Interest::READABLE, || self.read(buffer));
            let length = read.await?;
            if self.send(&buffer[..length]) && length == 0 {
                return Ok(());
            }
        }
        Err(ErrorKind::ConnectionAborted.into())
    }

    /// A game that says why and then resets is still heard. After an error, a read of nothing is
    /// not the stream's end, and is not passed on.
    fn take_last_words(&self, buffer: &mut [u8]) {
        while let Ok(length @ 1..) = self.read(buffer)
            && self.send(&buffer[..length])
        {}
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let socket = SockRef::from(self.stream);
        let length = (&*socket).read(buffer)?;
        // Wine 8 reads a reset as the stream's end, and tells only a writer.
        match (cfg!(windows) && length == 0).then(|| socket.send(&[])) {
            Some(Err(error)) if error.kind() == ErrorKind::ConnectionReset => Err(error),
            _ => Ok(length),
        }
    }

    fn send(&self, data: &[u8]) -> bool {
        self.meter.count_taken(data);
        self.outbound.send_stream(data)
    }

    /// From the connection to the game. Credit goes back only for what the socket has taken.
    async fn deliver(&self, inbox: &mut Receiver<Message>) -> io::Result<()> {
        let mut owed = 0;
        while let Some(Message::Stream(data)) = inbox.take().await {
            if data.is_empty() {
                return SockRef::from(self.stream).shutdown(Shutdown::Write);
            }
            self.write_all(&data).await?;
            self.meter.count_delivered(&data);
            owed += cost(data.len());
            self.outbound.grant(&mut owed);
        }
        Err(ErrorKind::ConnectionAborted.into())
    }

    async fn write_all(&self, mut data: &[u8]) -> io::Result<()> {
        while !data.is_empty() {
            match self.stream.try_write(data) {
                Ok(length) => data = &data[length..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.stream.writable().await?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
