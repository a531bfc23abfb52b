//! The ways to write a snapshot.

use std::fmt::Write;
use std::ops::Range;

use bitvec::prelude::{BitVec, Lsb0};
use bitvec::view::BitView;
use fastrand::Rng;

use super::world::{Entity, TICKS, View};
use crate::common::{named, put_varint};

/// A snapshot holds what changed since the one this many ticks before: the latest that is
/// acknowledged over a round trip of 100 ms.
pub(super) const BASELINE_AGE: usize = 4;

/// Positions are in these parts of a metre, and speeds of a metre a second.
const PER_METRE: f32 = 128.0;
const PER_TURN: f32 = 4096.0;

/// Kind, animation, health and ammo; position; velocity; angles.
type Fields = [i32; 12];
const GROUPS: [Range<usize>; 4] = [0..4, 4..7, 7..10, 10..12];
const WIDTHS: [usize; 12] = [2, 2, 7, 5, 14, 14, 14, 13, 13, 13, 12, 12];
const ID_WIDTH: usize = 7;

type Bits = BitVec<u8, Lsb0>;

named! {
    /// How the action game writes the entities that changed since the acknowledged snapshot. All
    /// but `Floats` carry the same values.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum Layout {
        /// Records of 38 bytes, with 32-bit floats.
        Floats = "floats",
        /// Records of 22 bytes, with 16-bit integers, in the order of the entities' numbers.
        Quantised = "quantised",
        /// Those records in a new order each time.
        Shuffled = "shuffled",
        /// Each field in as few bits as it needs, and each group of fields only if it changed.
        BitPacked = "bit-packed",
        /// Each field as its difference from a prediction, in a varint of whole bytes.
        Deltas = "deltas",
        /// Those differences in Exp-Golomb codes, and each group only if it has any.
        PackedDeltas = "packed-deltas",
        /// The integers as text.
        Json = "json",
    }
}

struct Change<'a> {
    id: u16,
    entity: &'a Entity,
    now: Fields,
    before: Fields,
}

impl Layout {
    pub(super) fn write(
        self,
        tick: u32,
        view: &View,
        baseline: &View,
        random: &mut Rng,
    ) -> Vec<u8> {
        let all = view
            .iter()
            .zip(baseline)
            .zip(0..)
            .map(|((entity, before), id)| Change {
                id,
                entity,
                now: quantise(entity),
                before: quantise(before),
            });
        let mut changes = Vec::from_iter(all.filter(|change| change.now != change.before));
        match self {
            Self::Json => return json(tick, &changes),
            Self::Shuffled => random.shuffle(&mut changes),
            _ => {}
        }
        let mut out = vec![1];
        out.extend(tick.to_le_bytes());
        out.extend([BASELINE_AGE as u8, changes.len() as u8]);
        let (mut bits, mut next_id) = (Bits::new(), 0);
        for change in &changes {
            let skipped = change
                .id
                .wrapping_sub(std::mem::replace(&mut next_id, change.id + 1));
            match self {
                Self::BitPacked => change.bit_packed(&mut bits),
                Self::PackedDeltas => change.packed_deltas(skipped, &mut bits),
                Self::Deltas => {
                    let numbers = [skipped.into()].into_iter().chain(change.differences());
                    numbers.for_each(|number| put_varint(&mut out, number.into()));
                }
                _ => change.record(self == Self::Floats, &mut out),
            }
        }
        bits.set_uninitialized(false);
        out.extend(bits.into_vec());
        out
    }
}

fn quantise(entity: &Entity) -> Fields {
    let [x, y, z] = entity.position.map(|it| (it * PER_METRE).round() as i32);
    let [dx, dy, dz] = entity.velocity.map(|it| (it * PER_METRE).round() as i32);
    let [yaw, pitch] = entity
        .angles
        .map(|it| (it * PER_TURN) as i32 % PER_TURN as i32);
    let [kind, animation, health, ammo] =
        [entity.kind, entity.animation, entity.health, entity.ammo].map(i32::from);
    [
        kind, animation, health, ammo, x, y, z, dx, dy, dz, yaw, pitch,
    ]
}

impl Change<'_> {
    fn record(&self, with_floats: bool, out: &mut Vec<u8>) {
        let (it, (bytes, numbers)) = (self.entity, self.now.split_at(4));
        out.extend(self.id.to_le_bytes());
        out.extend(bytes.iter().map(|&field| field as u8));
        if with_floats {
            let floats = it.position.iter().chain(&it.velocity).chain(&it.angles);
            out.extend(floats.flat_map(|float| float.to_le_bytes()));
        } else {
            out.extend(numbers.iter().flat_map(|&it| (it as i16).to_le_bytes()));
        }
    }

    fn bit_packed(&self, bits: &mut Bits) {
        put(self.id.into(), ID_WIDTH, bits);
        for group in GROUPS {
            let has_changed = self.now[group.clone()] != self.before[group.clone()];
            bits.push(has_changed);
            for field in group.filter(|_| has_changed) {
                put(self.now[field] as u32, WIDTHS[field], bits);
            }
        }
    }

    fn packed_deltas(&self, skipped: u16, bits: &mut Bits) {
        exp_golomb(skipped.into(), 0, bits);
        let differences = self.differences();
        for (group, order) in GROUPS.into_iter().zip([0, 0, 2, 5]) {
            let has_any = differences[group.clone()].iter().any(|&it| it != 0);
            bits.push(has_any);
            for field in group.filter(|_| has_any) {
                exp_golomb(differences[field], order, bits);
            }
        }
    }

    /// From the baseline, with the position moved on by the mean of both velocities. Small ones of
    /// either sign become small numbers.
    fn differences(&self) -> [u32; 12] {
        std::array::from_fn(|field| {
            let moved = match GROUPS[1].contains(&field) {
                true => {
                    (self.before[field + 3] + self.now[field + 3]) * BASELINE_AGE as i32
                        / (2 * i32::from(TICKS))
                }
                false => 0,
            };
            let difference = self.now[field] - self.before[field] - moved;
            (difference << 1 ^ difference >> 31) as u32
        })
    }
}

fn put(value: u32, width: usize, bits: &mut Bits) {
    bits.extend_from_bitslice(&value.view_bits::<Lsb0>()[..width]);
}

/// The number's width in unary, then the number without its top bit.
fn exp_golomb(number: u32, order: usize, bits: &mut Bits) {
    let shifted = number + (1 << order);
    let width = shifted.ilog2() as usize;
    put(1 << (width - order), width - order + 1, bits);
    put(shifted, width, bits);
}

fn json(tick: u32, changes: &[Change<'_>]) -> Vec<u8> {
    let mut text = format!(r#"{{"tick":{tick},"age":{BASELINE_AGE},"entities":["#);
    for (index, Change { id, now, .. }) in changes.iter().enumerate() {
        let [
            kind,
            animation,
            health,
            ammo,
            x,
            y,
            z,
            dx,
            dy,
            dz,
            yaw,
            pitch,
        ] = now;
        let comma = if index == 0 { "" } else { "," };
        write!(
            text,
            r#"{comma}{{"id":{id},"kind":{kind},"anim":{animation},"hp":{health},"ammo":{ammo},"pos":[{x},{y},{z}],"vel":[{dx},{dy},{dz}],"look":[{yaw},{pitch}]}}"#
        )
        .expect("a String takes any text");
    }
    (text + "]}").into_bytes()
}
