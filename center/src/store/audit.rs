use prost::Message;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, sea_query::ExprTrait};
use tierce_proto as pb;

use super::{
    Error, PAGE_BYTES, Store,
    entities::audit::{Column, Entity, Model},
    page_by_app::among_apps,
    rows::Budget,
};
use crate::model::{AppName, Caller, RunId};

#[derive(Default)]
pub struct AuditFilter {
    /// Empty for all, and for the entries of no app too.
    pub apps: Vec<AppName>,
    pub caller: Option<Caller>,
    /// An action, or what stands before its dot.
    pub action: Option<String>,
    pub target: Option<String>,
    pub from: Option<RunId>,
    pub before: Option<RunId>,
}

impl Store {
    /// The newest entries that pass `filter`, and the id before which the rest lie.
    pub async fn list_audit(
        &self,
        filter: &AuditFilter,
        limit: usize,
    ) -> Result<(Vec<pb::AuditEntry>, Option<RunId>), Error> {
        let action = |action: &String| Column::Action.eq(action).or(Column::Action.starts_with(format!("{action}.")));
        let conditions = Condition::all()
            .add_option(among_apps(&filter.apps))
            .add_option(filter.caller.as_ref().map(|caller| Column::Caller.eq(caller.as_str())))
            .add_option(filter.action.as_ref().map(action))
            .add_option(filter.target.as_ref().map(|target| Column::Target.eq(target.as_bytes())))
            .add_option(filter.from.map(|from| Column::Id.gte(from.to_bytes())))
            .add_option(filter.before.map(|before| Column::Id.lt(before.to_bytes())));
        let query = Entity::find().filter(conditions).order_by_desc(Column::Id);
        let mut budget = Budget { rows: limit + 1, bytes: PAGE_BYTES };
        let mut rows = self.lister.run(async |db| budget.read(db, query).await).await?;
        let more = budget.is_spent() && rows.pop().is_some();
        let next = rows.last().filter(|_| more).and_then(|last| RunId::from_bytes(&last.id));
        Ok((rows.iter().filter_map(|row| pb::AuditEntry::decode(&*row.body).ok()).collect(), next))
    }
}

pub(super) fn row((id, entry): &(RunId, pb::AuditEntry)) -> Model {
    let pb::AuditEntry { app, caller, action, target, .. } = entry.clone();
    Model { id: id.to_bytes(), app, caller, action, target: target.into(), body: entry.encode_to_vec() }
}
