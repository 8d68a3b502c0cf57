//! The HTTP side of a server, and the commands that use it.

mod commands;
mod guards;
mod metrics;
mod ports;

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use anyhow::{Context, Result};
use fairlane::{Client, Queue};
use serde_json::Value;

use crate::{
    folder::{Folder, Server},
    process::Ended,
};

/// Would clear a terminal, reverse a line, open an element and end a label.
const AWKWARD: &str = "\x1b[2J\u{9b}\u{202e}<b>\"}\\";

struct Site {
    server: Server,
    folder: Folder,
    address: String,
}

#[derive(Debug)]
struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Site {
    fn start() -> Self {
        Self::start_in(Folder::new(), "")
    }

    fn start_in(folder: Folder, options: &str) -> Self {
        let line = format!("serve --in-memory --listen 127.0.0.1:0 --http 127.0.0.1:0 {options}");
        let mut server = Server::start(&mut folder.command(&line));
        let line = server.process.out.line().expect("it is running");
        let address = line.strip_prefix("dashboard on http://").expect("it says so next").into();
        Self { server, folder, address }
    }

    /// Sends a request such as `GET /health`, which has a right `Host` unless `headers` has one.
    fn ask(&self, request: &str, headers: &[&str]) -> Answer {
        let mut lines = vec![format!("{request} HTTP/1.1")];
        lines.extend(headers.iter().map(ToString::to_string));
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            lines.push(format!("Host: {}", self.address));
        }
        self.exchange(&(lines.join("\r\n") + "\r\n\r\n")).expect("the server answers in HTTP")
    }

    fn exchange(&self, request: &str) -> Result<Answer> {
        let (mut socket, mut answer) = (TcpStream::connect(&self.address)?, Vec::new());
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        // A server that refuses without reading to the end resets the connection after its answer.
        let _ = socket.write_all(request.as_bytes());
        let _ = socket.read_to_end(&mut answer);
        let (head, body) = str::from_utf8(&answer)?.split_once("\r\n\r\n").context("no head")?;
        let status = head.split(' ').nth(1).context("no status")?.parse()?;
        Ok(Answer { status, head: head.into(), body: body.into() })
    }

    fn run(&self, line: &str, input: &str) -> Ended {
        self.folder.run(&format!("{line} --http {}", self.address), input)
    }

    #[track_caller]
    fn says(&self, line: &str) -> String {
        self.run(line, "").succeeds().out
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.says(&format!("{line} --json"))).expect("it prints only JSON")
    }
}

/// Declares `queue`, and has each of `bodies` rejected from it into the queue `dead`.
async fn bury(client: &Client, queue: &str, bodies: &[&str]) -> Result<Queue> {
    let queue = client.queue(queue).dead_letter_to("dead").declare().await?;
    for body in bodies {
        queue.publish(body).header(body, *body).await?;
        queue.get().await?.context("it was confirmed")?.reject_because(body).await?;
    }
    queue.counts().await?;
    Ok(queue)
}

#[track_caller]
fn assert_inert(text: &str) {
    let is_active = |it: char| it != '\n' && (it.is_control() || it == '\u{202e}');
    assert!(!text.contains(is_active), "{text:?}");
}
