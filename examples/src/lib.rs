//! The experiments, which `cargo experiments` prints and the tests check. The other examples are
//! the programs in `src/bin`.
//!
//! ```
//! use fairlane_examples::experiments::{Lab, sharing};
//!
//! let lab = Lab::in_memory();
//! let shares = lab.block_on(sharing::ROUND_ROBIN.run(&lab))?;
//! assert_eq!(shares.first[..3], [1, 3, 5]);
//! # anyhow::Ok(())
//! ```

#![forbid(unsafe_code)]

pub mod experiments;

#[cfg(doctest)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}
