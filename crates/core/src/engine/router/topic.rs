//! Topic patterns in a trie, so that bindings that do not match are never visited.

use std::collections::BTreeSet;

use foldhash::HashMap;
use slab::Slab;

use super::target::{Target, Targets};
use crate::engine::ids::BindingId;

const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    words: HashMap<Box<[u8]>, usize>,
    /// The child for `*`: exactly one word.
    star: Option<usize>,
    /// The child for `#`: any number of words.
    hash: Option<usize>,
    /// Whether this is such a child, and so can take further words itself.
    repeats: bool,
    targets: Targets,
}

impl Node {
    fn child(&self, word: &[u8]) -> Option<usize> {
        match word {
            b"*" => self.star,
            b"#" => self.hash,
            _ => self.words.get(word).copied(),
        }
    }

    fn set_child(&mut self, word: &[u8], child: Option<usize>) {
        match (word, child) {
            (b"*", _) => self.star = child,
            (b"#", _) => self.hash = child,
            (_, Some(child)) => _ = self.words.insert(word.into(), child),
            (_, None) => _ = self.words.remove(word),
        }
    }

    fn is_unused(&self) -> bool {
        self.targets.is_empty() && self.words.is_empty() && self.star.or(self.hash).is_none()
    }
}

pub(super) struct Topics {
    nodes: Slab<Node>,
    /// The nodes that match the words so far, and scratch space for the next step.
    active: (Vec<usize>, Vec<usize>),
}

impl Default for Topics {
    fn default() -> Self {
        Self { nodes: Slab::from_iter([(ROOT, Node::default())]), active: Default::default() }
    }
}

/// An empty key has no words at all; otherwise empty words count.
fn words(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|byte| *byte == b'.').filter(move |_| !key.is_empty())
}

impl Topics {
    /// The memory of the patterns' words, which is far more than their text.
    pub(super) fn footprint(&self) -> usize {
        (self.nodes.len() - 1) * size_of::<Node>()
    }

    pub(super) fn insert(&mut self, pattern: &[u8], binding: BindingId, target: Target) {
        let node = words(pattern).fold(ROOT, |node, word| {
            self.nodes[node].child(word).unwrap_or_else(|| {
                let child = self.nodes.insert(Node { repeats: word == b"#", ..Node::default() });
                self.nodes[node].set_child(word, Some(child));
                child
            })
        });
        self.nodes[node].targets.insert(binding, target);
    }

    pub(super) fn remove(&mut self, pattern: &[u8], binding: BindingId) {
        let mut path = Vec::new();
        let mut node = ROOT;
        for word in words(pattern) {
            let Some(child) = self.nodes[node].child(word) else { return };
            path.push((node, word));
            node = child;
        }
        self.nodes[node].targets.swap_remove(&binding);
        while let Some((parent, word)) = path.pop().filter(|_| self.nodes[node].is_unused()) {
            self.nodes.remove(node);
            self.nodes[parent].set_child(word, None);
            node = parent;
        }
    }

    /// Appends the targets of each pattern that matches, once however many of `keys` it matches.
    pub(super) fn route(&mut self, keys: &[&[u8]], found: &mut Vec<Target>) {
        if let [key] = keys {
            self.follow(key);
        } else {
            let mut matched = BTreeSet::new();
            for key in keys {
                self.follow(key);
                matched.extend(self.active.0.drain(..));
            }
            self.active.0 = matched.into_iter().collect();
        }
        found.extend(self.active.0.iter().flat_map(|&node| self.nodes[node].targets.values()));
    }

    /// Follows all patterns at once, so that no run of `#` can make matching backtrack.
    fn follow(&mut self, key: &[u8]) {
        let Self { nodes, active: (active, next) } = self;
        let enter = |set: &mut Vec<usize>, node: usize| {
            set.extend(std::iter::successors(Some(node), |&node| nodes[node].hash));
        };
        active.clear();
        enter(active, ROOT);
        for word in words(key) {
            next.clear();
            for &index in active.iter() {
                let node = &nodes[index];
                let steps =
                    [node.words.get(word).copied(), node.star, node.repeats.then_some(index)];
                steps.into_iter().flatten().for_each(|node| enter(next, node));
            }
            next.sort_unstable();
            next.dedup();
            std::mem::swap(active, next);
        }
    }
}
