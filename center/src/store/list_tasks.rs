use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{
    Error, Store,
    entities::task::{Column, Entity},
    list_runs::PAGE_BYTES,
    load::stored_task,
    rows::Budget,
};
use crate::model::{AppName, StoredTask, TaskName};

/// How many names are searched for one near a misspelt one.
const NAMES_SEARCHED: u64 = 20_000;

impl Store {
    pub async fn task(&self, name: &TaskName) -> Result<Option<StoredTask>, Error> {
        let query = Entity::find_by_id((name.app().to_string(), name.to_string()));
        Ok(self.lister.run(async |db| Ok(query.one(db).await?)).await?.and_then(stored_task))
    }

    pub async fn task_names(&self, app: &AppName) -> Result<Vec<String>, Error> {
        let names = Entity::find().filter(Column::App.eq(app.as_str())).select_only().column(Column::Name);
        self.lister.run(async |db| Ok(names.limit(NAMES_SEARCHED).into_tuple().all(db).await?)).await
    }

    /// The tasks after `after`, by app and name, and whether there are more.
    pub async fn list_tasks(
        &self,
        app: Option<&AppName>,
        after: Option<&TaskName>,
        limit: usize,
    ) -> Result<(Vec<StoredTask>, bool), Error> {
        let (after_app, after_name) = after.map(|name| (name.app().to_string(), name.as_str())).unwrap_or_default();
        let rest_of = |app: &str| Entity::find().filter(Column::App.eq(app)).filter(Column::Name.gt(after_name));
        let ranges = match app {
            Some(app) => vec![rest_of(app.as_str())],
            None => vec![rest_of(&after_app), Entity::find().filter(Column::App.gt(&after_app))],
        };
        let (mut budget, mut rows) = (Budget { rows: limit + 1, bytes: PAGE_BYTES }, Vec::new());
        for range in ranges {
            let range = range.order_by_asc(Column::App).order_by_asc(Column::Name);
            rows.extend(self.lister.run(async |db| budget.read(db, range).await).await?);
        }
        // The row that spent the budget shows that there is more, and starts the next page.
        let more = budget.is_spent() && rows.pop().is_some();
        Ok((rows.into_iter().filter_map(stored_task).collect(), more))
    }
}
