//! Serves the same page as `server.js`. Run it in that file's folder. Usage: arena [PORT]

mod arena;
mod socket;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, RawQuery, State, WebSocketUpgrade, ws};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use pgtp::codec::Compression;
use pgtp::codec::mix::Model;
use pgtp::codec::websocket::Message;
use tokio::net::TcpListener;
use tokio::sync::watch;

use arena::Arena;
use socket::{CompressedSocket, MAX_MESSAGE, Result};

struct Game {
    offers: [Compression; 1],
    arena: Mutex<Arena>,
    /// It holds only the latest, so a player who has fallen behind skips snapshots.
    snapshot: watch::Sender<Vec<u8>>,
}

impl Game {
    fn arena(&self) -> MutexGuard<'_, Arena> {
        self.arena.lock().expect("the arena does not panic")
    }

    async fn run(self: Arc<Self>) {
        let mut ticks = tokio::time::interval(Duration::from_millis(33));
        loop {
            ticks.tick().await;
            self.snapshot.send_replace(self.arena().tick());
        }
    }

    async fn play(&self, id: u64, socket: ws::WebSocket, query: &str) -> Result<()> {
        let mut socket = CompressedSocket::accept(socket, &self.offers, query).await?;
        let mut snapshots = self.snapshot.subscribe();
        let welcome = format!(r#"{{"id":{id}}}"#);
        socket.send(Message::Text(&welcome)).await?;
        loop {
            tokio::select! {
                message = socket.receive() => match message? {
                    Some(message) => _ = self.arena().steer(id, message.to_text()?),
                    None => return Ok(()),
                },
                _ = snapshots.changed() => {
                    let snapshot = snapshots.borrow().clone();
                    socket.send(Message::Binary(&snapshot)).await?;
                }
            }
        }
    }
}

async fn join(
    State(game): State<Arc<Game>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade
        .max_message_size(MAX_MESSAGE + 1)
        .max_frame_size(MAX_MESSAGE + 1);
    upgrade.on_upgrade(async move |socket| {
        let id = game.arena().join();
        if let Err(error) = game.play(id, socket, &query.unwrap_or_default()).await {
            eprintln!("player {id}: {error}");
        }
        game.arena().leave(id);
    })
}

fn file(folder: &str, name: &str) -> Response {
    let kind = match name.rsplit_once('.') {
        Some((_, "html")) => "text/html",
        Some((_, "js")) => "text/javascript",
        Some((_, "wasm")) => "application/wasm",
        _ => "application/octet-stream",
    };
    let is_plain = name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || it == '.');
    match is_plain.then(|| std::fs::read(format!("{folder}/{name}"))) {
        Some(Ok(bytes)) => ([(header::CONTENT_TYPE, kind)], bytes).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let compression = match std::fs::read("page/arena.model") {
        Ok(bytes) => Compression::model(&Model::from_bytes(&bytes)?),
        Err(_) => Compression::mix(),
    };
    let game = Arc::new(Game {
        offers: [compression],
        arena: Mutex::new(Arena::new()),
        snapshot: watch::Sender::default(),
    });
    tokio::spawn(game.clone().run());

    let folder = |folder| get(async move |Path(name): Path<String>| file(folder, &name));
    let routes = Router::new()
        .route("/", get(async || file("page", "index.html")))
        .route("/play", get(join))
        .route("/{name}", folder("page"))
        .route("/pgtp/{name}", folder("node_modules/pgtp/dist"));

    let port = std::env::args()
        .nth(1)
        .map_or(Ok(8080), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, routes.with_state(game)).await?)
}
