//! The conversation, without any I/O: frames become requests or events, and the reverse.

mod broker;
mod call;
mod client;
mod content;
mod contract;
mod decoder;
mod fault;
mod login;
mod reply;
mod settle;

pub(crate) use broker::BrokerSession;
pub(crate) use client::ClientSession;
pub(crate) use contract::{Phase, Session};
pub(crate) use decoder::Decoder;
