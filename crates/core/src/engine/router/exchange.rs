//! One exchange, and how each type picks among its bindings.

use foldhash::HashMap;

use super::{
    headers::{HeaderMatch, Headers},
    target::{Target, Targets},
    topic::Topics,
};
use crate::{
    Message, Name, Table,
    engine::{
        ids::{BindingId, OrderedMap},
        options::{Arguments, InvalidArgument},
    },
    protocol::{
        ExchangeDeclaration,
        arguments::{ALTERNATE_EXCHANGE, DELAYED_TYPE},
    },
    store::ItemId,
};

const DELAYED: &str = "x-delayed-message";

pub(crate) struct Exchange {
    pub(crate) declaration: ExchangeDeclaration,
    pub(crate) alternate: Option<Name>,
    pub(crate) stored: Option<ItemId>,
    matcher: Matcher,
}

enum Matcher {
    Direct(HashMap<Box<[u8]>, Targets>),
    Fanout(Targets),
    Topic(Topics),
    Headers(OrderedMap<BindingId, (HeaderMatch, Target)>),
}

impl Exchange {
    pub(crate) fn new(declaration: ExchangeDeclaration) -> Result<Self, InvalidArgument> {
        let arguments = Arguments(&declaration.arguments);
        // Any message can be delayed, so a delayed exchange only has to route like its inner type.
        let (field, kind) = match declaration.kind == DELAYED {
            true => (DELAYED_TYPE, arguments.name(DELAYED_TYPE)?.unwrap_or_default()),
            false => ("type", declaration.kind.clone()),
        };
        let matcher = match kind.as_str() {
            "direct" => Matcher::Direct(HashMap::default()),
            "fanout" => Matcher::Fanout(Targets::default()),
            "topic" => Matcher::Topic(Topics::default()),
            "headers" => Matcher::Headers(OrderedMap::default()),
            _ => {
                let problem = format!(
                    "unknown exchange type '{kind}'; expected direct, fanout, topic or headers"
                );
                return Err(InvalidArgument::new(field, problem));
            }
        };
        let alternate = arguments.name(ALTERNATE_EXCHANGE)?;
        Ok(Self { declaration, alternate, stored: None, matcher })
    }

    pub(super) fn pattern_bytes(&self) -> usize {
        if let Matcher::Topic(topics) = &self.matcher { topics.footprint() } else { 0 }
    }

    pub(super) fn bind(
        &mut self,
        binding: BindingId,
        key: &[u8],
        arguments: &Table,
        target: Target,
    ) -> Result<(), InvalidArgument> {
        match &mut self.matcher {
            Matcher::Direct(keys) => {
                _ = keys.entry(key.into()).or_default().insert(binding, target)
            }
            Matcher::Fanout(targets) => _ = targets.insert(binding, target),
            Matcher::Topic(topics) => topics.insert(key, binding, target),
            Matcher::Headers(all) => {
                _ = all.insert(binding, (HeaderMatch::new(arguments)?, target))
            }
        }
        Ok(())
    }

    pub(super) fn unbind(&mut self, binding: BindingId, key: &[u8]) {
        match &mut self.matcher {
            Matcher::Direct(keys) => {
                let Some(targets) = keys.get_mut(key) else { return };
                targets.swap_remove(&binding);
                if targets.is_empty() {
                    keys.remove(key);
                }
            }
            Matcher::Fanout(targets) => _ = targets.swap_remove(&binding),
            Matcher::Topic(topics) => topics.remove(key, binding),
            Matcher::Headers(all) => _ = all.swap_remove(&binding),
        }
    }

    pub(super) fn route(&mut self, keys: &[&[u8]], message: &Message, found: &mut Vec<Target>) {
        match &mut self.matcher {
            Matcher::Direct(bound) => {
                found.extend(
                    keys.iter().filter_map(|key| bound.get(*key)).flat_map(Targets::values),
                );
            }
            Matcher::Fanout(targets) => found.extend(targets.values()),
            Matcher::Topic(topics) => topics.route(keys, found),
            Matcher::Headers(all) => {
                let headers = Headers::of(message);
                let matching = all.values().filter(|(wanted, _)| wanted.matches(&headers));
                found.extend(matching.map(|(_, target)| target));
            }
        }
    }
}
