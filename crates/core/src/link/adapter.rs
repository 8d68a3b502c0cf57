//! A link made of a `Sink` and a `Stream`.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{Sink, SinkExt, Stream, StreamExt, TryStreamExt, stream::BoxStream};

use super::{Link, LinkError, Peer, Weighed, fill};

/// The weight at which a batch is cut, so that the receiver handles each in about a millisecond.
const BATCH_WEIGHT: usize = 64 << 10;

/// A [`Link`] that sends batches into a [`Sink`] and receives them from a [`Stream`].
///
/// A batch is never empty, and weighs at most 64 KiB and one more item. The sink is how the link
/// pushes back, so it must be bounded. The end of the stream is [`LinkError::Closed`].
///
/// ```
/// use fairlane_core::link::{BatchLink, ClientLink, LinkError};
/// use futures::{SinkExt, StreamExt, channel::mpsc};
///
/// let (requests, _to_broker) = mpsc::channel(4);
/// let (_from_broker, events) = mpsc::channel(4);
/// let sink = requests.sink_map_err(|_| LinkError::Closed);
/// let link: ClientLink = Box::new(BatchLink::new(sink, events.map(Ok::<_, LinkError>)));
/// ```
pub struct BatchLink<Out, In> {
    sink: Pin<Box<dyn Sink<Vec<Out>, Error = LinkError> + Send>>,
    stream: BoxStream<'static, Result<Vec<In>, LinkError>>,
    peer: Peer,
}

impl<Out: 'static, In: 'static> BatchLink<Out, In> {
    /// Joins the two directions. Their errors may be [`LinkError`] or [`std::io::Error`].
    pub fn new<Si, St, E>(sink: Si, stream: St) -> Self
    where
        Si: Sink<Vec<Out>, Error: Into<LinkError> + 'static> + Send + 'static,
        St: Stream<Item = Result<Vec<In>, E>> + Send + 'static,
        E: Into<LinkError> + 'static,
    {
        Self {
            sink: Box::pin(sink.sink_map_err(Into::into)),
            stream: stream.map_err(Into::into).fuse().boxed(),
            peer: Peer::Unknown,
        }
    }

    /// Says where the other end is. A broker lets `guest` in only from a peer that is local.
    #[must_use]
    pub fn with_peer(self, peer: Peer) -> Self {
        Self { peer, ..self }
    }
}

impl<Out: Weighed, In> Link<Out, In> for BatchLink<Out, In> {
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<Out>,
    ) -> Poll<Result<(), LinkError>> {
        while !batch.is_empty() {
            ready!(self.sink.poll_ready_unpin(cx))?;
            let (count, _) = fill(batch, BATCH_WEIGHT);
            self.sink.start_send_unpin(batch.drain(..count).collect())?;
        }
        self.sink.poll_flush_unpin(cx)
    }

    fn poll_recv(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<In>,
    ) -> Poll<Result<(), LinkError>> {
        let mut items = ready!(self.stream.poll_next_unpin(cx)).ok_or(LinkError::Closed)??;
        if items.is_empty() {
            // Yielding, and not looping, keeps a peer that sends only these from holding the task.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        batch.append(&mut items);
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        self.sink.poll_close_unpin(cx)
    }

    fn peer(&self) -> Peer {
        self.peer
    }
}

impl<Out, In> fmt::Debug for BatchLink<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchLink").field("peer", &self.peer).finish_non_exhaustive()
    }
}
