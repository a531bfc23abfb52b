//! A server and a client on tokio, in one process: `cargo run --example async_echo --features tokio`.

use std::time::Duration;

use pgtp::net::{AsyncHost, Error};
use pgtp::transport::{Admission, Config, Delivery, Event, SecretKey};

async fn echo(mut server: AsyncHost) -> Result<(), Error> {
    loop {
        if let Event::Message {
            peer,
            delivery,
            data,
        } = server.next_event().await?
            && let Err(error) = server.send(peer, &data, delivery)
        {
            println!("no echo for {peer}: {error}");
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let key = SecretKey::generate();
    let mut config = Config::default();
    config.admission = Admission::Everyone;
    let server = AsyncHost::listen("127.0.0.1:0", config.clone(), key.clone()).await?;
    let address = server.local_addr()?;
    tokio::spawn(echo(server));

    let (mut client, server) = AsyncHost::connect(address, config, key.public(), b"").await?;
    let mut ticks = tokio::time::interval(Duration::from_millis(50));
    let mut echoes = 0;
    while echoes < 5 {
        tokio::select! {
            _ = ticks.tick() => {
                client.send(server, b"tick", Delivery::ReliableOrdered(0))?;
            }
            event = client.next_event() => {
                println!("{:?}", event?);
                echoes += 1;
            }
        }
    }
    client.shutdown(0, "done").await?;
    Ok(())
}
