//! Reads the runs that are on sheets. Their rows are out of date or missing, so every reader of live runs looks here
//! first: a run only moves on from a sheet to a row, where the reader then finds it.

use std::ops::RangeInclusive;

use prost::{DecodeError, Message};
use sea_orm::{ColumnTrait, DatabaseConnection, EntityTrait, QueryFilter};
use tierce_proto as pb;

use super::{
    Commit, Error, Store,
    entities::sheet::{Column, Entity, Model},
    page_by_app::among_apps,
    rows::RunRow,
};
use crate::{
    engine::{Changes, RunChange, Snapshot, Table},
    model::{AppName, RunId, Shelf, State},
};

pub const ALL_IDS: RangeInclusive<RunId> = RunId::MIN..=RunId::MAX;

/// The runs of `apps`, or with none of all, that have one of the `ids`.
pub async fn started(
    db: &DatabaseConnection,
    apps: &[AppName],
    ids: RangeInclusive<RunId>,
) -> Result<Vec<RunRow>, Error> {
    let query = Entity::find().filter(Column::Id.lte(ids.end().to_bytes()));
    let query = query.filter(Column::LastId.gte(ids.start().to_bytes()));
    let sheets = among_apps(apps).into_iter().fold(query, QueryFilter::filter).all(db).await?;
    Ok(sheets.iter().filter_map(|sheet| runs(sheet, &ids).ok()).flatten().collect())
}

fn runs(sheet: &Model, ids: &RangeInclusive<RunId>) -> Result<Vec<RunRow>, DecodeError> {
    let row = |pb::StoredStart { id, task, endpoint, body }| {
        let id = RunId::from_bytes(&id).filter(|id| ids.contains(id))?;
        Some(RunRow { id, app: sheet.app.clone(), task, endpoint, state: State::Running.into(), body })
    };
    Ok(pb::StoredSheet::decode(&*sheet.body)?.runs.into_iter().filter_map(row).collect())
}

/// The body is not read, so one that is damaged is kept as it is.
fn as_change(RunRow { id, task, endpoint, body, .. }: RunRow) -> RunChange {
    RunChange {
        id,
        number: 0,
        task: task.parse().ok(),
        endpoint: endpoint.parse().ok(),
        state: State::Running,
        place: id.made_at(),
        ended_at: None,
        body,
        shelf: Shelf::Resident,
        keeps_runs: false,
        old_row: Some(Table::Live),
    }
}

impl Store {
    /// Gives rows to the runs on the sheets that the app's last engine left.
    pub(super) async fn clear_sheets(
        &self,
        Snapshot { app, epoch, mark, runs_made, .. }: &Snapshot,
    ) -> Result<(), Error> {
        let query = Entity::find().filter(Column::App.eq(app.as_str()));
        let mut changes = Changes { mark: mark.clone(), runs_made: *runs_made, ..Default::default() };
        for sheet in self.loader.run(async |db| Ok(query.all(db).await?)).await? {
            let id = RunId::from_bytes(&sheet.id).unwrap_or_default();
            // Going on without it would start some of its runs a second time.
            let rows = runs(&sheet, &ALL_IDS).map_err(|cause| {
                Error::Failed(format!(
                    "row {id} of tierce_sheets cannot be read ({cause}); deleting it lets the app go on, \
                     and repeats or forgets the runs that had just started"
                ))
            })?;
            changes.sheets.insert(id, None);
            changes.runs.extend(rows.into_iter().map(as_change));
        }
        if changes.sheets.is_empty() {
            return Ok(());
        }
        self.commit(&[Commit { app: app.clone(), epoch: *epoch, changes }]).await.remove(0)
    }
}
