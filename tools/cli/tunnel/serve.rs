//! `pgtp tunnel serve`: gives each client's flow a socket of its own to the game's server.

use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use pgtp::net::AsyncHost;
use pgtp::traffic::Protocol;
use pgtp::transport::{Config, SecretKey};
use socket2::SockRef;
use tokio::net::{TcpSocket, TcpStream, UdpSocket};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::args::{self, Serve};
use super::connection::{CloseCode, Connection, LOOP, Message};
use super::dispatcher::Dispatcher;
use super::opening::{Game, Opening};
use super::state::Tunnel;
use super::status::Layout;
use super::{ports, tcp, udp};

/// The datagrams that are kept for a flow whose opening has yet to come.
const MAX_EARLY: usize = 32;

pub struct Server {
    host: AsyncHost,
    pub layout: Layout,
}

impl Server {
    pub async fn bind(args: &Serve, config: Config, key: SecretKey) -> Result<Self> {
        let addresses = &args.listen.0[..];
        let host = AsyncHost::listen(addresses, config, key)
            .await
            .with_context(|| format!("cannot listen on {}", addresses[0]))?;
        let layout = Layout {
            server: host.local_addr()?,
            game: args::game(&args.udp, &args.tcp)?,
        };
        let is_own = |to: &&SocketAddr| ports::feeds(layout.server, **to);
        if let Some(target) = layout.game.udp.0.iter().find(is_own) {
            bail!(
                "the tunnel would feed itself: --udp {target} is its own --listen port; give it another"
            );
        }
        Ok(Self { host, layout })
    }

    pub async fn run(self, tunnel: Arc<Tunnel>) -> Result<()> {
        let (mut flows, targets) = (JoinSet::new(), Arc::new(self.layout.game));
        let dispatcher = Dispatcher::new(self.host, tunnel.clone());
        let accept = |mut connection: Connection| {
            while flows.try_join_next().is_some() {}
            match tunnel.admit() {
                Some(permit) => {
                    _ = flows.spawn(forward(connection, targets.clone(), tunnel.clone(), permit))
                }
                None => connection.outbound.close_code = CloseCode::Full,
            }
        };
        dispatcher
            .serve(accept)
            .await
            .context("the socket failed")?;
        flows.join_all().await;
        Ok(())
    }
}

/// Also returns the latest datagrams that overtook the opening.
async fn read_opening(connection: &mut Connection) -> Option<(Opening, Vec<Vec<u8>>)> {
    let mut early = VecDeque::new();
    loop {
        match connection.inbox.take().await? {
            Message::Stream(opening) => return Some((Opening::read(&opening)?, early.into())),
            Message::Datagram(datagram) => early.push_back(datagram),
        }
        if early.len() > MAX_EARLY {
            early.pop_front();
        }
    }
}

async fn forward(
    mut connection: Connection,
    targets: Arc<Game>,
    tunnel: Arc<Tunnel>,
    _permit: OwnedSemaphorePermit,
) {
    let Ok(Some((opening, early))) = timeout(tunnel.timeout, read_opening(&mut connection)).await
    else {
        return;
    };
    let client = connection.address.unwrap_or(([0; 4], 0).into());
    let (target, error) = match opening.route(client, &targets) {
        Ok((Protocol::Udp, target)) => match open_udp(target).await {
            Ok(socket) => {
                let mut port = Target(socket, target, &tunnel);
                return udp::carry(&mut port, connection, early, &tunnel).await;
            }
            Err(error) => (target, error),
        },
        Ok((Protocol::Tcp, target)) => match open_tcp(target, &tunnel).await {
            Ok(stream) => return tcp::carry(stream, connection, target.port(), &tunnel).await,
            Err(error) => (target, error),
        },
        Err(close_code) => {
            if close_code == CloseCode::Loop {
                tunnel.warn(LOOP);
            }
            return connection.outbound.close_code = close_code;
        }
    };
    warn_unreachable(&tunnel, target, &error);
    connection.outbound.close_code = CloseCode::NoTarget;
}

fn warn_unreachable(tunnel: &Tunnel, target: SocketAddr, error: &io::Error) {
    tunnel.warn(format_args!("cannot reach the game at {target}: {error}"));
}

async fn open_tcp(target: SocketAddr, tunnel: &Tunnel) -> io::Result<TcpStream> {
    let socket = match target {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    tcp::prepare((&socket).into())?;
    timeout(tunnel.timeout, socket.connect(target)).await?
}

/// The socket is connected, so it hears no one but the target.
async fn open_udp(target: SocketAddr) -> io::Result<UdpSocket> {
    let socket = udp::adopt(ports::connect(target)?).await?;
    // It was open to anyone for a moment. To Windows, a datagram that does not fit is an error.
    let mut stray = [MaybeUninit::uninit(); 1 << 16];
    while SockRef::from(&socket).recv(&mut stray).is_ok() {}
    Ok(socket)
}

struct Target<'a>(UdpSocket, SocketAddr, &'a Tunnel);

impl udp::Port for Target<'_> {
    fn number(&self) -> u16 {
        self.1.port()
    }

    async fn receive(&mut self) -> Option<Vec<u8>> {
        let Self(socket, target, tunnel) = self;
        loop {
            match udp::receive(socket).await {
                Ok((datagram, _)) => return Some(datagram),
                Err(error) => warn_unreachable(tunnel, *target, &error),
            }
        }
    }

    fn send(&self, datagram: &[u8]) -> io::Result<usize> {
        let Self(socket, target, tunnel) = self;
        match socket.try_send(datagram) {
            // That was about an earlier datagram, and this one has not left.
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                warn_unreachable(tunnel, *target, &error);
                socket.try_send(datagram)
            }
            sent => sent,
        }
    }
}
