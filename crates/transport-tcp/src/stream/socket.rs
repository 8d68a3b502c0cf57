//! The byte stream under a link.

use std::io;

use fairlane_core::link::LinkError;
use futures::{AsyncRead, AsyncWrite};

/// A byte stream that can carry a link: a socket, a TLS session or a pipe.
///
/// A TCP socket does best with `TCP_NODELAY` set, with vectored writes, and with a `poll_close`
/// that shuts down its writing half.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// However a peer hangs up, the link is simply closed.
pub(super) fn link_error(error: io::Error) -> LinkError {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof, WriteZero};
    match error.kind() {
        BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof | WriteZero => {
            LinkError::Closed
        }
        _ => error.into(),
    }
}
