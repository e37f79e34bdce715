use jiff::Timestamp;
use prost::Message;
use sea_orm::{
    EntityTrait,
    sea_query::{Expr, ExprTrait},
};
use tierce_proto as pb;

use super::{
    Error, Store, bulk,
    entities::{app, audit, node, worker},
};
use crate::{
    engine::{EPOCH_LEAP, Hold},
    model::{CENTER, RunIds, instant},
};

impl Store {
    /// Holds every app, and forgets the nodes and workers of the center that this database was copied from.
    pub async fn mark_restored(&self, now: Timestamp) -> Result<u64, Error> {
        let reason = "the center was started with --restored";
        let (at, caller, action, detail) = (instant::to_proto(now), CENTER.into(), "app.hold".into(), reason.into());
        let entry = pb::AuditEntry { at, caller, action, app: String::new(), target: "every app".into(), detail };
        let entry = super::audit::row(&(RunIds::new(fastrand::u64(..)).next(now), entry));
        let hold = Hold::new(reason.into(), now).record().encode_to_vec();
        let hold = app::Entity::update_many()
            .col_expr(app::Column::Hold, Expr::value(hold))
            .col_expr(app::Column::Owner, Expr::value(""))
            .col_expr(app::Column::Epoch, Expr::col(app::Column::Epoch).add(EPOCH_LEAP as i64));
        self.write(async |db| {
            let apps = hold.exec(db).await?.rows_affected;
            worker::Entity::delete_many().exec(db).await?;
            node::Entity::delete_many().exec(db).await?;
            bulk::upsert::<audit::Entity>(db, vec![entry]).await?;
            Ok(apps)
        })
        .await
    }
}
