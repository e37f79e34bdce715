//! Reads an app's small records.

use prost::Message;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::{
    Error, Store,
    entities::record::{Column, Entity, Model},
};
use crate::model::{AppName, Calendars, NamedCalendar, RecordKey, RecordKind, TaskName, limits};

impl Store {
    /// All that an engine keeps in memory, in order.
    pub(super) async fn load_records(&self, app: &AppName) -> Result<Vec<(RecordKey, Vec<u8>)>, Error> {
        let query =
            Entity::find().filter(Column::App.eq(app.as_str())).filter(Column::Kind.gt(RecordKind::Chunk as i32));
        let query = query.order_by_asc(Column::Kind).order_by_asc(Column::Name);
        Ok(self.loader.run(async |db| Ok(query.all(db).await?)).await?.into_iter().filter_map(record).collect())
    }

    pub async fn calendars(&self, app: &AppName) -> Result<Calendars, Error> {
        let records = self.records(Entity::find().filter(of_kind(app, RecordKind::Calendar))).await?;
        let calendars = records.filter_map(|(_, body)| NamedCalendar::parse(Message::decode(&*body).ok()?).ok());
        Ok(Calendars(calendars.map(|calendar| (calendar.name.clone(), calendar)).collect()))
    }

    /// The tasks that follow `task`, as far as its own app knows.
    pub async fn followers(&self, task: &TaskName) -> Result<Vec<TaskName>, Error> {
        let (first, end) = (format!("{task} "), format!("{task}!"));
        let query = Entity::find().filter(of_kind(&task.app(), RecordKind::Follower)).order_by_asc(Column::Name);
        let query = query.filter(Column::Name.gt(first.as_bytes())).filter(Column::Name.lt(end.as_bytes()));
        let records = self.records(query.limit(2 * limits::FOLLOWERS as u64)).await?;
        Ok(records.filter_map(|(key, _)| key.1.strip_prefix(&first)?.parse().ok()).collect())
    }

    async fn records(&self, query: Select<Entity>) -> Result<impl Iterator<Item = (RecordKey, Vec<u8>)>, Error> {
        Ok(self.lister.run(async |db| Ok(query.all(db).await?)).await?.into_iter().filter_map(record))
    }
}

pub(super) fn of_kind(app: &AppName, kind: RecordKind) -> Condition {
    Condition::all().add(Column::App.eq(app.as_str())).add(Column::Kind.eq(kind as i32))
}

pub(super) fn record(row: Model) -> Option<(RecordKey, Vec<u8>)> {
    Some((RecordKey(row.kind.try_into().ok()?, row.name.try_into().ok()?), row.body))
}
