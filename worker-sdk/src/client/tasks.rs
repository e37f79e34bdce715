use tierce_proto::{
    Backfill, BackfillTaskRequest, CreateTaskRequest, DeleteTaskResponse, EditTaskRequest, ExplainSlotRequest,
    ListTasksRequest, PauseTaskRequest, Run, SlotExplanation, Task, TaskRequest, TaskTree, TriggerTaskRequest,
    tasks_client::TasksClient,
};

use super::{Client, ONCE, REPEATABLE};
use crate::{Error, Listing, Time, text::time_text};

/// Tasks, each named `app/name`. Reading and triggering take the app's own token, and the rest an operator's.
impl Client {
    /// Stores a new task. It is refused with `AlreadyExists` if the name is taken.
    pub async fn create_task(&self, request: CreateTaskRequest) -> Result<Task, Error> {
        ask!(self, ONCE, TasksClient::create_task, request)
    }

    /// Changes the fields that the request names, as a new revision.
    pub async fn edit_task(&self, request: EditTaskRequest) -> Result<Task, Error> {
        ask!(self, REPEATABLE, TasksClient::edit_task, request)
    }

    /// Reads one task.
    pub async fn task(&self, name: &str) -> Result<Task, Error> {
        ask!(self, REPEATABLE, TasksClient::get_task, TaskRequest { name: name.into() })
    }

    /// Lists the app's tasks by name.
    pub fn tasks(&self) -> Listing<Task> {
        Listing::new(self.clone(), |client, page| async move {
            let request = ListTasksRequest { app: client.app.to_string(), page, ..Default::default() };
            ask!(client, REPEATABLE, TasksClient::list_tasks, request).map(|page| (page.tasks, page.next_page))
        })
    }

    /// Stops a task's slots from running until it is resumed. Runs that exist go on.
    pub async fn pause_task(&self, name: &str) -> Result<Task, Error> {
        ask!(self, REPEATABLE, TasksClient::pause_task, PauseTaskRequest { name: name.into(), until: String::new() })
    }

    /// As [`pause_task`](Self::pause_task), but the pause ends by itself at this time.
    pub async fn pause_task_until(&self, name: &str, until: impl Time) -> Result<Task, Error> {
        let until = time_text("the pause's end", until).map_err(Error::Invalid)?;
        ask!(self, REPEATABLE, TasksClient::pause_task, PauseTaskRequest { name: name.into(), until })
    }

    /// Ends a task's pause, if it has one.
    pub async fn resume_task(&self, name: &str) -> Result<Task, Error> {
        ask!(self, REPEATABLE, TasksClient::resume_task, TaskRequest { name: name.into() })
    }

    /// Makes a run of a task now, paused or not, perhaps with another slot, other arguments or more labels. Giving
    /// `args` implies `replace_args`.
    pub async fn trigger_task(&self, mut request: TriggerTaskRequest) -> Result<Run, Error> {
        request.replace_args |= !request.args.is_empty();
        request.trace = request.trace.or_else(crate::trace::current);
        ask!(self, ONCE, TasksClient::trigger_task, request)
    }

    /// Has the center run a task's past slots, oldest first; or counts them, or stops that.
    pub async fn backfill_task(&self, request: BackfillTaskRequest) -> Result<Backfill, Error> {
        let repeatable = request.dry_run && !request.stop;
        ask!(self, repeatable, TasksClient::backfill_task, request)
    }

    /// Says in a sentence what became of a task's latest slot up to this time, as `tierce task why` does.
    pub async fn explain_slot(&self, name: &str, at: impl Time) -> Result<SlotExplanation, Error> {
        let at = time_text("the time", at).map_err(Error::Invalid)?;
        ask!(self, REPEATABLE, TasksClient::explain_slot, ExplainSlotRequest { name: name.into(), at })
    }

    /// Lists the tasks that one follows and those that follow it, however indirectly.
    pub async fn task_tree(&self, name: &str) -> Result<TaskTree, Error> {
        ask!(self, REPEATABLE, TasksClient::get_task_tree, TaskRequest { name: name.into() })
    }

    /// Removes a task and cancels its waiting runs. It is refused if other tasks follow it.
    pub async fn delete_task(&self, name: &str) -> Result<DeleteTaskResponse, Error> {
        ask!(self, ONCE, TasksClient::delete_task, TaskRequest { name: name.into() })
    }
}
