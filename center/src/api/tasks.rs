use tierce_proto::{self as pb, tasks_server::Tasks};
use tonic::{Request, Response};

use super::{Api, Reply, optional, page_size, scope::open};
use crate::{model::TaskName, node};

#[tonic::async_trait]
impl Tasks for Api {
    async fn create_task(&self, request: Request<pb::CreateTaskRequest>) -> Reply<pb::Task> {
        let (token, request) = open(request)?;
        let app = TaskName::of(&request.spec)?.app();
        match request.force || request.spec.as_ref().is_some_and(|spec| !spec.http.is_empty()) {
            true => self.ask_or_create(&token, &app, request).await,
            false => self.ask(&token, &app, request).await,
        }
    }

    async fn edit_task(&self, request: Request<pb::EditTaskRequest>) -> Reply<pb::Task> {
        let (token, request) = open(request)?;
        self.ask(&token, &TaskName::of(&request.spec)?.app(), request).await
    }

    async fn get_task(&self, request: Request<pb::TaskRequest>) -> Reply<pb::Task> {
        let (token, request) = open(request)?;
        let (name, store) = (request.name.parse::<TaskName>()?, self.node.store());
        self.check_app(&token, &name.app()).await?;
        match store.task(&name).await? {
            Some(stored) => Ok(Response::new(stored.describe(self.node.clock().now().wall))),
            None => Err(name.unknown(store.task_names(&name.app()).await?.iter().map(String::as_str)).into()),
        }
    }

    async fn list_tasks(&self, request: Request<pb::ListTasksRequest>) -> Reply<pb::ListTasksResponse> {
        let (token, request) = open(request)?;
        let apps = self.app_filter(&token, &request.app).await?;
        let (after, limit) = (optional(&request.page)?, page_size(request.limit, 100)?);
        let (tasks, more) = self.node.store().list_tasks(&apps, after.as_ref(), limit).await?;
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
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse::<TaskName>()?.app(), request).await
    }
}

impl Api {
    async fn ask_of_task<C: node::Request>(
        &self,
        request: Request<pb::TaskRequest>,
        command: fn(String) -> C,
    ) -> Reply<C::Reply> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse::<TaskName>()?.app(), command(request.name)).await
    }
}
