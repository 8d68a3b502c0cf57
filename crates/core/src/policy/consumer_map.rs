//! Consumers' ids, and state kept by them.

/// Names one consumer of one queue, from [`Joined`](super::Change::Joined) to
/// [`Left`](super::Change::Left).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConsumerId(u32);

impl ConsumerId {
    pub(crate) fn from_index(index: usize) -> Self {
        Self(index.try_into().expect("the number of consumers is limited"))
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A map from a queue's consumers to `T` that is as fast as an array.
#[derive(Clone, Debug)]
pub struct ConsumerMap<T>(Vec<Option<T>>);

impl<T> Default for ConsumerMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ConsumerMap<T> {
    /// Sets the value for `consumer`.
    #[inline]
    pub fn insert(&mut self, consumer: ConsumerId, value: T) {
        if consumer.index() >= self.0.len() {
            self.0.resize_with(consumer.index() + 1, || None);
        }
        self.0[consumer.index()] = Some(value);
    }

    /// Takes out the value for `consumer`.
    #[inline]
    pub fn remove(&mut self, consumer: ConsumerId) -> Option<T> {
        self.0.get_mut(consumer.index())?.take()
    }

    /// The value for `consumer`.
    #[inline]
    pub fn get(&self, consumer: ConsumerId) -> Option<&T> {
        self.0.get(consumer.index())?.as_ref()
    }

    /// The value for `consumer`, to change.
    #[inline]
    pub fn get_mut(&mut self, consumer: ConsumerId) -> Option<&mut T> {
        self.0.get_mut(consumer.index())?.as_mut()
    }

    /// Every consumer with its value.
    pub fn iter(&self) -> impl Iterator<Item = (ConsumerId, &T)> {
        let slots = self.0.iter().enumerate();
        slots.filter_map(|(index, slot)| Some((ConsumerId::from_index(index), slot.as_ref()?)))
    }
}
