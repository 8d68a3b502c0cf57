//! Fairlane's journal: durable queues and their messages, in a folder.
//!
//! A [`Journal`] is the [`Storage`](fairlane_core::store::Storage) that a broker is given. It keeps
//! one checksummed log for each virtual host, gives space back as messages are settled, and rides
//! out a full disk. `docs/journal.md` describes the files.
//!
//! It also runs on a [`MemoryDisk`], which can lose power, fail and fill up:
//!
//! ```
//! use fairlane_core::{
//!     Message, Properties,
//!     store::{ItemId, Placement, Record, Storage},
//! };
//! use fairlane_store::{Journal, MemoryDisk};
//!
//! let disk = MemoryDisk::new();
//! let mut store = Journal::in_memory(&disk)?.open("/")?;
//! store.recover(&mut |_| {})?;
//!
//! let job = Message::new("", "jobs", Properties::NONE, b"resize 1.png")?;
//! store.append(vec![Record::Enqueue(ItemId(1), Placement::default(), job.clone())])?;
//! store.sync()?;
//! disk.cut_power();
//!
//! let mut store = Journal::in_memory(&disk)?.open("/")?;
//! assert_eq!(store.recover(&mut |_| {})?, ItemId(1));
//! assert_eq!(store.load(&[ItemId(1)]).remove(0)?, job);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod catalog;
mod disk;
mod files;
mod format;
mod host;
mod index;
mod journal;
mod log;
mod pack;
mod reader;
mod salvage;
mod writer;

pub use disk::MemoryDisk;
pub use files::Damage;
pub use journal::Journal;
pub use salvage::Salvage;

type Result<T> = std::result::Result<T, fairlane_core::store::StoreError>;
