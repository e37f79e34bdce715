//! `tierce app resume`.

use clap::Args;
use tierce_proto::{App, GetAppRequest, ListAppsRequest, ListAppsResponse, ResumeAppRequest};

use super::hold;
use crate::{
    api::Api,
    error::{Error, Result},
    help::filled,
    output::{self, Format, count},
};

/// End a pause, the hold after a restore, or the silence after a clock that was ahead
#[derive(Args)]
#[command(before_help = "
    tierce app resume shop
    tierce app resume shop crm
    tierce app resume --all --dry-run")]
#[command(after_help = "\
    A held app's waiting runs start at once, though they may have run since the backup was made. \
    `tierce status` gives the commands that list and cancel them first.")]
pub struct Resume {
    /// The apps' names
    #[arg(value_name = "APP", value_parser = filled(), required_unless_present = "all", conflicts_with = "all")]
    apps: Vec<String>,
    /// Every app that is paused, held or silent
    #[arg(long)]
    all: bool,
    /// Say what would be resumed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// With --all, do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Resume {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let (mut apps, unanswered): (Vec<_>, Vec<_>) =
            self.selected(api).await?.into_iter().partition(|app| app.error.is_empty());
        if self.all && apps.is_empty() {
            if unanswered.is_empty() {
                output::say("No app is paused, held or silent, so there was nothing to do.");
            }
        } else if self.all && !self.yes && !self.dry_run {
            let question = format!("Resume {}?", count(apps.len(), "app"));
            output::confirm(super::table(&apps, false).lines(), &question)?;
        }
        for app in &mut apps {
            if !hold::needs_resuming(app) {
                output::say(format!("{} is not paused, held or silent, so there was nothing to do.", app.name));
            } else if self.dry_run {
                output::say(format!("Would resume {}, which is {}.", app.name, hold::remark(app)));
            } else {
                let request = ResumeAppRequest { name: app.name.clone() };
                let resumed = api.insist(async || api.apps().resume_app(request.clone()).await).await?;
                output::say(outcome(api, app, &resumed));
                *app = resumed;
            }
        }
        if !unanswered.is_empty() {
            let causes = unanswered.iter().map(|app| format!("{} does not answer: {}\n", app.name, app.error));
            return Err(Error::Failed(causes.collect::<String>() + "A hold there stays. Mend that, and try again."));
        }
        match (apps.as_slice(), self.apps.len()) {
            ([app], 1) => format.show_json(app),
            _ => format.show_json(&ListAppsResponse { apps }),
        }
    }

    /// All are read before any is changed, so that a mistyped name changes nothing.
    async fn selected(&self, api: &Api) -> Result<Vec<App>> {
        if self.all {
            let mut apps = api.ask(api.apps().list_apps(ListAppsRequest::default())).await?.apps;
            // An app that does not answer may be held too.
            apps.retain(|app| hold::needs_resuming(app) || !app.error.is_empty());
            return Ok(apps);
        }
        let mut apps = Vec::<App>::new();
        for name in &self.apps {
            let app = api.in_bulk(async || api.apps().get_app(GetAppRequest { name: name.clone() }).await).await?;
            if apps.iter().all(|known| known.name != app.name) {
                apps.push(app);
            }
        }
        Ok(apps)
    }
}

/// Resuming an app that is both held and paused ends only the hold.
fn outcome(api: &Api, before: &App, after: &App) -> String {
    if after.pause.is_some() {
        let again = api.command(["app", "resume", &after.name]);
        return format!(
            "Ended the hold of {}, which is still {}. To end that too: {again}",
            after.name,
            hold::remark(after)
        );
    }
    let mut text = format!("Resumed {}, which was {}. Its tasks fire from now on", before.name, hold::remark(before));
    if before.hold.is_some() || before.pause.is_some() {
        text += ", and earlier slots are skipped";
        if before.waiting_runs > 0 {
            text += &format!("; {} may start", count(before.waiting_runs, "waiting run"));
        }
    }
    text + "."
}
