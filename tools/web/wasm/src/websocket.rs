//! A WebSocket's session. A failed call returns minus the code to close the socket with.

use pgtp::codec::websocket::{Message, Received, Session, SessionError, without_offer};

use crate::exchange::Exchange;
use crate::mix::Offers;

// The flags that say what the reply is.
const TEXT: i32 = 1;
const DECODED: i32 = 2;
const GREETING: i32 = 4;
const ANSWER: i32 = 8;

fn message(bytes: &[u8], is_text: bool) -> Result<Message<'_>, SessionError> {
    Ok(match is_text {
        true => Message::Text(str::from_utf8(bytes).or(Err(SessionError::NotUtf8))?),
        false => Message::Binary(bytes),
    })
}

fn url(exchange: &Exchange) -> &str {
    str::from_utf8(&exchange.input).unwrap_or_default()
}

fn status(exchange: &mut Exchange, result: Result<i32, SessionError>) -> i32 {
    let code = result.as_ref().err().map_or(0, SessionError::close_code);
    exchange.or_reply(result, -i32::from(code))
}

/// The input and the reply are URLs.
#[unsafe(no_mangle)]
extern "C" fn url_without_offer(exchange: &mut Exchange) {
    let url = without_offer(url(exchange)).to_owned();
    exchange.reply_with(&url);
}

/// The reply is the parameter for the URL.
#[unsafe(no_mangle)]
extern "C" fn session_client(
    exchange: &mut Exchange,
    offers: &Offers,
    random: u64,
) -> Box<Session> {
    let (session, query) = Session::client(&offers.0, random);
    exchange.reply_with(&query);
    Box::new(session)
}

/// The input is the URL. The reply is the greeting, or empty.
#[unsafe(no_mangle)]
extern "C" fn session_server(
    exchange: &mut Exchange,
    offers: &Offers,
    max_message: usize,
) -> Option<Box<Session>> {
    let accepted = Session::server(&offers.0, url(exchange));
    let (session, greeting) = exchange.or_reply(accepted.map(Some), None)?;
    exchange.reply_with(&greeting.unwrap_or_default());
    Some(Box::new(session.with_max_message(max_message)))
}

#[unsafe(no_mangle)]
extern "C" fn session_compression(exchange: &mut Exchange, session: &Session) {
    exchange.reply_with(&session.compression().unwrap_or_default());
}

#[unsafe(no_mangle)]
extern "C" fn session_send(
    exchange: &mut Exchange,
    session: &mut Session,
    is_text: bool,
    is_secret: bool,
) -> i32 {
    let frame = message(&exchange.input, is_text).and_then(|message| match is_secret {
        true => Ok(session.send_secret(message, &mut exchange.output)),
        false => session.send(message, &mut exchange.output),
    });
    let flags = frame.map(|frame| {
        exchange.reply.set(frame.as_bytes());
        if frame.is_text() { TEXT } else { 0 }
    });
    status(exchange, flags)
}

#[unsafe(no_mangle)]
extern "C" fn session_receive(
    exchange: &mut Exchange,
    session: &mut Session,
    is_text: bool,
) -> i32 {
    let flags = message(&exchange.input, is_text).and_then(|frame| {
        let (message, flags) = match session.receive(frame, &mut exchange.decoded)? {
            Received::Decoded(message) => (message, DECODED),
            Received::Plain(message) => (message, 0),
            Received::Greeting(_) => (frame, GREETING),
            Received::Answer => (frame, ANSWER),
        };
        exchange.reply.set(message.as_bytes());
        Ok(flags | if message.is_text() { TEXT } else { 0 })
    });
    status(exchange, flags)
}

#[unsafe(no_mangle)]
extern "C" fn session_free(_: Box<Session>) {}
