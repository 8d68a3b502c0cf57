//! The names of the ways out, which users' dashboards and alerts depend on.

use fairlane_core::delivery::{Death, Exit, Removal};

#[test]
fn each_exit_keeps_its_name() {
    let names = [
        (Exit::Acked, "acked"),
        (Exit::AutoAcked, "auto_acked"),
        (Exit::Unroutable, "unroutable"),
        (Exit::Refused, "refused"),
        (Exit::Removed(Removal::Purged), "purged"),
        (Exit::Removed(Removal::QueueDeleted), "queue_deleted"),
        (Exit::Removed(Removal::Damaged), "damaged"),
        (Exit::Removed(Removal::Moved), "moved"),
    ];
    for (exit, name) in names {
        assert_eq!(exit.name(), (name, None));
    }
    for death in Death::ALL {
        assert_eq!(Exit::DeadLettered(death).name(), ("dead_lettered", Some(death)));
        assert_eq!(Exit::Orphaned(death).name(), ("orphaned", Some(death)));
        assert_eq!(Exit::Discarded(death).name(), ("discarded", Some(death)));
    }
}
