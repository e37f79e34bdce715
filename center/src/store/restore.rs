use jiff::Timestamp;
use prost::Message;
use sea_orm::{
    EntityTrait,
    sea_query::{Expr, ExprTrait},
};

use super::{
    Error, Store,
    entities::{app, node, worker},
};
use crate::engine::{EPOCH_LEAP, Hold};

impl Store {
    /// Holds every app, and forgets the nodes and workers of the center that this database was copied from.
    pub async fn mark_restored(&self, now: Timestamp) -> Result<u64, Error> {
        let hold = Hold::new("the center was started with --restored".into(), now).record().encode_to_vec();
        let hold = app::Entity::update_many()
            .col_expr(app::Column::Hold, Expr::value(hold))
            .col_expr(app::Column::Owner, Expr::value(""))
            .col_expr(app::Column::Epoch, Expr::col(app::Column::Epoch).add(EPOCH_LEAP as i64));
        self.write(async |db| {
            let apps = hold.exec(db).await?.rows_affected;
            worker::Entity::delete_many().exec(db).await?;
            node::Entity::delete_many().exec(db).await?;
            Ok(apps)
        })
        .await
    }
}
