//! The link over memory and the manual runtime, through their public interfaces.

mod link;
mod runtime;
