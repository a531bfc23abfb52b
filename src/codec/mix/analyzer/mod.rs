//! What an encoder finds out about its traffic, to choose each packet's form. The decoder is told
//! the choice, so none of this is part of the format.

mod noise;
mod packing;

use super::form::{Extent, Form, Packing};
use super::profile::Profile;
use super::weights::Stats;
pub(super) use noise::LONGEST_HEAD;
use noise::NoiseDetector;
use packing::PackingDetector;

#[derive(Default)]
pub(super) struct Analyzer {
    noise: NoiseDetector,
    packing: Option<Box<PackingDetector>>,
    /// The form of the last packet.
    pub form: Form,
}

/// How to code a packet.
pub(super) struct Plan<'a> {
    pub form: Form,
    pub head: &'a [u8],
    pub tail: &'a [u8],
}

impl Analyzer {
    /// For the modes in which a packet can draw on earlier ones.
    pub fn with_history() -> Self {
        Self {
            noise: NoiseDetector::with_history(),
            ..Self::default()
        }
    }

    /// The plan for `packet`, or none if all of it is noise.
    pub fn plan<'a>(
        &mut self,
        profile: &Profile,
        stats: Stats,
        packet: &'a [u8],
    ) -> Option<Plan<'a>> {
        // Bit-packed fields look like noise until they are learned.
        let is_bit_packed = self.found_bit_packing();
        self.form = Form::whole(profile.params.packing);
        let head = if profile.is_format_1() || is_bit_packed {
            None
        } else {
            self.noise.head(packet)
        };
        if head == Some(0) {
            return None;
        }
        let (head, tail) = packet.split_at(head.unwrap_or(packet.len()));
        if !tail.is_empty() {
            self.form.extent = Extent::Head;
        }
        if profile.others.is_some() && !profile.is_trusted(stats) {
            self.form.packing = self.packing.get_or_insert_default().see(head);
        }
        Some(Plan {
            form: self.form,
            head,
            tail,
        })
    }

    /// Notes how a plan went: how far the expected bytes reached, and how many were written.
    pub fn note(&mut self, plan: &Plan, expected: usize, written: usize) {
        if !plan.form.has_tail() {
            self.noise.note(plan.head, expected, written);
        }
    }

    /// Whether the traffic itself showed it, and not a model.
    pub fn found_bit_packing(&self) -> bool {
        self.packing.is_some() && self.is_bit_packed()
    }

    pub fn is_bit_packed(&self) -> bool {
        self.form.packing != Packing::Bytes
    }
}
