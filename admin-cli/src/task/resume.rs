//! `tierce task resume`.

use clap::Args;
use tierce_proto::{GetAppRequest, ListTasksRequest, ListTasksResponse, TaskRequest};

use super::{list, show, view};
use crate::{
    api::Api,
    error::Result,
    help::filled,
    output::{self, Bar, Format, count},
};

/// End a pause; the slots that it covered do not run
#[derive(Args)]
#[command(before_help = "
    tierce task resume shop/nightly
    tierce task resume --app shop --dry-run")]
pub struct Resume {
    /// The task
    #[arg(value_name = "APP/NAME", required_unless_present = "app", conflicts_with_all = ["app", "dry_run"])]
    name: Option<String>,
    /// Every paused task of this app
    #[arg(long, value_parser = filled())]
    app: Option<String>,
    /// With --app, list them and change nothing
    #[arg(long)]
    dry_run: bool,
    /// With --app, do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Resume {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        if let Some(name) = self.name {
            let task = api.ask(api.tasks().resume_task(TaskRequest { name })).await?;
            return show::announce(api, format, "Resumed", &task).await;
        }
        // A mistyped app would only seem to have nothing paused.
        let app = api.ask(api.apps().get_app(GetAppRequest { name: self.app.unwrap_or_default() })).await?.name;
        let paused = ListTasksRequest { app: app.clone(), paused: true, ..Default::default() };
        let mut tasks = list::all(api, paused).await?.tasks;
        let (total, what) = (tasks.len() as u64, format!("{} of {app}", count(tasks.len() as u64, "task")));
        if self.dry_run && total > 0 {
            output::say(format!("Would resume {what}."));
        } else if total > 0 {
            if !self.yes {
                output::confirm(view::table(&tasks).lines(), &format!("Resume {what}?"))?;
            }
            let bar = Bar::new();
            for (done, task) in (1..).zip(&mut tasks) {
                let request = TaskRequest { name: task.spec.take().unwrap_or_default().name };
                *task = api.in_bulk(async || api.tasks().resume_task(request.clone()).await).await?;
                bar.set(done, total);
            }
            output::say(format!("Resumed {what}."));
        }
        let list = ListTasksResponse { tasks, ..Default::default() };
        format.show(&list, || output::print_table(view::table(&list.tasks), format!("No task of {app} is paused.")))
    }
}
