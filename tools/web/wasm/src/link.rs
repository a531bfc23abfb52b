//! A link. Its calls return 1 if they give bytes, and 0 if they give none.

use pgtp::codec::Direction;
use pgtp::codec::link::{Agreement, Link};

use crate::exchange::{Exchange, room};
use crate::mix::Offers;

#[unsafe(no_mangle)]
extern "C" fn link_new(
    exchange: &mut Exchange,
    offers: &Offers,
    sends: usize,
    full_headers: bool,
    seed: u64,
) -> Option<Box<Link>> {
    let link = Link::new(Direction::ALL[sends], &offers.0);
    let link = exchange.or_reply(link.map(Some), None)?.with_seed(seed);
    Some(Box::new(match full_headers {
        true => link.with_full_headers(),
        false => link,
    }))
}

#[unsafe(no_mangle)]
extern "C" fn link_send(exchange: &mut Exchange, link: &mut Link) -> i32 {
    let sent = link.send(&exchange.input, &mut exchange.output);
    exchange.reply.set(&exchange.output);
    exchange.or_reply(sent.map(|()| 1), -1)
}

#[unsafe(no_mangle)]
extern "C" fn link_send_ack(exchange: &mut Exchange, link: &mut Link) -> i32 {
    exchange.output.clear();
    let is_owed = link.send_ack(&mut exchange.output);
    exchange.reply.set(&exchange.output);
    is_owed.into()
}

#[unsafe(no_mangle)]
extern "C" fn link_receive(exchange: &mut Exchange, link: &mut Link, cap: usize) -> i32 {
    let out = room(&mut exchange.decoded, cap);
    let received = link.receive(&exchange.input, out).map(|length| {
        exchange.reply.set(&out[..length.unwrap_or(0)]);
        length.is_some().into()
    });
    exchange.or_reply(received, -1)
}

/// The place in this end's list, or -1 for untrained `mix`, or -2 for no compression.
#[unsafe(no_mangle)]
extern "C" fn link_agreement(link: &Link) -> i32 {
    match link.agreement() {
        Agreement::Offer(place) => place as i32,
        Agreement::Fallback => -1,
        _ => -2,
    }
}

#[unsafe(no_mangle)]
extern "C" fn link_free(_: Box<Link>) {}
