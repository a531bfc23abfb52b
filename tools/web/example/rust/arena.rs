//! The game's rules, as in `arena.js`.

use std::collections::BTreeMap;

const SIZE: i16 = 4096;
const SPEED: i16 = 12;
const DRONES: u64 = 16;

struct Dot {
    place: [i16; 2],
    target: [i16; 2],
}

fn anywhere() -> [i16; 2] {
    [(); 2].map(|()| fastrand::i16(0..SIZE))
}

pub struct Arena {
    dots: BTreeMap<u64, Dot>,
    last_id: u64,
}

impl Arena {
    pub fn new() -> Self {
        let (dots, last_id) = Default::default();
        let mut arena = Self { dots, last_id };
        while arena.join() < DRONES {}
        arena
    }

    pub fn join(&mut self) -> u64 {
        let (place, target) = (anywhere(), anywhere());
        self.last_id += 1;
        self.dots.insert(self.last_id, Dot { place, target });
        self.last_id
    }

    pub fn leave(&mut self, id: u64) {
        self.dots.remove(&id);
    }

    /// Takes a player's message, which is `[x, y]` in JSON.
    pub fn steer(&mut self, id: u64, text: &str) -> Option<()> {
        let (x, y) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
        let inside = |text: &str| text.parse().ok().filter(|value| (0..SIZE).contains(value));
        self.dots.get_mut(&id)?.target = [inside(x)?, inside(y)?];
        Some(())
    }

    /// Moves every dot, and returns the snapshot: the id, x and y of each, as 16-bit numbers.
    pub fn tick(&mut self) -> Vec<u8> {
        let mut snapshot = Vec::new();
        for (&id, dot) in &mut self.dots {
            for (at, target) in dot.place.iter_mut().zip(dot.target) {
                *at += (target - *at).clamp(-SPEED, SPEED);
            }
            if id <= DRONES && dot.place == dot.target {
                dot.target = anywhere();
            }
            let [x, y] = dot.place;
            snapshot.extend([id as i16, x, y].map(i16::to_le_bytes).as_flattened());
        }
        snapshot
    }
}
