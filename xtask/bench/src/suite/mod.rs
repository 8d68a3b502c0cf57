//! Every benchmark, by group.

mod backlog;
mod features;
mod footprint;
mod loads;
mod probes;
mod scale;

use crate::benchmark::Group;

pub(crate) fn groups() -> Vec<Group> {
    vec![
        loads::transient(),
        loads::durable(),
        features::group(),
        footprint::group(),
        scale::group(),
        backlog::group(),
    ]
}
