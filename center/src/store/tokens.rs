use sea_orm::{EntityTrait, IntoActiveModel};

use super::{Error, Store, entities::token};

impl Store {
    pub async fn token_hash(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let row = self.loader.run(async |db| Ok(token::Entity::find_by_id(name).one(db).await?)).await?;
        Ok(row.map(|row| row.hash))
    }

    pub async fn add_token(&self, name: &str, hash: &[u8]) -> Result<(), Error> {
        let row = token::Model { name: name.to_owned(), hash: hash.to_vec() }.into_active_model();
        self.write(async |db| Ok(token::Entity::insert(row).exec_without_returning(db).await.map(drop)?)).await
    }
}
