use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use tierce_proto::{self as pb, DefinitionKind as Kind, definitions_server::Definitions};
use tonic::{Request, Response, Status};

use super::{
    Api, Reply, optional,
    parts::Part,
    scope::{hide_in_status, hide_unreachable, open},
};
use crate::model::{AppName, Role, StoredTask, Token, check_plan, deletions, limits, wording::count};

const APPS_AT_ONCE: usize = 16;

#[tonic::async_trait]
impl Definitions for Api {
    async fn export(&self, request: Request<pb::ExportRequest>) -> Reply<pb::ExportResponse> {
        let (token, request) = open(request)?;
        let (app, after) = (request.app.parse()?, optional(&request.page)?);
        self.check_app(&token, &app).await?;
        let others = match after {
            None => self.ask(&token, &app, pb::ExportApp {}).await?.into_inner(),
            Some(_) => pb::DefinitionSet::default(),
        };
        let (tasks, more) = self.node.store().list_tasks(&[app], after.as_ref(), limits::PAGE_ITEMS as usize).await?;
        Ok(Response::new(pb::ExportResponse {
            next_page: tasks.last().filter(|_| more).map(|last| last.name.to_string()).unwrap_or_default(),
            definitions: Some(pb::DefinitionSet {
                tasks: tasks.iter().map(StoredTask::definition).collect(),
                ..others
            }),
        }))
    }

    async fn diff(&self, request: Request<pb::ApplyRequest>) -> Reply<pb::Plan> {
        let (token, mut request) = open(request)?;
        // Or a viewer could try guesses against the stored ones.
        let guesses_secrets = token.record.role() == Role::Viewer;
        if guesses_secrets {
            request.secrets.clear();
        }
        let (mut parts, plan) = self.split(&token, request).await?;
        parts.values_mut().for_each(|part| part.command.guesses_secrets = guesses_secrets);
        Ok(Response::new(self.try_out(&token, &mut parts, plan).await?))
    }

    async fn apply(&self, request: Request<pb::ApplyRequest>) -> Reply<pb::Plan> {
        let (token, request) = open(request)?;
        let shown = request.deletions.clone();
        let (mut parts, unplaced) = self.split(&token, request).await?;
        check_plan(&self.try_out(&token, &mut parts, unplaced).await?, &shown)?;
        let (mut plan, mut done, mut ties) = (pb::Plan::default(), 0_usize, Vec::new());
        for (app, mut part) in parts {
            let command = std::mem::take(&mut part.command);
            let applied = self.ask_or_create(&token, &app, command).await.map_err(|status| match done {
                0 => hide_in_status(&token, status),
                done => Status::aborted(format!(
                    "app `{app}`: {}; {} before it by name took the change, so apply again",
                    hide_unreachable(&token, status.message()),
                    count(done, "app")
                )),
            })?;
            part.add(&token, applied.into_inner(), &mut plan);
            done += 1;
            ties.append(&mut part.lineage.changed);
        }
        self.await_followers(&ties).await;
        if let Some(fault) = self.overtaken(&ties).await? {
            return Err(Status::aborted(format!(
                "all was stored, but {}; apply again",
                hide_unreachable(&token, &fault)
            )));
        }
        Ok(Response::new(pb::Plan { deletions: deletions(&plan.changes), ..plan }))
    }
}

impl Api {
    /// Adds every app's plan to `plan`, and holds each part to the deletions that it has now.
    async fn try_out(
        &self,
        token: &Token,
        parts: &mut BTreeMap<AppName, Part>,
        mut plan: pb::Plan,
    ) -> Result<pb::Plan, Status> {
        let dry_runs =
            parts.iter().map(|(app, part)| (app.clone(), pb::ApplyApp { dry_run: true, ..part.command.clone() }));
        let plans = stream::iter(Vec::from_iter(dry_runs)).map(|(app, command)| async move {
            match self.has_app(token, &app).await? {
                true => Ok::<_, Status>(self.ask(token, &app, command).await?.into_inner()),
                false => Ok(self.node.try_on_new_app(&app, &token.caller, command.into()).await?),
            }
        });
        let plans: Vec<_> = plans.buffered(APPS_AT_ONCE).try_collect().await?;
        for (part, own) in parts.values_mut().zip(plans) {
            part.command.request.get_or_insert_default().deletions = own.deletions.clone();
            part.add(token, own, &mut plan);
        }
        plan.problems.sort_by_key(|problem| (problem.kind() == Kind::App, problem.kind, problem.index));
        Ok(pb::Plan { deletions: deletions(&plan.changes), ..plan })
    }
}
