//! A player who wanders about, so that payloads change as a game's do.

use fastrand::Rng;

pub(super) struct Avatar {
    random: Rng,
    position: [u16; 3],
    velocity: [i16; 3],
    heading: u16,
    health: u8,
}

impl Avatar {
    pub fn new(mut random: Rng) -> Self {
        Self {
            position: [(); 3].map(|()| random.u16(..)),
            velocity: [0; 3],
            heading: random.u16(..),
            health: 100,
            random,
        }
    }

    /// Moves on by one tick, and appends its state, cut or padded to `length` bytes.
    pub fn step(&mut self, length: usize, out: &mut Vec<u8>) {
        let random = &mut self.random;
        if random.u8(..20) == 0 {
            self.velocity = [random.i16(-40..=40), random.i16(-40..=40), 0];
            self.heading = random.u16(..);
        }
        if random.u8(..100) == 0 {
            self.health = self.health.checked_sub(random.u8(..40)).unwrap_or(100);
        }
        let end = out.len() + length;
        for (position, speed) in self.position.iter_mut().zip(self.velocity) {
            *position = position.wrapping_add_signed(speed);
            out.extend(position.to_be_bytes());
        }
        out.extend(self.heading.to_be_bytes());
        out.extend(self.velocity.map(i16::to_be_bytes).as_flattened());
        out.push(self.health);
        out.resize(end, 0);
    }
}
