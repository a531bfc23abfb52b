//! Ukkonen's suffix tree over one block, grown a byte at a time.
//!
//! The text stays with the caller. A leaf is just the start of its suffix, and all edges share one
//! hash table, so a byte takes constant time however many children a node has.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

/// A branch's index, or [`LEAF`] plus the start of a suffix.
type Node = u16;
const LEAF: Node = 1 << 15;
const ROOT: Node = 0;

#[derive(Clone, Copy, Default)]
struct Branch {
    /// Where the string that leads here first occurs.
    start: u16,
    /// That string's length.
    depth: u16,
    /// The branch for the same string without its first byte.
    link: Node,
}

/// A free slot has the root as its child. An edge's first byte is read from the text.
#[derive(Clone, Copy, Default)]
struct Edge {
    parent: Node,
    child: Node,
}

#[derive(Default)]
pub(super) struct SuffixTree {
    branches: Vec<Branch>,
    edges: Vec<Edge>,
    /// Random, so that no input can crowd the table. It has no effect on the matches.
    hasher: RandomState,
    /// How much of the text is in the tree.
    indexed: usize,
    /// The start of the longest suffix that has no leaf yet, since it also occurs earlier.
    pending: usize,
    /// A branch on the path of that suffix.
    active: Node,
}

impl SuffixTree {
    /// Empties the tree, and makes room for a text of `capacity` bytes: at most 32 KiB.
    pub(super) fn reset(&mut self, capacity: usize) {
        self.branches.clear();
        self.branches.push(Branch::default());
        self.edges.clear();
        // There are under two edges a byte, so a fifth of the slots stay free.
        self.edges.resize(capacity * 5 / 2 + 1, Edge::default());
        (self.indexed, self.pending, self.active) = (0, 0, ROOT);
    }

    /// Takes in the bytes that `text` has gained since the last call.
    pub(super) fn extend(&mut self, text: &[u8]) {
        while self.indexed < text.len() {
            self.add_byte(text);
            self.indexed += 1;
        }
    }

    /// The first start and the length of the longest prefix of `pattern` in the indexed text. If
    /// `text` goes on past what is indexed, a match may run on into that.
    pub(super) fn longest_match(&self, text: &[u8], pattern: &[u8]) -> (usize, usize) {
        let (mut node, mut start, mut length) = (ROOT, 0, 0);
        while let Some(&byte) = pattern.get(length) {
            node = self.find_edge(text, node, byte).1;
            if node == ROOT {
                break;
            }
            start = self.start(node);
            let end = self.depth(node).map_or(text.len(), |depth| start + depth);
            let label = text[start + length..end].iter();
            length += label
                .zip(&pattern[length..])
                .take_while(|(a, b)| a == b)
                .count();
            if node >= LEAF || start + length < end {
                break;
            }
        }
        (start, length)
    }

    /// One phase of Ukkonen's algorithm: gives a leaf to each suffix that the new byte makes unique.
    fn add_byte(&mut self, text: &[u8]) {
        let byte = text[self.indexed];
        let mut unlinked = None;
        while self.pending <= self.indexed {
            let length = self.indexed - self.pending;
            let (mut slot, child) = self.descend(text, length);
            let mut parent = self.active;
            if usize::from(self.branch(parent).depth) < length {
                if text[self.start(child) + length] == byte {
                    return;
                }
                parent = self.split(text, slot, length);
                slot = self.find_edge(text, parent, byte).0;
            }
            if let Some(branch) = unlinked.take() {
                self.branches[usize::from(branch)].link = parent;
            }
            if parent != self.active {
                unlinked = Some(parent);
            } else if child != ROOT {
                return;
            }
            let child = LEAF | self.pending as Node;
            self.edges[slot] = Edge { parent, child };
            self.pending += 1;
            self.active = self.branch(self.active).link;
        }
    }

    /// Moves `active` to the deepest branch within `length` bytes along the pending suffix, and
    /// finds the edge that the suffix takes from there.
    fn descend(&mut self, text: &[u8], length: usize) -> (usize, Node) {
        loop {
            let next = text[self.pending + usize::from(self.branch(self.active).depth)];
            let (slot, child) = self.find_edge(text, self.active, next);
            if child == ROOT || self.depth(child).is_none_or(|depth| depth > length) {
                return (slot, child);
            }
            self.active = child;
        }
    }

    /// Puts a new branch at `depth` on the edge in `slot`.
    fn split(&mut self, text: &[u8], slot: usize, depth: usize) -> Node {
        let parent = self.branches.len() as Node;
        let child = std::mem::replace(&mut self.edges[slot].child, parent);
        let start = self.start(child);
        self.branches.push(Branch {
            start: start as u16,
            depth: depth as u16,
            link: ROOT,
        });
        let (slot, _) = self.find_edge(text, parent, text[start + depth]);
        self.edges[slot] = Edge { parent, child };
        parent
    }

    /// The slot and the child of `parent`'s edge for `byte`, or else a free slot and the root.
    fn find_edge(&self, text: &[u8], parent: Node, byte: u8) -> (usize, Node) {
        let depth = usize::from(self.branch(parent).depth);
        let hash = self
            .hasher
            .hash_one(u32::from(parent) << 8 | u32::from(byte));
        let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let mut slot = ((mixed * self.edges.len() as u64) >> 32) as usize;
        loop {
            let edge = self.edges[slot];
            if edge.child == ROOT
                || edge.parent == parent && text[self.start(edge.child) + depth] == byte
            {
                return (slot, edge.child);
            }
            slot = if slot == 0 { self.edges.len() } else { slot } - 1;
        }
    }

    fn branch(&self, node: Node) -> Branch {
        self.branches[usize::from(node)]
    }

    fn start(&self, node: Node) -> usize {
        let leaf = node.checked_sub(LEAF);
        leaf.unwrap_or_else(|| self.branch(node).start).into()
    }

    /// `None` for a leaf, whose edge grows with the text.
    fn depth(&self, node: Node) -> Option<usize> {
        (node < LEAF).then(|| self.branch(node).depth.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naive_match(text: &[u8], pattern: &[u8]) -> (usize, usize) {
        let mut best = (0, 0);
        for start in 0..text.len() {
            let pairs = text[start..].iter().zip(pattern);
            let length = pairs.take_while(|(a, b)| a == b).count();
            if length > best.1 {
                best = (start, length);
            }
        }
        best
    }

    #[test]
    fn matches_equal_a_naive_search_as_the_tree_grows() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tree = SuffixTree::default();
        for round in 0..200 {
            let largest = [0, 1, 2, 7, 255][round % 5];
            let mut text = vec![0];
            while text.len() < 200 {
                let from = random.usize(..text.len());
                text.extend_from_within(from..text.len().min(from + random.usize(..=round / 5)));
                text.push(random.u8(..=largest));
            }
            tree.reset(text.len());
            for end in 0..=text.len() {
                let indexed = &text[..end];
                tree.extend(indexed);
                for pattern in [&text[end..], &text[random.usize(..text.len())..]] {
                    let expected = naive_match(indexed, pattern);
                    assert_eq!(tree.longest_match(indexed, pattern), expected);
                }
            }
        }
    }

    #[test]
    fn a_match_runs_on_past_the_indexed_text() {
        let text = b"xababababy";
        let mut tree = SuffixTree::default();
        tree.reset(text.len());
        tree.extend(&text[..3]);
        assert_eq!(tree.longest_match(text, &text[3..]), (1, 6));
    }
}
