use sea_orm::{
    ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select, Value,
    sea_query::{Expr, ExprTrait},
};

use super::{Error, PAGE_BYTES, Store, rows::Budget};
use crate::model::AppName;

impl Store {
    /// One page of a table whose key is its app and `name`, and whether there are more.
    pub(super) async fn page_by_app<E: EntityTrait>(
        &self,
        query: Select<E>,
        name: E::Column,
        apps: &[AppName],
        after: Option<(AppName, Value)>,
        limit: usize,
    ) -> Result<(Vec<E::Model>, bool), Error> {
        let query = among_apps(apps).into_iter().fold(query, QueryFilter::filter);
        let ranges = match after {
            Some((app, last)) => vec![
                query.clone().filter(Expr::col("app").eq(app.as_str())).filter(ColumnTrait::gt(&name, last)),
                query.filter(Expr::col("app").gt(app.as_str())),
            ],
            None => vec![query],
        };
        let (mut budget, mut rows) = (Budget { rows: limit + 1, bytes: PAGE_BYTES }, Vec::new());
        for range in ranges {
            let range = range.order_by_asc(Expr::col("app")).order_by_asc(name);
            rows.extend(self.lister.run(async |db| budget.read(db, range).await).await?);
        }
        // The row that spent the budget shows that there is more, and starts the next page.
        let more = budget.is_spent() && rows.pop().is_some();
        Ok((rows, more))
    }
}

/// No apps stand for all, which needs no condition.
pub(super) fn among_apps(apps: &[AppName]) -> Option<Expr> {
    (!apps.is_empty()).then(|| Expr::col("app").is_in(apps.iter().map(AppName::as_str)))
}
