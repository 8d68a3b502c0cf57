//! An operator's turns at the engine that also need the store.

use std::sync::Arc;

use fairlane_core::{
    Message, Now,
    engine::{Engine, inspect::Glimpse},
};

use super::{Host, errands::Errands};

impl Host {
    /// Errands are asked for under the same lock as the work, so that no round comes between.
    fn visit<T>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Engine, Now, &mut Errands) -> T,
    ) -> Option<T> {
        let mut guard = self.state.lock();
        let (state, now) = (&mut *guard, self.now());
        let result = work(state.engine.as_mut()?, now, &mut state.feed.errands);
        self.follow_up(guard, None, now.time);
        Some(result)
    }

    /// Runs `look`, and reads from the store the messages that are paged out. One that cannot be
    /// read is `None`. The whole is `None` if `look` found nothing or the host has ended.
    pub(crate) async fn read<T>(
        self: &Arc<Self>,
        look: impl FnOnce(&mut Engine, Now) -> Option<Vec<Glimpse<T>>>,
    ) -> Option<Vec<(T, Option<Message>)>> {
        let (glimpses, loading) = self.visit(|engine, now, errands| {
            let glimpses = look(engine, now)?;
            let paged = glimpses.iter().filter_map(|it| it.message.as_ref().err().copied());
            let paged: Vec<_> = paged.collect();
            Some((glimpses, (!paged.is_empty()).then(|| errands.ask_to_load(paged))))
        })??;
        let mut loaded = match loading {
            Some(loading) => loading.await.ok()?,
            None => Default::default(),
        };
        let complete = |Glimpse { about, message, .. }| {
            (about, Result::map_or_else(message, |id| loaded.remove(&id), Some))
        };
        Some(glimpses.into_iter().map(complete).collect())
    }

    /// Runs `work`, and waits until the store has made it safe. Says whether the store could.
    pub(crate) async fn write<T>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Engine, Now) -> T,
    ) -> Option<(T, bool)> {
        let (result, syncing) = self.visit(|engine, now, errands| {
            let result = work(engine, now);
            (result, engine.has_store_work().then(|| errands.ask_to_sync()))
        })?;
        let is_safe = match syncing {
            Some(syncing) => syncing.await.is_ok(),
            None => true,
        };
        Some((result, is_safe))
    }
}
