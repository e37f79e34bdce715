use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    Error, Store,
    entities::entry::{Column, Entity},
};
use crate::model::{AppName, Entry, EntryKey, EntryState};

#[derive(Default)]
pub struct EntryFilter {
    /// Empty for all.
    pub apps: Vec<AppName>,
    pub uri_prefix: String,
    pub state: Option<EntryState>,
    pub after: Option<(AppName, EntryKey)>,
}

impl Store {
    pub async fn entry(&self, app: &AppName, key: &EntryKey) -> Result<Option<Entry>, Error> {
        let query = Entity::find_by_id((app.to_string(), key.as_bytes().to_vec()));
        Ok(self.lister.run(async |db| Ok(query.one(db).await?)).await?.map(|row| Entry::decode(&row.body)))
    }

    /// The ledger's entries by app, URI and key, and whether there are more.
    pub async fn list_entries(
        &self,
        filter: &EntryFilter,
        limit: usize,
    ) -> Result<(Vec<(AppName, EntryKey, Entry)>, bool), Error> {
        let state = filter.state.map_or(Column::State.ne(0), |state| Column::State.eq(i32::from(state)));
        let mut query = Entity::find().filter(state);
        if !filter.uri_prefix.is_empty() {
            // No UTF-8 has the byte 0xff.
            let prefix = filter.uri_prefix.as_bytes();
            query = query.filter(Column::EntryKey.gte(prefix)).filter(Column::EntryKey.lt([prefix, &[0xff]].concat()));
        }
        let after = filter.after.as_ref().map(|(app, key)| (app.clone(), key.as_bytes().into()));
        let (rows, more) = self.page_by_app(query, Column::EntryKey, &filter.apps, after, limit).await?;
        let entries = rows.iter().filter_map(|row| {
            Some((row.app.parse().ok()?, EntryKey::from_bytes(&row.entry_key)?, Entry::decode(&row.body)))
        });
        Ok((entries.collect(), more))
    }
}
