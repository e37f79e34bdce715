//! Creating and editing a task. The form posts to its own address, to be saved or only to be drawn again.

mod argument;
mod draft;
mod input;
mod view;

use axum::response::Response;
use tierce_proto as pb;
use tonic::{Code, Status};

use super::{layout, page::Page};
use draft::Draft;

const PREVIEWED_SLOTS: u32 = 5;

/// Edits the task with this name, or else creates one.
pub async fn answer(page: &Page<'_>, name: Option<String>) -> Result<Response, Status> {
    if !page.api.may(if name.is_some() { "Tasks/EditTask" } else { "Tasks/CreateTask" }) {
        return Err(Status::permission_denied(
            "defining tasks needs the role operator or admin; sign in with such a token",
        ));
    }
    let task = match name {
        Some(name) => Some(page.api.tasks().get_task(pb::TaskRequest { name }).await?.into_inner()),
        None => None,
    };
    let apps = if task.is_none() { page.apps().await? } else { Vec::new() };
    let mut draft = Draft::begin(page, task, &apps);
    draft.offer(handlers(page, draft.values.text("app")).await?, page.request.is_post());

    let mut refusal = None;
    if page.form.get("do") == "save" {
        match save(page, &draft).await {
            Ok(name) => return Ok(page.request.redirect(&format!("tasks/{name}"))),
            Err(status) => refusal = Some(status),
        }
    }
    let preview = preview(page, &draft).await;
    Ok(layout::framed(page, view::form(page, &draft, &apps, &preview, refusal.as_ref())))
}

async fn handlers(page: &Page<'_>, app: String) -> Result<Vec<pb::OfferedHandler>, Status> {
    if app.is_empty() {
        return Ok(Vec::new());
    }
    match page.api.apps().list_handlers(pb::ListHandlersRequest { app, call: String::new() }).await {
        // An HTTP task may be the first thing that an app has.
        Err(status) if matches!(status.code(), Code::NotFound | Code::InvalidArgument) => Ok(Vec::new()),
        list => Ok(list?.into_inner().handlers),
    }
}

async fn save(page: &Page<'_>, draft: &Draft) -> Result<String, Status> {
    let (mut tasks, (spec, fields)) = (page.api.tasks(), draft.changes()?);
    let name = spec.name.clone();
    if draft.stored.is_none() {
        let request =
            pb::CreateTaskRequest { spec: Some(spec), paused: draft.values.has("paused"), ..Default::default() };
        tasks.create_task(request).await?;
    } else if !fields.is_empty() {
        // 0 would take any revision.
        let if_revision = draft.values.number("revision")?.max(1);
        tasks.edit_task(pb::EditTaskRequest { spec: Some(spec), fields, if_revision, ..Default::default() }).await?;
    }
    Ok(name)
}

/// `None` while there is no schedule to read.
async fn preview(page: &Page<'_>, draft: &Draft) -> Option<Result<pb::SchedulePreview, Status>> {
    let mut spec = draft.spec().ok().filter(|_| draft.has_schedule())?;
    if !draft.values.has("name") {
        spec.name += "unnamed";
    }
    let request = pb::PreviewScheduleRequest { spec: Some(spec), limit: PREVIEWED_SLOTS };
    Some(page.api.insights().preview_schedule(request).await.map(tonic::Response::into_inner))
}
