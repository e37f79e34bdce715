//! The console's sign-in links and sessions, each under the hash of its secret.

use jiff::Timestamp;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};

use super::{
    Error, Store, bulk,
    entities::sign_in::{Column, Entity, Model},
};
use crate::model::{TokenHash, limits};

/// The numbers are stored.
#[derive(Clone, Copy)]
pub enum SignInKind {
    Link = 0,
    Session = 1,
}

pub struct SignIn {
    pub kind: SignInKind,
    pub hash: TokenHash,
    /// Of the token that it stands for.
    pub token: TokenHash,
    pub expires_at: Timestamp,
}

impl Store {
    /// The hash of the token that a link or session stands for, unless it has expired.
    pub async fn sign_in(
        &self,
        kind: SignInKind,
        hash: &TokenHash,
        now: Timestamp,
    ) -> Result<Option<TokenHash>, Error> {
        let query = Entity::find_by_id(hash.to_vec()).filter(Column::Kind.eq(kind as i32));
        let query = query.filter(Column::ExpiresAt.gt(now.as_microsecond()));
        Ok(self.lister.run(async |db| Ok(query.one(db).await?)).await?.and_then(|row| row.token.try_into().ok()))
    }

    /// Stores `new`, in the place of `spent` if that is given. Says `false` if another has spent that first.
    ///
    /// Those that have expired go, and so do the oldest of a token that has too many.
    pub async fn add_sign_in(&self, new: SignIn, spent: Option<TokenHash>, now: Timestamp) -> Result<bool, Error> {
        let (kind, expires_at) = (new.kind as i32, new.expires_at.as_microsecond());
        let row = Model { hash: new.hash.into(), kind, token: new.token.into(), expires_at };
        let alike = Entity::find().filter(Column::Token.eq(new.token.to_vec())).filter(Column::Kind.eq(kind));
        let alike = alike.order_by_desc(Column::ExpiresAt).select_only().column(Column::Hash).into_tuple::<Vec<u8>>();
        self.write(async |db| {
            Entity::delete_many().filter(Column::ExpiresAt.lte(now.as_microsecond())).exec(db).await?;
            if let Some(spent) = spent
                && Entity::delete_by_id(spent.to_vec()).exec(db).await?.rows_affected == 0
            {
                return Ok(false);
            }
            let surplus = alike.all(db).await?.into_iter().skip(limits::SIGN_INS_PER_TOKEN - 1);
            for oldest in bulk::among(self.backend, Column::Hash, surplus) {
                Entity::delete_many().filter(oldest).exec(db).await?;
            }
            Entity::insert(row.into_active_model()).exec_without_returning(db).await?;
            Ok(true)
        })
        .await
    }

    pub async fn delete_sign_in(&self, hash: TokenHash) -> Result<(), Error> {
        self.write(async |db| Ok(Entity::delete_by_id(hash.to_vec()).exec(db).await.map(drop)?)).await
    }
}
