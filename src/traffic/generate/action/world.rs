//! Bots that run, jump and shoot among crates. Only exactly rounded arithmetic is used, so that a
//! seed gives the same game on any machine.

use fastrand::Rng;

/// A second's worth.
pub(super) const TICKS: u8 = 30;
const STEP: f32 = 1.0 / TICKS as f32;
const BOTS: usize = 24;
const CRATES: usize = 80;
/// One rocket for each bot comes last.
const ENTITIES: usize = 2 * BOTS + CRATES;
/// In metres: from the middle to a wall, and as far as a player sees.
const ARENA: f32 = 50.0;
const SIGHT: f32 = 45.0;
const GRAVITY: f32 = 15.0;

const BOT: u8 = 1;
const CRATE: u8 = 2;
const ROCKET: u8 = 3;

/// All zero where there is none to see.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entity {
    pub kind: u8,
    pub animation: u8,
    pub health: u8,
    pub ammo: u8,
    pub position: [f32; 3],
    pub velocity: [f32; 3],
    /// Yaw and pitch, in turns from 0 to 1.
    pub angles: [f32; 2],
}

const NOTHING: Entity = Entity {
    kind: 0,
    animation: 0,
    health: 0,
    ammo: 0,
    position: [0.0; 3],
    velocity: [0.0; 3],
    angles: [0.0; 2],
};

/// What one player sees, by entity number.
pub(super) type View = [Entity; ENTITIES];

/// Where a bot wants to go, and how fast it turns its head.
#[derive(Clone, Copy, Default)]
struct Intent {
    velocity: [f32; 2],
    turn: [f32; 2],
}

pub(super) struct World {
    random: Rng,
    entities: View,
    intents: [Intent; BOTS],
}

impl World {
    pub const EMPTY_VIEW: View = [NOTHING; ENTITIES];

    pub fn new(mut random: Rng) -> Self {
        let entities = std::array::from_fn(|number| match number {
            _ if number >= BOTS + CRATES => NOTHING,
            _ => Entity {
                kind: if number < BOTS { BOT } else { CRATE },
                health: 100,
                ammo: if number < BOTS { 20 } else { 0 },
                position: [spread(&mut random, ARENA), spread(&mut random, ARENA), 0.0],
                angles: [random.f32(), 0.5],
                ..NOTHING
            },
        });
        Self {
            random,
            entities,
            intents: Default::default(),
        }
    }

    pub fn step(&mut self) {
        for bot in 0..BOTS {
            self.steer(bot);
            self.fly(bot);
        }
        for entity in self.entities.iter_mut().filter(|entity| entity.kind != 0) {
            entity.advance();
        }
    }

    pub fn view(&self, player: usize) -> View {
        let eye = self.entities[player % BOTS];
        let seen = |it: Entity| it.is_within(SIGHT, &eye).then_some(it);
        (self.entities).map(|entity| seen(entity).unwrap_or(NOTHING))
    }

    fn steer(&mut self, number: usize) {
        let random = &mut self.random;
        let (bot, intent) = (&mut self.entities[number], &mut self.intents[number]);
        if random.u8(..40) == 0 {
            let speed = if random.u8(..6) == 0 { 0.0 } else { 7.0 };
            intent.velocity = [(); 2].map(|()| spread(random, speed));
        }
        if random.u8(..12) == 0 {
            intent.turn = [0.5, 0.1].map(|most| spread(random, most));
        }
        for axis in 0..2 {
            bot.velocity[axis] += (intent.velocity[axis] - bot.velocity[axis]) * 0.15;
            bot.angles[axis] += intent.turn[axis] * STEP;
        }
        bot.angles[1] = bot.angles[1].clamp(0.3, 0.7);
        if bot.position[2] == 0.0 && random.u8(..90) == 0 {
            bot.velocity[2] = 5.0;
        }
        bot.animation = match intent.velocity {
            _ if bot.position[2] > 0.0 => 2,
            [0.0, 0.0] => 0,
            _ => 1,
        };
    }

    /// Fires a bot's rocket, or lets it hit.
    fn fly(&mut self, number: usize) {
        let (random, slot) = (&mut self.random, BOTS + CRATES + number);
        let rocket = self.entities[slot];
        if rocket.kind == 0 && random.u8(..120) == 0 {
            let bot = &mut self.entities[number];
            bot.ammo = bot.ammo.checked_sub(1).unwrap_or(20);
            self.entities[slot] = Entity {
                kind: ROCKET,
                position: [bot.position[0], bot.position[1], 1.5],
                velocity: [spread(random, 20.0), spread(random, 20.0), 0.0],
                angles: bot.angles,
                ..NOTHING
            };
        } else if rocket.kind != 0 && random.u8(..40) == 0 {
            self.entities[slot] = NOTHING;
            let targets = self.entities[..BOTS + CRATES].iter_mut();
            for target in targets.filter(|target| target.is_within(7.0, &rocket)) {
                target.health = target.health.checked_sub(random.u8(5..40)).unwrap_or(100);
                target.velocity = [spread(random, 6.0), spread(random, 6.0), 6.0 * random.f32()];
            }
        }
    }
}

impl Entity {
    fn is_within(&self, distance: f32, other: &Self) -> bool {
        let [x, y] = [0, 1].map(|axis| self.position[axis] - other.position[axis]);
        x * x + y * y < distance * distance
    }

    fn advance(&mut self) {
        if self.kind != ROCKET && self.position[2] > 0.0 {
            self.velocity[2] -= GRAVITY * STEP;
        }
        for (position, velocity) in self.position.iter_mut().zip(&mut self.velocity) {
            if (*position + *velocity * STEP).abs() > ARENA {
                *velocity *= -0.5;
            }
            *position += *velocity * STEP;
        }
        if self.position[2] <= 0.0 {
            (self.position[2], self.velocity[2]) = (0.0, 0.0);
            let friction = if self.kind == CRATE { 0.94 } else { 1.0 };
            let slowed = |it: f32| if it.abs() < 0.05 { 0.0 } else { it * friction };
            self.velocity = self.velocity.map(slowed);
        }
        if self.kind == CRATE {
            self.angles[0] += self.velocity[0] * 0.1 * STEP;
        }
        self.angles[0] -= self.angles[0].floor();
    }
}

/// From `-most` to `most`.
fn spread(random: &mut Rng, most: f32) -> f32 {
    (2.0 * random.f32() - 1.0) * most
}
