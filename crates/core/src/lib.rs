//! The rules of Fairlane.
