use sea_orm::{EntityTrait, IntoActiveModel};

use super::{Error, Store, entities::token};

impl Store {
    pub async fn token_hash(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let row = self.loader.run(async |db| Ok(token::Entity::find_by_id(name).one(db).await?)).await?;
        Ok(row.map(|row| row.hash))
    }

    /// Changes nothing if the name is taken.
    pub async fn add_token(&self, name: &str, hash: &[u8]) -> Result<(), Error> {
        let row = token::Model { name: name.to_owned(), hash: hash.to_vec() }.into_active_model();
        let insert = token::Entity::insert(row).on_conflict_do_nothing();
        self.write(async |db| Ok(insert.exec_without_returning(db).await.map(drop)?)).await
    }
}
