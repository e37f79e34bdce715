//! Lists, compares and restores the definitions that a task has had.

use tierce_proto as pb;
use tonic::Status;

use super::{Api, Reply, page_size};
use crate::model::{Refusal, StoredTask, TaskName, Token, changed_fields, credentials, field_names, instant};

impl Api {
    pub(super) async fn revisions(
        &self,
        token: &Token,
        request: &pb::ListRevisionsRequest,
    ) -> Result<pb::ListRevisionsResponse, Status> {
        let page = || Refusal::not_a_page("a list of revisions");
        let newest = if request.page.is_empty() { u32::MAX } else { request.page.parse().map_err(|_| page())? };
        // One more, to say how the last differs from it.
        let stored =
            self.revisions_from(token, &request.name.parse()?, newest, page_size(request.limit, 20)? + 1).await?;
        let describe = |(new, old): (&StoredTask, Option<&StoredTask>)| pb::Revision {
            revision: new.revision,
            spec: Some(credentials::hide_in_task(&new.spec())),
            revised_at: instant::to_proto(new.revised_at),
            revised_by: new.revised_by.clone(),
            fields: old.into_iter().flat_map(|old| changes(old, new)).map(|change| change.field).collect(),
        };
        let pairs = stored.iter().zip(stored.iter().skip(1).map(Some).chain([None]));
        let whole = pairs.filter(|(new, old)| old.is_some() || new.revision <= 1 || stored.len() == 1);
        let revisions = Vec::from_iter(whole.take(page_size(request.limit, 20)?).map(describe));
        let next = revisions.last().map(|last| last.revision.saturating_sub(1)).filter(|&next| next > 0);
        Ok(pb::ListRevisionsResponse { revisions, next_page: next.map(|next| next.to_string()).unwrap_or_default() })
    }

    pub(super) async fn compare(
        &self,
        token: &Token,
        request: &pb::CompareRevisionsRequest,
    ) -> Result<pb::RevisionChanges, Status> {
        let name = request.name.parse()?;
        let to = self.revision(token, &name, request.to).await?;
        let from = self.revision(token, &name, if request.from == 0 { before(&to)? } else { request.from }).await?;
        Ok(pb::RevisionChanges { from: from.revision, to: to.revision, fields: changes(&from, &to) })
    }

    pub(super) async fn roll_back(&self, token: &Token, request: pb::RollBackTaskRequest) -> Reply<pb::Task> {
        let (name, force) = (request.name.parse()?, request.force);
        let Some(current) = self.stored_task(token, &name).await? else {
            let spec = Some(self.revision(token, &name, request.to).await?.spec());
            if request.if_revision != 0 {
                return Err(Refusal::Conflict(format!(
                    "task `{name}` has been deleted; leave out --if-revision to restore it"
                ))
                .into());
            }
            return self
                .create(token, pb::CreateTaskRequest { spec, paused: true, force, ancestors: Vec::new() })
                .await;
        };
        let old = self.revision(token, &name, if request.to == 0 { before(&current)? } else { request.to }).await?;
        // "The one before" must not come to mean another.
        let if_revision =
            if request.if_revision == 0 && request.to == 0 { current.revision } else { request.if_revision };
        let (fields, restores) = (field_names("TaskSpec"), old.revision);
        self.edit(
            token,
            pb::EditTaskRequest { spec: Some(old.spec()), fields, force, if_revision, restores, ancestors: Vec::new() },
        )
        .await
    }

    /// With 0, the latest.
    async fn revision(&self, token: &Token, name: &TaskName, number: u32) -> Result<StoredTask, Status> {
        let found = self.revisions_from(token, name, if number == 0 { u32::MAX } else { number }, 1).await?.pop();
        let missing =
            || Refusal::NotFound(format!("task `{name}` has no revision {number}; see `tierce task revisions {name}`"));
        Ok(found.filter(|found| number == 0 || found.revision == number).ok_or_else(missing)?)
    }

    async fn revisions_from(
        &self,
        token: &Token,
        name: &TaskName,
        newest: u32,
        limit: usize,
    ) -> Result<Vec<StoredTask>, Status> {
        self.check_app(token, &name.app()).await?;
        let revisions = self.node.store().revisions(name, newest, limit).await?;
        if revisions.is_empty() {
            self.find_task(token, name).await?;
        }
        Ok(revisions)
    }
}

fn before(task: &StoredTask) -> Result<u32, Refusal> {
    let none = || {
        Refusal::Conflict(format!("task `{}` has no revision before its first; there is nothing to go by", task.name))
    };
    Some(task.revision.saturating_sub(1)).filter(|&before| before > 0).ok_or_else(none)
}

fn changes(old: &StoredTask, new: &StoredTask) -> Vec<pb::FieldChange> {
    changed_fields("TaskSpec", &old.spec(), &new.spec(), credentials::hide_in_task)
}
