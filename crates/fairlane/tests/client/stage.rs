//! A broker and a tapped client on the manual clock.

use std::{sync::Arc, time::Duration};

use fairlane::{
    Broker, Client,
    runtime::{Clock, ManualRuntime},
};
use fairlane_client::{Endpoint, Options};

use crate::{
    place::{InMemory, Test},
    tap::Tap,
};

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) struct Stage {
    pub(crate) broker: Broker,
    pub(crate) client: Client,
    pub(crate) tap: Tap,
    pub(crate) clock: Clock,
}

impl Stage {
    pub(crate) fn run(test: impl AsyncFnOnce(Self) -> Test) -> Test {
        Self::run_with(Tap::default(), test)
    }

    /// The client takes the broker for a standard one.
    pub(crate) fn run_without_extensions(test: impl AsyncFnOnce(Self) -> Test) -> Test {
        let tap = Tap::default();
        tap.hide_extensions();
        Self::run_with(tap, test)
    }

    fn run_with(tap: Tap, test: impl AsyncFnOnce(Self) -> Test) -> Test {
        let runtime = ManualRuntime::new();
        let broker = Broker::builder_on(runtime.handle()).start()?;
        let endpoint = Endpoint::new(tap.around(Arc::new(InMemory(broker.clone()))));
        runtime.block_on(async {
            let client =
                fairlane_client::connect([endpoint], runtime.handle(), Options::default()).await?;
            test(Self { broker, client, tap, clock: runtime.clock() }).await
        })
    }

    /// Lets every task do all that it can.
    pub(crate) async fn settle(&self) {
        self.clock.sleep(Duration::from_nanos(1)).await;
    }

    pub(crate) fn millis(&self) -> u128 {
        self.clock.elapsed().as_millis()
    }
}
