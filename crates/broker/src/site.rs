//! What all of a broker's connections share.

use std::{collections::BTreeMap, pin::pin, sync::Arc};

use fairlane_core::{
    Name, Runtime,
    access::{Credentials, Unrestricted},
    engine::Limits,
    link::Peer,
};
use futures::future::{Either, select};

use crate::{
    auth::{Account, Authenticator},
    host::Host,
    lifecycle::Lifecycle,
    pressure::Pressure,
};

pub(crate) struct Site {
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) limits: Limits,
    pub(crate) authenticator: Option<Arc<dyn Authenticator>>,
    pub(crate) hosts: BTreeMap<Name, Arc<Host>>,
    pub(crate) pressure: Arc<Pressure>,
    pub(crate) lifecycle: Arc<Lifecycle>,
}

impl Site {
    pub(crate) async fn authenticate(
        &self,
        credentials: &Credentials,
        peer: Peer,
    ) -> Option<Arc<dyn Account>> {
        match &self.authenticator {
            Some(authenticator) => authenticator.authenticate(credentials, peer).await,
            None if peer.is_local() && *credentials == Credentials::default() => {
                Some(Arc::new(Unrestricted))
            }
            None => None,
        }
    }
}

/// The output of `work`, unless `interruption` comes first.
pub(crate) async fn unless<T>(
    interruption: impl Future<Output = ()>,
    work: impl Future<Output = T>,
) -> Option<T> {
    match select(pin!(work), pin!(interruption)).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}
