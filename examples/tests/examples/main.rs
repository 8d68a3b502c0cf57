//! The experiments' results, each program's output, and how to unit-test a worker.

mod experiments;
mod programs;
mod worker_unit_test;
