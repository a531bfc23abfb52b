//! Hand-offs and fail-overs, on a virtual clock.

use pgtp::sim::Conditions;
use pgtp::transport::{
    CloseReason, Compression, Config, Delivery, Endpoint, Error, Event, Identity, MAX_STATE,
    MessageId, Target,
};

use crate::support::{ORDERED, clean, config, ms, noise};
use crate::world::{World, address, key, server};

/// Drains the client while both ends talk, and hands it off.
fn hand_off(world: &mut World, from: usize, target: &Target, state: &[u8]) {
    let peer = world.nodes[from].peer();
    world.nodes[from].endpoint.drain(peer).unwrap();
    let drained = |event: &Event| matches!(event, Event::Drained { peer: which } if *which == peer);
    world.talk_until(&[0, from], |world| world.nodes[from].has(drained));
    world.send(from);
    let wall = world.wall();
    world.nodes[from]
        .endpoint
        .hand_off(wall, peer, target, state)
        .unwrap();
}

#[test]
fn hand_offs_under_loss_lose_and_repeat_nothing() {
    let config = Config::default().compress(Compression::mix());
    for seed in 0..30 {
        let mut world = World::new(config.clone(), &[config.clone(), config.clone()], seed);
        let conditions = &mut world.link.conditions;
        (
            conditions.loss,
            conditions.duplication,
            conditions.reordering,
        ) = (0.15, 0.05, 0.1);
        conditions.reordering_delay = ms(200);
        let (client, mut heard) = (world.nodes[0].peer(), Vec::new());
        for (from, to) in [(1, 2), (2, 1), (1, 2)] {
            world.talk(&[0, from], ms(400));
            let (target, state) = (world.target(to as u8), vec![seed as u8; MAX_STATE]);
            world.nodes[to].events.clear();
            hand_off(&mut world, from, &target, &state);
            heard.append(&mut world.nodes[from].received);
            world.nodes[to].sent = world.nodes[from].sent;
            while world.nodes[to].events.len() < 2 {
                assert!(world.now < ms(200_000));
                world.talk(&[0], ms(20));
            }
            assert!(
                matches!(&world.nodes[to].events[0], Event::Arrived { state: given, .. } if *given == state)
            );
            world.talk(&[0, to], ms(5000));
            let ending = world.nodes[from].endings()[0];
            assert!(ending.unacknowledged.is_empty() && world.nodes[from].received.is_empty());
        }
        assert_eq!(world.send(0), MessageId(u64::from(world.nodes[0].sent) - 1));
        world.run(ms(45_000));
        heard.append(&mut world.nodes[2].received);
        assert_eq!(heard, Vec::from_iter(0..world.nodes[0].sent));
        assert_eq!(
            world.nodes[0].received,
            Vec::from_iter(0..world.nodes[2].sent)
        );
        let events = &world.nodes[0].events;
        assert!(events.len() == 4 && events.iter().all(|event| event.peer() == Some(client)));
        assert!(world.nodes[1].endpoint.is_idle());
    }
}

fn two_servers() -> World {
    World::new(
        config(|_| {}),
        &[config(|config| config.channels = 2), config(|_| {})],
        0,
    )
}

/// More piles up between the servers than a new path's rate lets out at once.
#[test]
fn unreliable_messages_that_pile_up_in_a_hand_off_do_not_give_way() {
    for delivery in [Delivery::Unreliable, Delivery::UnreliableOrdered(0)] {
        let mut world = two_servers();
        let (target, mut sent) = (world.target(2), [0_u32; 2]);
        let mut play = |world: &mut World, nodes: &[usize], ticks| {
            for _ in 0..ticks {
                for &index in nodes {
                    let (node, number) = (&mut world.nodes[index], sent[index].to_be_bytes());
                    let data = number.repeat(750);
                    (node.endpoint.send(world.now, node.peer(), &data, delivery)).unwrap();
                    sent[index] += 1;
                }
                world.run(ms(20));
            }
        };
        play(&mut world, &[0, 1], 100);
        let peer = world.nodes[1].peer();
        world.nodes[1].endpoint.drain(peer).unwrap();
        play(&mut world, &[0, 1], 40);
        let wall = world.wall();
        (world.nodes[1].endpoint.hand_off(wall, peer, &target, b"")).unwrap();
        play(&mut world, &[0], 200);
        world.run(ms(2000));

        let heard = |nodes: &[usize]| {
            let messages = (nodes.iter()).flat_map(|&node| &world.nodes[node].other_messages);
            let mut numbers = Vec::from_iter(
                messages.map(|(_, data)| u32::from_be_bytes(*data.first_chunk().unwrap())),
            );
            numbers.sort();
            numbers
        };
        assert_eq!(heard(&[1, 2]), Vec::from_iter(0..sent[0]), "{delivery:?}");
        assert_eq!(heard(&[0]), Vec::from_iter(0..sent[1]), "{delivery:?}");
    }
}

#[test]
fn a_ticket_for_an_earlier_run_fails_loudly() {
    let mut world = two_servers();
    let target = world.target(2);
    world.nodes[2].endpoint = Endpoint::server(config(|_| {}), key(2)).unwrap();
    hand_off(&mut world, 1, &target, b"");
    world.run(ms(3000));
    let arrived = world.nodes[1].received.len() as u64;
    let ending = world.nodes[0].endings()[0];
    assert_eq!(ending.reason, CloseReason::TicketRefused);
    let kept = Vec::from_iter((arrived..world.nodes[0].sent.into()).map(MessageId));
    assert!(!kept.is_empty() && ending.unacknowledged == kept);
    assert_eq!(world.nodes[1].endings()[0].reason, CloseReason::HandedOff);
    assert!(world.nodes[2].events.is_empty());
}

#[test]
fn a_kept_message_that_the_new_server_cannot_take_fails_loudly() {
    let mut world = two_servers();
    let target = world.target(2);
    hand_off(&mut world, 1, &target, b"");
    let client = &mut world.nodes[0];
    let id = client
        .endpoint
        .send(world.now, client.peer(), b"", Delivery::ReliableOrdered(1));
    world.run(ms(3000));
    let ending = world.nodes[0].endings()[0];
    assert_eq!(
        ending.reason,
        CloseReason::Unsendable(Error::NoSuchChannel(1))
    );
    assert!(ending.unacknowledged.contains(&id.unwrap()));
}

#[test]
fn a_client_that_closes_while_draining_delivers_what_it_had_kept() {
    let mut world = two_servers();
    let [client, peer] = [0, 1].map(|node| world.nodes[node].peer());
    world.nodes[1].endpoint.drain(peer).unwrap();
    world.talk(&[0], ms(1000));
    assert!(world.nodes[1].received.len() < 10);
    world.nodes[0].endpoint.close(client, 0, "");
    world.run(ms(2000));
    assert_eq!(world.nodes[1].received, Vec::from_iter(0..50));
}

#[test]
fn a_hand_off_out_of_turn_or_too_large_is_refused() {
    let mut world = two_servers();
    let (target, wall) = (world.target(2), world.wall());
    let [client, peer] = [0, 1].map(|node| world.nodes[node].peer());
    let mut hand_off = |state: &[u8]| world.nodes[1].endpoint.hand_off(wall, peer, &target, state);
    assert_eq!(hand_off(b""), Err(Error::NotDrained));
    let (length, limit) = (MAX_STATE + 1, MAX_STATE);
    assert_eq!(
        hand_off(&vec![0; length]),
        Err(Error::StateTooLong { length, limit })
    );
    assert_eq!(world.nodes[0].endpoint.drain(client), Err(Error::NotServer));
    let mut plain = Endpoint::server(Config::default(), Identity::Plain).unwrap();
    assert_eq!(
        plain.target(ms(0), wall, address(1, 7)).err(),
        Some(Error::NotSealed)
    );
    assert!(plain.set_backups(vec![server(2)]).is_err());
    assert!(
        world.nodes[1]
            .endpoint
            .set_backups(vec![server(2); 5])
            .is_err()
    );
}

#[test]
fn the_longest_state_fits_beside_the_most_codecs() {
    let mut client = config(|_| {});
    let codec = |level| {
        format!("deflate:{level}")
            .parse::<pgtp::codec::Spec>()
            .unwrap()
            .into()
    };
    client.compression = (1..=7).map(codec).collect();
    let mut world = World::new(client, &[config(|_| {}), config(|_| {})], 0);
    let target = world.target(2);
    hand_off(&mut world, 1, &target, &[0; MAX_STATE]);
    world.run(ms(2000));
    assert!(world.nodes[0].has(|event| matches!(event, Event::HandedOff { .. })));
}

#[test]
fn a_client_fails_over_to_the_first_backup_that_answers() {
    let primary = config(|config| config.backups = [9, 2, 3, 8].map(server).into());
    let mut world = World::new(
        config(|_| {}),
        &[primary, Config::default(), Config::default()],
        0,
    );
    world.talk(&[0], ms(100));
    world.run(ms(1000));
    world.nodes[1].stopped = true;
    let unacknowledged = [world.send(0), world.send(0)];
    world.run(ms(40_000));
    let client = &world.nodes[0];
    let [crashed, absent] = client.endings()[..] else {
        panic!("{:?}", client.events)
    };
    assert_eq!(
        (&crashed.reason, &crashed.unacknowledged[..]),
        (&CloseReason::Timeout, &unacknowledged[..])
    );
    assert_eq!(absent.reason, CloseReason::Unreachable);
    assert!(crashed.successor.is_some() && absent.successor == client.peer);
    assert!(
        world.nodes[2]
            .has(|event| matches!(event, Event::Request { token, .. } if token == b"token"))
    );
    assert!(world.nodes[3].events.is_empty());
    assert_eq!(world.send(0), MessageId(0));
}

#[test]
fn a_client_that_is_closed_or_closing_goes_to_no_backup() {
    for closer in [0, 1] {
        let primary = config(|config| config.backups = vec![server(2)]);
        let mut world = World::new(config(|_| {}), &[primary, config(|_| {})], 0);
        world.nodes[1].stopped = closer == 0;
        world.send(closer);
        world.nodes[closer].endpoint.close_all(0, "");
        world.run(ms(60_000));
        assert!(
            world.nodes[0].endings()[0].successor.is_none() && world.nodes[2].events.is_empty()
        );
    }
}

/// The first server has let the client go, or the second has also welcomed it.
fn between_servers(welcomed: bool) -> World {
    let mut world = two_servers();
    let target = world.target(2);
    hand_off(&mut world, 1, &target, b"");
    let peer = world.nodes[0].peer();
    let is_dialing = |world: &World| world.nodes[0].endpoint.info(peer).is_none();
    world.talk_until(&[0], is_dialing);
    while welcomed && is_dialing(&world) {
        world.run(ms(5));
    }
    world
}

#[track_caller]
fn assert_all_was_heard(world: &mut World) {
    world.run(ms(10_000));
    let heard = [&world.nodes[1].received[..], &world.nodes[2].received].concat();
    assert_eq!(heard, Vec::from_iter(0..world.nodes[0].sent));
}

#[test]
fn a_client_that_closes_between_servers_delivers_what_it_had_kept() {
    let mut world = between_servers(false);
    let client = &mut world.nodes[0];
    client.endpoint.close_all(7, "bye");
    let late = client.endpoint.send(world.now, client.peer(), b"", ORDERED);
    assert_eq!(late, Err(Error::NotConnected));
    assert_all_was_heard(&mut world);
    let [here, there] = [0, 2].map(|node| &world.nodes[node].endings()[0].reason);
    assert_eq!(here, &CloseReason::Local);
    assert!(matches!(there, CloseReason::Peer(farewell) if farewell.code == 7));
}

#[test]
fn a_client_can_move_between_servers() {
    for welcomed in [false, true] {
        let mut world = between_servers(welcomed);
        world.nodes[0].address = address(101, 1);
        assert_all_was_heard(&mut world);
        assert!(world.nodes[0].endings().is_empty());
    }
}

#[test]
fn an_outage_between_servers_is_survived() {
    for welcomed in [false, true] {
        let mut world = between_servers(welcomed);
        world.link.conditions.loss = 1.0;
        world.run(Config::default().timeout - ms(100));
        world.link.conditions.loss = 0.0;
        assert_all_was_heard(&mut world);
    }
}

/// One end has queued what takes its link a hundred seconds, longer than a ticket lasts.
fn transferring(sender: usize) -> World {
    let config = config(|config| config.channels = 2);
    let mut world = World::new(config.clone(), &[config.clone(), config], 0);
    world.link.conditions = Conditions {
        bandwidth: Some(500_000),
        queue: ms(200),
        ..clean()
    };
    let (node, data) = (&mut world.nodes[sender], noise(0, 5_000_000));
    let delivery = Delivery::ReliableOrdered(1);
    let sent = node.endpoint.send(world.now, node.peer(), &data, delivery);
    sent.unwrap();
    let target = world.target(2);
    hand_off(&mut world, 1, &target, b"");
    world
}

#[test]
fn a_hand_off_waits_for_a_long_transfer_either_way() {
    for sender in [0, 1] {
        let mut world = transferring(sender);
        world.talk_until(&[], |world| !world.nodes[1].endings().is_empty());
        assert_eq!(world.nodes[1].endings()[0].reason, CloseReason::HandedOff);
        assert!(world.now > ms(90_000), "{:?}", world.now);
        assert_eq!(world.nodes[1 - sender].other_messages.len(), 1);
        assert_all_was_heard(&mut world);
    }
}

#[test]
fn a_hand_off_does_not_wait_for_a_pause_for_ever() {
    for (closes, limit) in [(false, 70_000), (true, 30_000)] {
        let mut world = transferring(1);
        let client = world.nodes[0].peer();
        world.nodes[0].endpoint.pause(client);
        if closes {
            world.nodes[1].endpoint.close_all(0, "");
        }
        world.run(ms(limit));
        assert_eq!(world.nodes[1].endings()[0].reason, CloseReason::Stalled);
    }
}

#[test]
fn a_target_survives_a_step_of_the_date() {
    let hour = ms(3_600_000);
    // Before the step, the old server has or has not seen the date.
    for (seen, wait) in [(false, ms(1000)), (false, ms(600_000)), (true, 2 * hour)] {
        for forward in [false, true] {
            let mut world = two_servers();
            let (target, peer) = (world.target(2), world.nodes[1].peer());
            if seen {
                world.nodes[1].endpoint.note_date(world.now, world.wall());
            }
            world.run(wait);
            world.nodes[1].endpoint.drain(peer).unwrap();
            world.run(ms(1000));
            let wall = if forward {
                world.wall() + hour
            } else {
                world.wall() - hour
            };
            let old = &mut world.nodes[1].endpoint;
            old.hand_off(wall, peer, &target, b"").unwrap();
            world.run(ms(2000));
            assert!(world.nodes[2].has(|event| matches!(event, Event::Arrived { .. })));
        }
    }
}
