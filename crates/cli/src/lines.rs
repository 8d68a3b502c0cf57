//! Reading input a line at a time, however an editor has saved it.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

pub(crate) struct Lines<R> {
    input: R,
    max_len: u64,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// A line may have `max_len` bytes.
    pub(crate) fn new(input: R, max_len: usize) -> Self {
        Self { input, max_len: max_len as u64, line: Vec::new(), number: 0 }
    }

    /// The next line that is not empty, without its ending or a byte-order mark, and its number.
    pub(crate) fn next(&mut self) -> Result<Option<(u64, &[u8])>> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        let text = loop {
            self.line.clear();
            self.number += 1;
            let mut input = self.input.by_ref().take(self.max_len + (MARK.len() + 2) as u64);
            if input.read_until(b'\n', &mut self.line).context("cannot read the input")? == 0 {
                return Ok(None);
            }
            let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let start = if self.number == 1 && line.starts_with(MARK) { MARK.len() } else { 0 };
            if start < line.len() {
                break start..line.len();
            }
        };
        let (number, text) = (self.number, &self.line[text]);
        let is_utf16 = number == 1 && matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        ensure!(!is_utf16, "the input is UTF-16; save it as UTF-8");
        let max = ByteSize(self.max_len);
        ensure!(text.len() as u64 <= self.max_len, "line {number} is longer than {max}");
        Ok(Some((number, text)))
    }
}
