//! Writes the console's links and sessions, where a caller that hangs up cannot drop the transaction.

use super::{Error, Node};
use crate::{
    model::TokenHash,
    store::{self, SignIn},
};

impl Node {
    /// Says `false` if `spent`, whose place it is to take, is gone.
    pub async fn add_sign_in(&self, new: SignIn, spent: Option<TokenHash>) -> Result<bool, Error> {
        let (store, now) = (self.shared.store.clone(), self.clock().now().wall);
        self.in_turn(async move { store.add_sign_in(new, spent, now).await }).await
    }

    pub async fn delete_sign_in(&self, hash: TokenHash) -> Result<(), Error> {
        let store = self.shared.store.clone();
        self.in_turn(async move { store.delete_sign_in(hash).await }).await
    }

    /// One at a time waits for the writer, so that a crowd of them holds up no app's commit.
    async fn in_turn<T: Send + 'static>(
        &self,
        write: impl Future<Output = Result<T, store::Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let turn = self.shared.signing_in.clone().lock_owned().await;
        let written = self.shared.tasks.spawn(async move { (write.await, drop(turn)).0 });
        written.await.map_err(|_| Error::Stopping)?.map_err(Error::InDoubt)
    }
}
