//! A canonical Huffman code that is cheap to rebuild, however large its alphabet.
//!
//! Only the symbols in recent use get a leaf. All others have the same low default weight, so they
//! would form a balanced subtree: one leaf, [`UNLISTED`], stands for it, and the caller spells out
//! the rest. A rebuild therefore takes time for the symbols in use, not for the alphabet.

use std::cmp::Reverse;

use super::bits::{Code, Reader};
use crate::codec::Error;

/// The symbol that stands for all that have no leaf.
pub(super) const UNLISTED: usize = 0;
/// The weight of [`UNLISTED`] for each symbol that was used just once. Those tell how often a new
/// one comes (Good and Turing); it is over 1 since the code is always a little out of date.
const NOVELTY: usize = 3;
/// A code this deep would need weights that sum to over 500,000.
const WIDTHS: usize = 28;

#[derive(Clone, Copy, Default)]
struct Leaf {
    symbol: u16,
    /// How often it is in the recent tuples now, which the code follows only at a rebuild.
    weight: u16,
    code: u32,
    width: u8,
}

/// The codes of one width, which are consecutive numbers.
#[derive(Clone, Copy, Default)]
struct Tier {
    first_code: u32,
    first_leaf: u32,
    count: u32,
}

#[derive(Default)]
pub(super) struct Huffman {
    /// For each symbol, the index of its leaf plus one, or zero.
    places: Vec<u16>,
    /// Those with a code, shortest first, and then those that are new since the last rebuild.
    leaves: Vec<Leaf>,
    coded: usize,
    tiers: [Tier; WIDTHS],
    /// Scratch for the inner nodes.
    inner: Vec<u32>,
}

impl Huffman {
    /// Starts again with a code for just the `permanent` symbols and [`UNLISTED`].
    pub(super) fn reset(&mut self, permanent: &[usize]) {
        for leaf in self.leaves.drain(..) {
            self.places[usize::from(leaf.symbol)] = 0;
        }
        permanent.iter().for_each(|&symbol| self.add(symbol));
        self.add(UNLISTED);
        self.rebuild();
    }

    /// Counts a use of `symbol`.
    pub(super) fn add(&mut self, symbol: usize) {
        if symbol >= self.places.len() {
            let length = (symbol + 1).next_multiple_of(512);
            self.places.reserve_exact(length - self.places.len());
            self.places.resize(length, 0);
        }
        if self.places[symbol] == 0 {
            self.leaves.push(Leaf {
                symbol: symbol as u16,
                ..Leaf::default()
            });
            self.places[symbol] = self.leaves.len() as u16;
        }
        self.leaf(symbol).weight += 1;
    }

    /// Takes back an earlier [`add`](Self::add).
    pub(super) fn remove(&mut self, symbol: usize) {
        self.leaf(symbol).weight -= 1;
    }

    /// Builds the code for the uses that are counted now.
    pub(super) fn rebuild(&mut self) {
        let used_once = self.leaves.iter().filter(|leaf| leaf.weight == 1).count();
        self.leaf(UNLISTED).weight = (used_once * NOVELTY).max(1) as u16;
        // The leaves are nearly in order already, and their weights are few.
        self.leaves.sort_by_key(|leaf| Reverse(leaf.weight));
        while let Some(unused) = self.leaves.pop_if(|leaf| leaf.weight == 0) {
            self.places[usize::from(unused.symbol)] = 0;
        }
        self.merge();
        self.count_widths();
        self.assign_codes();
    }

    /// The symbol's code, if it has one.
    pub(super) fn code(&self, symbol: usize) -> Option<Code> {
        let place = self.places.get(symbol)?.checked_sub(1)?;
        let leaf = self.leaves[..self.coded].get(usize::from(place))?;
        Some(Code::new(leaf.code as usize, leaf.width.into()))
    }

    /// The symbol's code, or else that of [`UNLISTED`] and the symbol spelled out.
    pub(super) fn code_or(&self, symbol: usize, spell: impl FnOnce() -> Code) -> Code {
        let unlisted = || self.code(UNLISTED).unwrap_or_default().then(spell());
        self.code(symbol).unwrap_or_else(unlisted)
    }

    pub(super) fn read(&self, reader: &mut Reader) -> Result<usize, Error> {
        let bits = u64::from(reader.peek());
        for (width, tier) in (0..).zip(&self.tiers) {
            let rank = (bits >> (32 - width)) as u32 - tier.first_code;
            if rank < tier.count {
                reader.skip(width)?;
                return Ok(self.leaves[(tier.first_leaf + rank) as usize].symbol.into());
            }
        }
        Err(Error::Corrupt("not a Huffman code"))
    }

    fn leaf(&mut self, symbol: usize) -> &mut Leaf {
        &mut self.leaves[usize::from(self.places[symbol]) - 1]
    }

    /// Huffman's merging, in linear time since both the leaves and the new nodes are in order. It
    /// leaves the index of each inner node's parent in `inner`.
    fn merge(&mut self) {
        let mut leaves = self
            .leaves
            .iter()
            .rev()
            .map(|leaf| u32::from(leaf.weight))
            .peekable();
        let mut lightest = 0;
        self.inner.clear();
        for parent in 0..self.leaves.len() as u32 - 1 {
            let mut take = || {
                let inner = self.inner.get(lightest).copied().unwrap_or(u32::MAX);
                leaves.next_if(|&leaf| leaf <= inner).unwrap_or_else(|| {
                    self.inner[lightest] = parent;
                    lightest += 1;
                    inner
                })
            };
            let weight = take() + take();
            self.inner.push(weight);
        }
    }

    /// Each inner node turns one leaf of its depth into two of the next.
    fn count_widths(&mut self) {
        self.tiers = [Tier::default(); WIDTHS];
        self.tiers[0].count = 1;
        for node in (0..self.inner.len()).rev() {
            let parent = (node + 1 < self.inner.len()).then_some(self.inner[node]);
            let depth = parent.map_or(0, |parent| self.inner[parent as usize] + 1);
            self.inner[node] = depth;
            self.tiers[depth as usize].count -= 1;
            self.tiers[depth as usize + 1].count += 2;
        }
    }

    fn assign_codes(&mut self) {
        self.coded = self.leaves.len();
        let (mut code, mut place) = (0, 0);
        for (width, tier) in (0..).zip(&mut self.tiers) {
            (tier.first_code, tier.first_leaf) = (code, place);
            for leaf in &mut self.leaves[place as usize..][..tier.count as usize] {
                (leaf.code, leaf.width) = (code, width);
                (code, place) = (code + 1, place + 1);
                self.places[usize::from(leaf.symbol)] = place as u16;
            }
            code <<= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BinaryHeap;

    use super::super::bits::Writer;
    use super::*;

    /// The cost of a textbook Huffman code: the sum of its inner nodes' weights.
    fn least_cost(weights: impl Iterator<Item = u32>) -> u32 {
        let mut heap: BinaryHeap<_> = weights.map(Reverse).collect();
        let mut cost = 0;
        while let (Some(Reverse(a)), Some(Reverse(b))) = (heap.pop(), heap.pop()) {
            cost += a + b;
            heap.push(Reverse(a + b));
        }
        cost
    }

    #[test]
    fn codes_are_optimal_and_read_back() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut code = Huffman::default();
        for round in 1..100 {
            code.reset(&[]);
            for _ in 0..round * 40 {
                code.add(1 + (random.usize(..round * 9) >> random.u32(..8)));
            }
            code.rebuild();
            let leaves = || code.leaves.iter();
            let cost: u32 = leaves()
                .map(|leaf| u32::from(leaf.weight) * u32::from(leaf.width))
                .sum();
            assert_eq!(cost, least_cost(leaves().map(|leaf| leaf.weight.into())));
            for symbol in leaves().map(|leaf| usize::from(leaf.symbol)) {
                let mut bytes = Vec::new();
                Writer::new(&mut bytes).write(code.code(symbol).unwrap());
                assert_eq!(code.read(&mut Reader::new(&bytes).unwrap()), Ok(symbol));
            }
        }
    }
}
