//! Every benchmark, by group.

mod backlog;
mod client;
mod engine;
mod features;
mod footprint;
mod library;
mod loads;
mod operations;
mod probes;
mod scale;

use crate::benchmark::Group;

pub(crate) fn groups() -> Vec<Group> {
    vec![
        loads::transient(),
        loads::durable(),
        features::group(),
        library::group(),
        client::group(),
        footprint::group(),
        scale::group(),
        backlog::group(),
        operations::group(),
    ]
}
