use prost::Message;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::{Expr, ExprTrait},
};
use tierce_proto as pb;

use super::{
    Error, Store, audit, bulk,
    entities::{self, counter, token},
};
use crate::model::{Refusal, RunId, Token};

const TOKENS: &str = "tokens";

/// Tokens as they now are, and what the audit log says of that.
#[derive(Default)]
pub struct TokenChanges {
    pub tokens: Vec<Token>,
    pub audit: Vec<(RunId, pb::AuditEntry)>,
}

impl Store {
    /// Differs after any change to the tokens.
    pub async fn tokens_version(&self) -> Result<i64, Error> {
        let row = self.watcher.run(async |db| Ok(counter::Entity::find_by_id(TOKENS).one(db).await?)).await?;
        Ok(row.map_or(0, |row| row.count))
    }

    pub async fn tokens(&self) -> Result<Vec<Token>, Error> {
        self.watcher.run(async |db| read(db).await).await
    }

    /// Has `decide` look at all tokens, which no node can change meanwhile, and writes what it returns.
    pub async fn change_tokens<T>(
        &self,
        decide: impl FnOnce(Vec<Token>, &mut TokenChanges) -> Result<T, Refusal>,
    ) -> Result<Result<T, Refusal>, Error> {
        let first = counter::Model { name: TOKENS.into(), count: 0 }.into_active_model();
        let raise = counter::Entity::update_many().filter(counter::Column::Name.eq(TOKENS));
        let raise = raise.col_expr(counter::Column::Count, Expr::col(counter::Column::Count).add(1));
        self.write(async |db| {
            counter::Entity::insert(first).on_conflict_do_nothing().exec_without_returning(db).await?;
            raise.exec(db).await?;
            let mut changes = TokenChanges::default();
            let decided = decide(read(db).await?, &mut changes);
            let row = |token: &Token| token::Model { hash: token.hash.into(), body: token.record.encode_to_vec() };
            bulk::upsert::<token::Entity>(db, changes.tokens.iter().map(row).collect()).await?;
            bulk::upsert::<entities::audit::Entity>(db, changes.audit.iter().map(audit::row).collect()).await?;
            Ok(decided)
        })
        .await
    }
}

/// One that cannot be read opens nothing.
async fn read(db: &impl ConnectionTrait) -> Result<Vec<Token>, Error> {
    let token =
        |row: token::Model| Token::from_record(row.hash.try_into().ok()?, pb::Token::decode(&*row.body).ok()?).ok();
    Ok(token::Entity::find().all(db).await?.into_iter().filter_map(token).collect())
}
