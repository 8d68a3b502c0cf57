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

type BoxSink<Out> = Pin<Box<dyn Sink<Vec<Out>, Error = LinkError> + Send>>;

/// A [`Link`] that sends batches into a [`Sink`] and receives them from a [`Stream`].
///
/// A batch is never empty, and weighs at most 64 KiB and one more item, which may be a message of
/// the largest size. The sink is how the link pushes back, so it must be bounded, and it is left
/// alone once it has failed. The end of the stream is [`LinkError::Closed`].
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
    sink: BoxSink<Out>,
    stream: BoxStream<'static, Result<Vec<In>, LinkError>>,
    peer: Peer,
    /// Why the sink failed. Many sinks panic if they are polled after that.
    failure: Option<LinkError>,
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
            failure: None,
        }
    }

    /// Says where the other end is. A broker lets `guest` in only from a peer that is local.
    #[must_use]
    pub fn with_peer(self, peer: Peer) -> Self {
        Self { peer, ..self }
    }
}

impl<Out, In> BatchLink<Out, In> {
    fn poll_sink(
        &mut self,
        poll: impl FnOnce(&mut BoxSink<Out>) -> Poll<Result<(), LinkError>>,
    ) -> Poll<Result<(), LinkError>> {
        if let Some(failure) = &self.failure {
            return Poll::Ready(Err(failure.clone()));
        }
        poll(&mut self.sink).map_err(|error| self.failure.insert(error).clone())
    }
}

impl<Out: Weighed, In> Link<Out, In> for BatchLink<Out, In> {
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        batch: &mut Vec<Out>,
    ) -> Poll<Result<(), LinkError>> {
        self.poll_sink(|sink| {
            while !batch.is_empty() {
                ready!(sink.poll_ready_unpin(cx))?;
                let (count, _) = fill(batch, BATCH_WEIGHT);
                sink.start_send_unpin(batch.drain(..count).collect())?;
            }
            sink.poll_flush_unpin(cx)
        })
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
        self.poll_sink(|sink| sink.poll_close_unpin(cx))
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
