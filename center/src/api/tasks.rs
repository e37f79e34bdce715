use tierce_proto::{self as pb, tasks_server::Tasks};
use tonic::{Request, Response};

use super::{Api, Reply, access::open, optional, page_size};
use crate::{
    model::{AppName, TaskName},
    node,
};

#[tonic::async_trait]
impl Tasks for Api {
    async fn create_task(&self, request: Request<pb::CreateTaskRequest>) -> Reply<pb::Task> {
        let (caller, request) = open(request)?;
        let app = TaskName::of(&request.spec)?.app();
        Ok(Response::new(match request.force || request.spec.as_ref().is_some_and(|spec| !spec.http.is_empty()) {
            true => self.node.ask_or_create(&app, &caller, request).await?,
            false => self.node.ask(&app, &caller, request).await?,
        }))
    }

    async fn edit_task(&self, request: Request<pb::EditTaskRequest>) -> Reply<pb::Task> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.node.ask(&TaskName::of(&request.spec)?.app(), &caller, request).await?))
    }

    async fn get_task(&self, request: Request<pb::TaskRequest>) -> Reply<pb::Task> {
        let (name, store) = (open(request)?.1.name.parse::<TaskName>()?, self.node.store());
        self.node.check_app(&name.app()).await?;
        match store.task(&name).await? {
            Some(stored) => Ok(Response::new(stored.describe(self.node.clock().now().wall))),
            None => Err(name.unknown(store.task_names(&name.app()).await?.iter().map(String::as_str)).into()),
        }
    }

    async fn list_tasks(&self, request: Request<pb::ListTasksRequest>) -> Reply<pb::ListTasksResponse> {
        let (_, request) = open(request)?;
        let app = optional::<AppName>(&request.app)?;
        self.check_filter(app.as_ref()).await?;
        let (after, limit) = (optional(&request.page)?, page_size(request.limit, 100)?);
        let (tasks, more) = self.node.store().list_tasks(app.as_ref(), after.as_ref(), limit).await?;
        let now = self.node.clock().now().wall;
        Ok(Response::new(pb::ListTasksResponse {
            next_page: tasks.last().filter(|_| more).map(|last| last.name.to_string()).unwrap_or_default(),
            tasks: tasks.iter().map(|stored| stored.describe(now)).collect(),
        }))
    }

    async fn pause_task(&self, request: Request<pb::TaskRequest>) -> Reply<pb::Task> {
        self.ask_of_task(request, |name| pb::PauseTask { name }).await
    }

    async fn resume_task(&self, request: Request<pb::TaskRequest>) -> Reply<pb::Task> {
        self.ask_of_task(request, |name| pb::ResumeTask { name }).await
    }

    async fn delete_task(&self, request: Request<pb::TaskRequest>) -> Reply<pb::DeleteTaskResponse> {
        self.ask_of_task(request, |name| pb::DeleteTask { name }).await
    }

    async fn trigger_task(&self, request: Request<pb::TriggerTaskRequest>) -> Reply<pb::Run> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.node.ask(&request.name.parse::<TaskName>()?.app(), &caller, request).await?))
    }
}

impl Api {
    async fn ask_of_task<C: node::Request>(
        &self,
        request: Request<pb::TaskRequest>,
        command: fn(String) -> C,
    ) -> Reply<C::Reply> {
        let (caller, request) = open(request)?;
        Ok(Response::new(
            self.node.ask(&request.name.parse::<TaskName>()?.app(), &caller, command(request.name)).await?,
        ))
    }
}
