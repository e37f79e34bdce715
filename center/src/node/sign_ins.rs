//! Writes the console's links and sessions, where a caller that hangs up cannot drop the transaction.

use super::{Error, Node};
use crate::{model::TokenHash, store::SignIn};

impl Node {
    /// Says `false` if `spent`, whose place it is to take, is gone.
    pub async fn add_sign_in(&self, new: SignIn, spent: Option<TokenHash>) -> Result<bool, Error> {
        let (store, now) = (self.shared.store.clone(), self.clock().now().wall);
        let added = self.shared.tasks.spawn(async move { store.add_sign_in(new, spent, now).await });
        added.await.map_err(|_| Error::Stopping)?.map_err(Error::InDoubt)
    }

    pub async fn delete_sign_in(&self, hash: TokenHash) -> Result<(), Error> {
        let store = self.shared.store.clone();
        let deleted = self.shared.tasks.spawn(async move { store.delete_sign_in(hash).await });
        deleted.await.map_err(|_| Error::Stopping)?.map_err(Error::InDoubt)
    }
}
