//! A screen of dungeon, with a player and some monsters.

use fastrand::Rng;

const WIDTH: u8 = 32;
const HEIGHT: u8 = 22;
/// The chance that a tile is of another kind than the one to its left.
const ROUGHNESS: f64 = 0.185;
const FULL_HEALTH: u16 = 400;

/// The types of the server's messages, with their fields. Wireshark would take low numbers for
/// other protocols.
mod update {
    /// Column, row, colour, and a glyph of two bytes.
    pub const TILE: u8 = 0xd1;
    /// Row, then runs of a length, a colour and a glyph.
    pub const ROW: u8 = 0xd2;
    /// Health and its maximum, two bytes each.
    pub const HEALTH: u8 = 0xd3;
    /// Column, row, and the depth in two bytes.
    pub const PLACE: u8 = 0xd4;
    /// Colour, then text up to a zero.
    pub const TEXT: u8 = 0xd5;
    /// Which monster, and its health.
    pub const TARGET: u8 = 0xd6;
}

/// The types of the client's commands. Each has a direction or a monster.
mod command {
    pub const WALK: u8 = 0xe0;
    pub const ATTACK: u8 = 0xe1;
    pub const LEAVE: u8 = 0xe2;
}

/// A colour and a glyph.
type Look = [u8; 2];
type Place = [u8; 2];

const TERRAIN: [Look; 4] = [[1, 1], [2, 2], [5, 3], [6, 4]];
const PLAYER: Look = [15, 8];
const MONSTERS: [&str; 8] = [
    "cave rat",
    "grey mould",
    "hill orc",
    "giant centipede",
    "skeleton archer",
    "marsh troll",
    "wild dog",
    "novice sorcerer",
];

struct Monster {
    kind: u8,
    place: Place,
    health: u8,
}

impl Monster {
    fn new(random: &mut Rng) -> Self {
        Self {
            kind: random.u8(..MONSTERS.len() as u8),
            place: [random.u8(..WIDTH), random.u8(..HEIGHT)],
            health: 20,
        }
    }

    fn look(&self) -> Look {
        [7 + self.kind, 16 + self.kind]
    }
}

pub(super) struct World {
    random: Rng,
    map: [[Look; WIDTH as usize]; HEIGHT as usize],
    monsters: [Monster; 6],
    player: Place,
    heading: u8,
    health: u16,
    depth: u16,
}

impl World {
    pub fn new(mut random: Rng) -> Self {
        Self {
            map: std::array::from_fn(|_| row(&mut random)),
            monsters: std::array::from_fn(|_| Monster::new(&mut random)),
            player: [WIDTH / 2, HEIGHT / 2],
            heading: 0,
            health: FULL_HEALTH,
            depth: 0,
            random,
        }
    }

    pub fn flicker(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        let monster = &self.monsters[usize::from(self.random.u8(..2))];
        tile(
            monster.place,
            [self.random.u8(7..11), monster.look()[1]],
            out,
        );
        None
    }

    pub fn heal(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        self.health = FULL_HEALTH.min(self.health + 2);
        self.show_health(out);
        None
    }

    pub fn move_monster(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        let index = self.pick_monster();
        let from = self.monsters[index].place;
        let to = step(from, self.random.u8(..4));
        self.monsters[index].place = to;
        self.show_ground(from, out);
        tile(to, self.monsters[index].look(), out);
        None
    }

    pub fn walk(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        if self.random.u8(..5) == 0 {
            self.heading = self.random.u8(..4);
        }
        self.show_ground(self.player, out);
        self.player = step(self.player, self.heading);
        tile(self.player, PLAYER, out);
        out.push(update::PLACE);
        out.extend(self.player);
        out.extend(self.depth.to_be_bytes());
        Some([command::WALK, self.heading])
    }

    pub fn fight(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        let (index, damage) = (self.pick_monster(), self.random.u8(1..10));
        let monster = &mut self.monsters[index];
        let name = MONSTERS[usize::from(monster.kind)];
        if self.random.bool() {
            text(&format!("The {name} wounds you."), out);
            self.health = (self.health.checked_sub(damage.into())).unwrap_or(FULL_HEALTH);
            self.show_health(out);
            return None;
        }
        monster.health = monster.health.saturating_sub(damage);
        out.extend([update::TARGET, index as u8, monster.health]);
        if monster.health > 0 {
            text(&format!("You hit the {name} for {damage}."), out);
        } else {
            text(&format!("You have felled the {name}."), out);
            *monster = Monster::new(&mut self.random);
            tile(monster.place, monster.look(), out);
        }
        Some([command::ATTACK, index as u8])
    }

    /// The screen moves on by half its height, and is sent again with run-length coding.
    pub fn scroll(&mut self, out: &mut Vec<u8>) -> Option<[u8; 2]> {
        let half = self.map.len() / 2;
        self.depth = self.depth.wrapping_add(1);
        self.map.rotate_left(half);
        self.map[half..].fill_with(|| row(&mut self.random));
        for (number, row) in (0..).zip(&self.map) {
            out.extend([update::ROW, number]);
            for run in row.chunk_by(PartialEq::eq) {
                out.push(run.len() as u8);
                out.extend(run[0]);
            }
        }
        Some([command::LEAVE, self.heading])
    }

    fn pick_monster(&mut self) -> usize {
        self.random.u8(..self.monsters.len() as u8).into()
    }

    fn show_ground(&self, place: Place, out: &mut Vec<u8>) {
        let [column, row] = place.map(usize::from);
        tile(place, self.map[row][column], out);
    }

    fn show_health(&self, out: &mut Vec<u8>) {
        out.push(update::HEALTH);
        out.extend(
            [self.health, FULL_HEALTH]
                .map(u16::to_be_bytes)
                .as_flattened(),
        );
    }
}

fn row(random: &mut Rng) -> [Look; WIDTH as usize] {
    let mut kind = 0;
    std::array::from_fn(|_| {
        if random.f64() < ROUGHNESS {
            kind = (kind + random.u8(1..TERRAIN.len() as u8)) % TERRAIN.len() as u8;
        }
        TERRAIN[usize::from(kind)]
    })
}

/// The screen's edges wrap around.
fn step([column, row]: Place, heading: u8) -> Place {
    let [right, down] = [[1, 0], [0, 1], [WIDTH - 1, 0], [0, HEIGHT - 1]][usize::from(heading)];
    [(column + right) % WIDTH, (row + down) % HEIGHT]
}

fn tile([column, row]: Place, [colour, glyph]: Look, out: &mut Vec<u8>) {
    out.extend([update::TILE, column, row, colour, 0, glyph]);
}

fn text(words: &str, out: &mut Vec<u8>) {
    out.extend([update::TEXT, 1]);
    out.extend(words.bytes().chain([0]));
}
