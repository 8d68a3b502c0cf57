//! A running broker, and connecting to it in memory.

use std::ops::Deref;

use async_trait::async_trait;
use fairlane_broker::{Broker as BrokerHandle, BrokerError};
use fairlane_core::{
    Connector,
    link::{ClientLink, LinkError},
};

use crate::connecting::{Connecting, connect_via};

/// A broker that runs in the background of this process. Clones share it.
///
/// ```
/// # futures::executor::block_on(async {
/// # let folder = tempfile::tempdir()?;
/// let broker = fairlane::Broker::open(&folder)?;
/// let address = broker.listen("127.0.0.1:0")?; // for workers in any language
///
/// let jobs = broker.connect().await?.queue("jobs").declare().await?;
/// jobs.publish("resize 1.png").await?; // on disk once this returns
///
/// broker.shutdown().await?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// # }).unwrap();
/// ```
///
/// It dereferences to a [`BrokerHandle`], which inspects it and serves links of any kind.
/// When the last clone is dropped its ports close, and it ends with its last connection.
#[derive(Clone, Debug)]
pub struct Broker {
    handle: BrokerHandle,
    #[cfg(feature = "tcp")]
    pub(super) ports: std::sync::Arc<crate::tasks::Tasks>,
}

impl Broker {
    /// Connects a client in memory, on the broker's runtime. The client ends when the broker does.
    pub fn connect(&self) -> Connecting {
        connect_via(InProcess(self.handle.clone())).runtime(self.runtime().clone()).no_reconnect()
    }

    /// Stops cleanly: tells the clients, and closes the stores and the ports. What is unacked is
    /// kept.
    ///
    /// Fails if a store has failed, now or earlier.
    pub async fn shutdown(&self) -> Result<(), BrokerError> {
        let outcome = self.handle.shutdown().await;
        #[cfg(feature = "tcp")]
        self.ports_closed().await;
        outcome
    }
}

impl From<BrokerHandle> for Broker {
    fn from(handle: BrokerHandle) -> Self {
        Self {
            handle,
            #[cfg(feature = "tcp")]
            ports: std::sync::Arc::default(),
        }
    }
}

impl Deref for Broker {
    type Target = BrokerHandle;

    fn deref(&self) -> &BrokerHandle {
        &self.handle
    }
}

struct InProcess(BrokerHandle);

#[async_trait]
impl Connector for InProcess {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        let (client, broker) = fairlane_transport_mem::pair();
        self.0.serve(broker);
        Ok(client)
    }
}
