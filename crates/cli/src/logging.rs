//! The log, on standard error. A thread of its own writes it, so that a terminal that is paused or
//! a pipe that nobody reads holds up no delivery.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::Duration,
};

use tracing::level_filters::LevelFilter;

/// How many lines may wait to be written. Further ones are counted and left out.
const MAX_WAITING: usize = 1024;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

enum Entry {
    Line(Vec<u8>),
    /// Dropped once all that came before has been written.
    Mark(#[expect(dead_code, reason = "it is there to be dropped")] mpsc::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct Log {
    entries: SyncSender<Entry>,
    left_out: Arc<AtomicU64>,
}

impl Log {
    pub(crate) fn start(level: LevelFilter) -> Self {
        let (entries, waiting) = mpsc::sync_channel(MAX_WAITING);
        let log = Self { entries, left_out: Arc::default() };
        let (writer, left_out) = (log.clone(), log.left_out.clone());
        thread::spawn(move || write_entries(waiting, &left_out));
        let format = tracing_subscriber::fmt().with_max_level(level).with_target(false);
        format.with_ansi(false).with_writer(move || writer.clone()).init();
        log
    }

    /// Gives the waiting lines a moment to be written.
    pub(crate) fn finish(self) {
        let (mark, reached) = mpsc::channel();
        thread::spawn(move || self.entries.send(Entry::Mark(mark)));
        let _ = reached.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// Each event is formatted whole, and then written with one call.
impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.entries.try_send(Entry::Line(line.into())).is_err() {
            self.left_out.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_entries(entries: Receiver<Entry>, left_out: &AtomicU64) {
    for entry in entries {
        let Entry::Line(line) = entry else { continue };
        // There is nowhere to report that this failed.
        let _ = io::stderr().write_all(&line);
        if let lines @ 1.. = left_out.swap(0, Ordering::Relaxed) {
            let _ =
                writeln!(io::stderr(), "({lines} lines of the log came too fast, and are lost)");
        }
    }
}
