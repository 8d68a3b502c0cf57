//! Every binding, found by what it is or by either of its ends.

use std::collections::BTreeSet;

use foldhash::HashMap;
use slotmap::{Key, KeyData, SlotMap};

use super::target::Target;
use crate::{
    Name, Table,
    encoding::EncodingError,
    engine::ids::{BindingId, ExchangeId},
    store::ItemId,
};

/// What makes two bindings the same one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub(crate) source: ExchangeId,
    pub(crate) target: Target,
    pub(crate) key: Name,
    /// Encoded in order of name.
    pub(crate) arguments: Box<[u8]>,
}

impl Identity {
    pub(crate) fn new(
        source: ExchangeId,
        target: Target,
        key: Name,
        arguments: &Table,
    ) -> Result<Self, EncodingError> {
        let mut fields: Vec<_> =
            arguments.iter().map(|(name, value)| (name, value.clone())).collect();
        fields.sort_by_key(|(name, _)| *name);
        let mut encoded = Vec::new();
        if !fields.is_empty() {
            Table::from_iter(fields).encode(&mut encoded)?;
        }
        Ok(Self { source, target, key, arguments: encoded.into() })
    }
}

struct Kept {
    identity: Identity,
    stored: Option<ItemId>,
    argument_bytes: usize,
}

#[derive(Default)]
pub(super) struct Bindings {
    by_id: SlotMap<BindingId, Kept>,
    by_identity: HashMap<Identity, BindingId>,
    by_source: BTreeSet<(ExchangeId, BindingId)>,
    by_target: BTreeSet<(Target, BindingId)>,
    pub(super) argument_bytes: usize,
}

impl Bindings {
    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn find(&self, identity: &Identity) -> Option<BindingId> {
        self.by_identity.get(identity).copied()
    }

    pub(super) fn insert(&mut self, identity: Identity, argument_bytes: usize) -> BindingId {
        let id =
            self.by_id.insert(Kept { identity: identity.clone(), stored: None, argument_bytes });
        self.argument_bytes += argument_bytes;
        self.by_source.insert((identity.source, id));
        self.by_target.insert((identity.target, id));
        self.by_identity.insert(identity, id);
        id
    }

    pub(super) fn set_stored(&mut self, id: BindingId, stored: Option<ItemId>) {
        self.by_id[id].stored = stored;
    }

    pub(super) fn remove(&mut self, id: BindingId) -> Option<(Identity, Option<ItemId>)> {
        let Kept { identity, stored, argument_bytes } = self.by_id.remove(id)?;
        self.argument_bytes -= argument_bytes;
        self.by_source.remove(&(identity.source, id));
        self.by_target.remove(&(identity.target, id));
        self.by_identity.remove(&identity);
        Some((identity, stored))
    }

    pub(super) fn leaving(&self, source: ExchangeId) -> impl Iterator<Item = BindingId> {
        with_end(&self.by_source, source)
    }

    pub(super) fn reaching(&self, target: Target) -> impl Iterator<Item = BindingId> {
        with_end(&self.by_target, target)
    }
}

fn with_end<E: Ord + Copy>(
    index: &BTreeSet<(E, BindingId)>,
    end: E,
) -> impl Iterator<Item = BindingId> {
    let lowest = BindingId::from(KeyData::from_ffi(0));
    index.range((end, lowest)..=(end, BindingId::null())).map(|(_, binding)| *binding)
}
