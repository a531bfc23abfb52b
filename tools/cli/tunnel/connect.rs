//! `pgtp tunnel connect`: gives each of the game's flows a connection of its own to the server.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pgtp::net::{self, AsyncHost};
use pgtp::traffic::Protocol;
use pgtp::transport::{CloseReason, Config, Trust};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::args::{self, Connect};
use super::connection::{CloseCode, Connection, LOOP};
use super::dispatcher::Dispatcher;
use super::opening::{Game, Opening};
use super::state::Tunnel;
use super::status::Layout;
use super::{ports, queue, tcp, udp};

/// How long a datagram may wait for its flow's handshake, unless `--lifetime` says.
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// The least time between tries, so that a lasting failure floods neither the server nor a core.
const REST: Duration = Duration::from_millis(250);

pub struct Client {
    udp: Vec<(u16, UdpSocket)>,
    tcp: Vec<(u16, TcpListener)>,
    pub layout: Layout,
}

impl Client {
    pub async fn bind(args: &Connect) -> Result<Self> {
        let wanted = args::game(&args.udp, &args.tcp)?;
        let failure = |protocol, address| format!("cannot listen for {protocol} on {address}");
        let (mut udp, mut tcp, mut bound) = (Vec::new(), Vec::new(), Game::default());
        for address in wanted.udp.0 {
            if args.server.0.iter().any(|&to| ports::feeds(address, to)) {
                bail!(
                    "the tunnel would feed itself: --udp {address} is where it looks for the server"
                );
            }
            let socket = udp::bind(address)
                .await
                .with_context(|| failure("UDP", address))?;
            bound.udp.0.push(socket.local_addr()?);
            udp.push((socket.local_addr()?.port(), socket));
        }
        for address in wanted.tcp.0 {
            let listener = tcp::listen(address).with_context(|| failure("TCP", address))?;
            // Connections inherit this, and so have it before they are accepted.
            tcp::prepare((&listener).into())?;
            bound.tcp.0.push(listener.local_addr()?);
            tcp.push((listener.local_addr()?.port(), listener));
        }
        let layout = Layout {
            server: args.server.0[0],
            game: args::game(&[bound.udp], &[bound.tcp])?,
        };
        Ok(Self { udp, tcp, layout })
    }

    pub async fn run(self, args: &Connect, config: Config, tunnel: Arc<Tunnel>) -> Result<()> {
        let dialer = Arc::new(Dialer {
            server: args.server.0.clone(),
            config,
            trust: args.server_key.map_or(Trust::AnyKey, Trust::from),
            game: self.layout.game,
            tunnel,
        });
        let mut listeners = JoinSet::new();
        for (port, socket) in self.udp {
            listeners.spawn(dialer.clone().listen_udp(port, Arc::new(socket)));
        }
        for (port, listener) in self.tcp {
            listeners.spawn(dialer.clone().listen_tcp(port, listener));
        }
        dialer.probe().await?;
        listeners.join_all().await;
        Ok(())
    }
}

struct Dialer {
    server: Vec<SocketAddr>,
    config: Config,
    trust: Trust,
    game: Game,
    tunnel: Arc<Tunnel>,
}

impl Dialer {
    /// Connects and runs one flow, unless the tunnel is stopped first.
    async fn carry(
        &self,
        flow: Option<(Protocol, u16)>,
        work: impl AsyncFnOnce(Connection),
    ) -> Result<(), net::Error> {
        let connect = AsyncHost::connect(&self.server[..], self.config.clone(), self.trust, b"");
        let Some(connected) = self.tunnel.until_stopped(connect).await else {
            return Ok(());
        };
        let (host, peer) = connected?;
        let opening = Opening {
            flow,
            source: host.local_addr()?.port(),
            game: self.game.clone(),
        };
        let mut dispatcher = Dispatcher::new(host, self.tunnel.clone());
        let connection = dispatcher.connection(peer);
        connection.outbound.open(&opening);
        Ok(tokio::join!(work(connection), dispatcher.finish()).1?)
    }

    fn warn(&self, error: &net::Error) {
        let server = self.server[0];
        self.tunnel.warn(format_args!("{server}: {error}"));
    }

    /// Connects once, so that a mistake shows before the game is started. A server that is not
    /// there may yet come.
    async fn probe(&self) -> Result<()> {
        use CloseReason::{SealingMismatch, VersionMismatch, WrongKey, WrongSecret};
        let mut answer = None;
        let greet = async |connection: Connection| answer = connection.outbound.ended().await;
        match self.carry(None, greet).await {
            Err(net::Error::NotConnected(closed))
                if matches!(
                    closed.reason,
                    WrongSecret | WrongKey | SealingMismatch | VersionMismatch(_)
                ) =>
            {
                bail!("{}: {closed}", self.server[0])
            }
            Err(error) => self.warn(&error),
            Ok(()) if answer == Some(CloseCode::Loop) => bail!(LOOP),
            Ok(()) if answer.is_some() => {
                self.tunnel.note("the server answers, and holds the secret")
            }
            Ok(()) => {}
        }
        Ok(())
    }

    async fn listen_tcp(self: Arc<Self>, port: u16, listener: TcpListener) {
        let mut flows = JoinSet::new();
        let tunnel = &self.tunnel;
        while let Some(stream) = tunnel.until_stopped(accept(&listener, tunnel)).await {
            while flows.try_join_next().is_some() {}
            if tcp::prepare((&stream).into()).is_ok()
                && let Some(permit) = self.tunnel.admit()
            {
                flows.spawn(self.clone().carry_tcp(port, stream, permit));
            }
        }
        drop(listener);
        flows.join_all().await;
    }

    async fn carry_tcp(
        self: Arc<Self>,
        port: u16,
        stream: TcpStream,
        _permit: OwnedSemaphorePermit,
    ) {
        let work = async |connection| tcp::carry(stream, connection, port, &self.tunnel).await;
        if let Err(error) = self.carry(Some((Protocol::Tcp, port)), work).await {
            self.warn(&error);
        }
    }

    async fn listen_udp(self: Arc<Self>, port: u16, socket: Arc<UdpSocket>) {
        let mut flows = JoinSet::new();
        let mut senders = HashMap::<SocketAddr, queue::Sender<_>>::new();
        while let Some(received) = self.tunnel.until_stopped(udp::receive(&socket)).await {
            // An error is only a report that some player's port has closed.
            let Ok((datagram, address)) = received else {
                continue;
            };
            if senders.get(&address).is_none_or(queue::Sender::is_closed)
                && let Some(permit) = self.tunnel.admit()
            {
                if std::iter::from_fn(|| flows.try_join_next()).count() > 0 {
                    senders.retain(|_, queue| !queue.is_closed());
                }
                let (queue, waiting) = queue::new();
                let (socket, tunnel) = (socket.clone(), self.tunnel.clone());
                let player = Player {
                    socket,
                    port,
                    address,
                    waiting,
                    tunnel,
                };
                senders.insert(address, queue);
                flows.spawn(self.clone().carry_udp(player, permit));
            }
            let (queue, length) = (senders.get(&address), datagram.len());
            if !queue.is_some_and(|queue| queue.offer((Instant::now(), datagram), length)) {
                self.tunnel.meter.count_dropped(1);
            }
        }
        flows.join_all().await;
    }

    /// Connects again for as long as the game goes on sending.
    async fn carry_udp(self: Arc<Self>, mut player: Player, _permit: OwnedSemaphorePermit) {
        let flow = Some((Protocol::Udp, player.port));
        while !player.waiting.is_empty() && !self.tunnel.is_stopped() {
            let rested = Instant::now() + REST;
            let work = async |connection| {
                udp::carry(&mut player, connection, Vec::new(), &self.tunnel).await
            };
            if let Err(error) = self.carry(flow, work).await {
                self.warn(&error);
                player.waiting.clear();
            }
            sleep_until(rested).await;
        }
    }
}

async fn accept(listener: &TcpListener, tunnel: &Tunnel) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => tunnel.warn(format_args!("cannot accept a connection: {error}")),
        }
        sleep(REST).await;
    }
}

/// One address that sends to a listening socket.
struct Player {
    socket: Arc<UdpSocket>,
    port: u16,
    address: SocketAddr,
    waiting: queue::Receiver<(Instant, Vec<u8>)>,
    tunnel: Arc<Tunnel>,
}

impl udp::Port for Player {
    fn number(&self) -> u16 {
        self.port
    }

    async fn receive(&mut self) -> Option<Vec<u8>> {
        loop {
            let (arrival, datagram) = self.waiting.take().await?;
            if arrival.elapsed() < self.tunnel.lifetime.unwrap_or(FIRST_WAIT) {
                return Some(datagram);
            }
            self.tunnel.meter.count_dropped(1);
        }
    }

    fn send(&self, datagram: &[u8]) -> io::Result<usize> {
        self.socket.try_send_to(datagram, self.address)
    }
}
