//! Creates apps, takes them and lets them go.

use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::{Expr, ExprTrait},
};

use super::{
    Error, Store, bulk,
    entities::app::{Column, Entity, Model},
};
use crate::model::{AppName, NodeId};

impl Store {
    /// Adds an app with no owner, unless it is there.
    pub async fn create_app(&self, name: &AppName) -> Result<(), Error> {
        let row = Model {
            name: name.to_string(),
            epoch: 0,
            fired_at: 0,
            fired_task: String::new(),
            runs_made: 0,
            ledger_skips: Vec::new(),
            owner: String::new(),
            hold: Vec::new(),
        };
        let insert = Entity::insert(row.into_active_model()).on_conflict_do_nothing();
        self.write(async |db| Ok(insert.exec_without_returning(db).await.map(drop)?)).await
    }

    /// Raises the app's epoch, if `node` owns it or nobody has loaded it since `seen_epoch`.
    /// From then on no commit of an earlier epoch can land.
    pub(super) async fn take_app(&self, name: &AppName, node: &NodeId, seen_epoch: u64) -> Result<Model, Error> {
        let take = Entity::update_many()
            .col_expr(Column::Epoch, Expr::col(Column::Epoch).add(1))
            .col_expr(Column::Owner, Expr::value(node.as_str()))
            .filter(Column::Name.eq(name.as_str()))
            .filter(Column::Owner.eq(node.as_str()).or(Column::Epoch.eq(seen_epoch as i64)));
        let taken = self.write(async |db| match take.exec(db).await?.rows_affected {
            0 => Ok(None),
            _ => Ok(Entity::find_by_id(name.as_str()).one(db).await?),
        });
        taken.await?.ok_or(Error::EpochLost)
    }

    /// Leaves those of `apps` that `node` owns to the others.
    pub async fn release_apps(&self, node: &NodeId, apps: &[AppName]) -> Result<(), Error> {
        for named in bulk::among(self.backend, Column::Name, apps.iter().map(AppName::as_str)) {
            let release = Entity::update_many().col_expr(Column::Owner, Expr::value(""));
            let release = release.filter(named).filter(Column::Owner.eq(node.as_str()));
            self.between_commits(async |db| Ok(release.exec(db).await?)).await?;
        }
        Ok(())
    }
}
