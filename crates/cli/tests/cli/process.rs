//! A process whose output can be waited for.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

/// A process that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// It is killed when dropped.
pub(crate) struct Process {
    child: Child,
    pub(crate) out: Output,
    pub(crate) err: Output,
}

/// What a process has said by its end.
#[derive(Debug)]
pub(crate) struct Ended {
    code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) struct Output {
    lines: Receiver<String>,
    seen: String,
}

impl Process {
    pub(crate) fn start(command: &mut Command, input: impl Into<Vec<u8>>) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("it starts");
        let (mut pipe, input) = (child.stdin.take().expect("it is piped"), input.into());
        thread::spawn(move || pipe.write_all(&input));
        let out = Output::of(child.stdout.take().expect("it is piped"));
        let err = Output::of(child.stderr.take().expect("it is piped"));
        Self { child, out, err }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("it has not been waited for");
    }

    pub(crate) fn stop(self, signal: Signal) -> Ended {
        self.signal(signal);
        self.wait()
    }

    /// Waits for it to end, and for every process that shares its output.
    pub(crate) fn wait(mut self) -> Ended {
        let (out, err) = (self.out.all(), self.err.all());
        Ended { code: self.child.wait().expect("it is our child").code(), out, err }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn fails_with(self, text: &str) -> Self {
        assert!(self.code == Some(1) && self.err.contains(text), "expected {text:?} of {self:?}");
        self
    }
}

impl Output {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        let mut read = BufReader::new(pipe).lines().map_while(Result::ok);
        thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        Self { lines, seen: String::new() }
    }

    pub(crate) fn line(&mut self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "it has hung after {:?}", self.seen);
        line.inspect(|line| self.seen.extend([line, "\n"])).ok()
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        while !self.seen.contains(text) {
            assert!(self.line().is_some(), "expected {text:?} in {:?}", self.seen);
        }
    }

    fn all(&mut self) -> String {
        while self.line().is_some() {}
        self.seen.clone()
    }
}
