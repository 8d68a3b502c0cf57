//! The `[limits]` table.

use fairlane::broker::Limits;
use fairlane_core::MAX_NESTING;
use fairlane_transport_tcp::MAX_MESSAGE_SIZE;
use serde::Deserialize;

use super::values::{Count, Size, Timeout};

/// Makes the table, and copies each key that is set to the field of [`Limits`] with its name.
macro_rules! limits_table {
    ($($key:ident: $kind:ty,)*) => {
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table of limits")]
        pub(super) struct LimitsTable {
            $($key: Option<$kind>,)*
        }

        impl From<LimitsTable> for Limits {
            fn from(table: LimitsTable) -> Self {
                let mut limits = Self::default();
                $(if let Some(value) = table.$key {
                    limits.$key = value.0.try_into().expect("its kind keeps it in range");
                })*
                limits
            }
        }
    };
}

limits_table! {
    memory_budget: Size,
    message_size: Size<MAX_MESSAGE_SIZE>,
    header_depth: Count<{ MAX_NESTING as usize }>,
    connections: Count,
    login_timeout: Timeout,
    channels_per_connection: Count<{ u16::MAX as usize }>,
    channels: Count,
    queues: Count,
    exchanges: Count,
    bindings: Count,
    consumers: Count,
    argument_bytes: Size,
    transaction_bytes: Size,
}
