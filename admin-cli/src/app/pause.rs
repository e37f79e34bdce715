//! `tierce app pause`, and the notice of a paused app.

use clap::Args;
use tierce_proto::{App, Pause, PauseAppRequest};

use crate::{
    api::Api,
    error::Result,
    help::filled,
    output::{self, Format, Line, Tone, headline, step, time},
};

const EFFECT: &str = "Its slots are skipped, and no run starts. Submits, triggers and callbacks are stored, and wait.";

/// Stop a whole app: skip its slots, and start none of its runs
#[derive(Args)]
#[command(before_help = "
    tierce app pause shop
    tierce app pause shop --until 30m")]
#[command(after_help = "Attempts that are running go on. Submits, triggers and callbacks are stored, and wait.")]
pub struct PauseApp {
    /// The app's name
    app: String,
    /// End the pause at this time in your zone, or after this long [default: at `app resume`]
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    until: Option<String>,
}

impl PauseApp {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let (until, zone) = (self.until.unwrap_or_default(), time::reader_zone());
        let app = api.ask(api.apps().pause_app(PauseAppRequest { name: self.app, until, zone })).await?;
        output::say(format!("Paused {}{}. {EFFECT}", app.name, app.pause.as_ref().map(end).unwrap_or_default()));
        output::say(format!("Resume it with: {}", api.command(["app", "resume", &app.name])));
        format.show_json(&app)
    }
}

/// ` until TIME`, or nothing if only a person ends it.
pub fn end(pause: &Pause) -> String {
    let until = time::instant(pause.until);
    until.map(|until| format!(" until {}", time::local(until))).unwrap_or_default()
}

pub fn notice(api: &Api, app: &App) -> Option<Vec<Line>> {
    let pause = app.pause.as_ref()?;
    let cause = format!("{} is paused{}, by {}", app.name, end(pause), pause.paused_by);
    let resume = step("To resume:", [api.command(["app", "resume", &app.name])]);
    Some([headline(Tone::Warning, &cause), step(EFFECT, []), resume].concat())
}
