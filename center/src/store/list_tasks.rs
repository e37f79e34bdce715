use std::collections::BTreeSet;

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{
    Error, PAGE_BYTES, Store,
    entities::{
        revision,
        task::{Column, Entity, Model},
    },
    load_app::stored_task,
    rows::Budget,
};
use crate::model::{AppName, StoredTask, TaskName};

/// How many names are searched for one near a misspelt one.
const NAMES_SEARCHED: u64 = 20_000;
/// The database tries each of them in each of their apps.
const NAMES_PER_QUERY: usize = 32;

impl Store {
    pub async fn task(&self, name: &TaskName) -> Result<Option<StoredTask>, Error> {
        let query = Entity::find_by_id((name.app().to_string(), name.to_string()));
        Ok(self.lister.run(async |db| Ok(query.one(db).await?)).await?.and_then(stored))
    }

    pub async fn task_names(&self, app: &AppName) -> Result<Vec<String>, Error> {
        let names = Entity::find().filter(Column::App.eq(app.as_str())).select_only().column(Column::Name);
        self.lister.run(async |db| Ok(names.limit(NAMES_SEARCHED).into_tuple().all(db).await?)).await
    }

    /// The task as it was at each revision up to `newest`, newest first.
    pub async fn revisions(&self, name: &TaskName, newest: u32, limit: usize) -> Result<Vec<StoredTask>, Error> {
        use revision::Column::{Revision, Task};
        let query = revision::Entity::find().filter(Task.eq(name.as_str())).filter(Revision.lte(i64::from(newest)));
        let mut budget = Budget { rows: limit, bytes: PAGE_BYTES };
        let rows = self.lister.run(async |db| budget.read(db, query.order_by_desc(Revision)).await).await?;
        Ok(rows.iter().filter_map(|row| stored_task(&row.task, row.revision, &row.body)).collect())
    }

    /// The tasks after `after`, by app and name, and whether there are more.
    pub async fn list_tasks(
        &self,
        apps: &[AppName],
        after: Option<&TaskName>,
        limit: usize,
    ) -> Result<(Vec<StoredTask>, bool), Error> {
        let after = after.map(|name| (name.app(), name.as_str().into()));
        let (rows, more) = self.page_by_app(Entity::find(), Column::Name, apps, after, limit).await?;
        Ok((rows.into_iter().filter_map(stored).collect(), more))
    }

    /// Those of the named tasks that exist, as far as they fit a page, and how many of the names that covers.
    /// The names must be in order of app and name.
    pub async fn named_tasks(&self, names: &[TaskName]) -> Result<(Vec<StoredTask>, usize), Error> {
        let (mut budget, mut tasks) = (Budget { rows: names.len(), bytes: PAGE_BYTES }, Vec::new());
        for some in names.chunks(NAMES_PER_QUERY) {
            let apps = BTreeSet::from_iter(some.iter().map(|name| name.app().to_string()));
            let query = Entity::find().filter(Column::App.is_in(apps));
            let query = query.filter(Column::Name.is_in(some.iter().map(TaskName::as_str)));
            let query = query.order_by_asc(Column::App).order_by_asc(Column::Name);
            tasks
                .extend(self.lister.run(async |db| budget.read(db, query).await).await?.into_iter().filter_map(stored));
        }
        let last = tasks.last().filter(|_| budget.is_spent());
        let covered = last.and_then(|last| names.iter().position(|name| *name == last.name));
        Ok((tasks, covered.map_or(names.len(), |last| last + 1)))
    }
}

fn stored(row: Model) -> Option<StoredTask> {
    stored_task(&row.name, row.revision, &row.body)
}
