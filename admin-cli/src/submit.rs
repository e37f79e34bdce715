//! `tierce submit` and `tierce call`: one run of a handler, with no task.

use clap::Args;
use tierce_proto::{Submission, SubmitRequest, SubmitResponse, Submitted, Terms};

use crate::{
    api::Api,
    error::{Error, Result},
    help::filled,
    output::{self, Format, Line, Tone, time},
    process, run,
    terms::{Due, RunTerms},
    types::Types,
};

/// Store a run of a handler, for now or for later, and print its id
#[derive(Args)]
#[command(before_help = "
    tierce submit shop/billing.settle 2027-03-01
    tierce submit shop/billing.settle 2027-03-01 42 --in 10m --key settle-42
    tierce submit shop/stock.sync --at '2030-03-01 09:00' --tiers '10s*3,1m'
    tierce submit shop/stock.sync --group acme --priority 5m --expire 1h")]
pub struct Submit {
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    due: Due,
    /// The waits between attempts, such as '10s*3,1m'; or default, or none
    #[arg(long, default_value = "default", value_parser = filled())]
    tiers: String,
}

/// Run a handler now, wait, and print its result
#[derive(Args)]
#[command(before_help = "
    tierce call shop/billing.settle 2027-03-01
    tierce call shop/billing.settle 2027-03-01 42 --types date,int64
    tierce call shop/stock.sync --tiers '1s*5' --timeout 30s
    tierce call shop/billing.settle_shard 2027-03-01 --shards 4")]
#[command(after_help = "The result is JSON. If the run has children and nothing reduces them, theirs are printed \
    instead, one a line. The exit code is 1 unless the run succeeds. Ctrl-C leaves the run going.")]
pub struct Call {
    #[command(flatten)]
    work: Work,
    /// The waits between attempts, such as '10s*3,1m'; or default, or none
    #[arg(long, default_value = "none", value_parser = filled())]
    tiers: String,
}

#[derive(Args)]
struct Work {
    /// The handler; a whole signature selects one overload
    #[arg(value_name = "APP/BEAN.METHOD", value_parser = app_and_call)]
    handler: (String, String),
    /// One JSON text for each parameter; a string needs no quotes
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    args: Vec<String>,
    #[command(flatten)]
    types: Types,
    /// An idempotency key: given again, it stands for the first run and makes no other
    #[arg(long, value_parser = filled())]
    key: Option<String>,
    /// How long one attempt may take [default: none]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    timeout: Option<String>,
    #[command(flatten)]
    terms: RunTerms,
}

pub fn app_and_call(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('/') {
        Some((app, call)) if !app.is_empty() && !call.is_empty() => Ok((app.into(), call.into())),
        _ => Err("name the app and its handler, as in shop/billing.settle; `tierce handler list` shows them all"),
    }
}

impl Work {
    /// Stores the run with the `rest` of its submission, and gives its id.
    async fn submit(self, api: &Api, rest: Submission) -> Result<String> {
        let (app, call) = self.handler;
        let (key, timeout) = (self.key.unwrap_or_default(), self.timeout.unwrap_or_default());
        let Terms { route, labels, group, priority, expire, on_lost, shards, broadcast, reduce } = self.terms.read();
        let rest = Submission { route, labels, group, priority, expire, on_lost, shards, broadcast, reduce, ..rest };
        let trace = process::trace();
        let submission = Submission { call, args: self.args, types: self.types.list(), key, timeout, trace, ..rest };
        let request = SubmitRequest { app, runs: vec![submission], bare_strings: true, zone: time::reader_zone() };
        only_run(api.ask(api.runs().submit(request)).await?)
    }
}

/// The id of the one run that was asked for. The user is told if it is an earlier one.
pub fn only_run(mut answer: SubmitResponse) -> Result<String> {
    let Some(Submitted { id, duplicate }) = answer.runs.pop() else {
        return Err(Error::Failed("the center's answer names no run; look for it with `tierce run list`".into()));
    };
    if duplicate {
        output::say(Line::toned(Tone::Warning, format!("That key belongs to run {id}, so no new run was made.")));
    }
    Ok(id)
}

impl Submit {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let (delay, at) = self.due.read();
        let id = self.work.submit(api, Submission { tiers: self.tiers, delay, at, ..Default::default() }).await?;
        match format {
            Format::Text => output::print_text(&id),
            Format::Json => format.show_json(&run::get(api, &id).await?),
        }
    }
}

impl Call {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let id = self.work.submit(api, Submission { tiers: self.tiers, ..Default::default() }).await?;
        let ended = tokio::select! {
            ended = run::wait(api, &id) => ended,
            () = process::stop_signal()? => Err(Error::Interrupted),
        };
        let run = ended.inspect_err(|_| {
            output::say("");
            output::say("No longer waiting. The run goes on; follow it or cancel it with:");
            for verb in ["watch", "cancel"] {
                output::say(Line::from(api.command(["run", verb, &id])).indent(2));
            }
        })?;
        let printed = run::print_result(api, format, &run).await;
        run::verdict(api, &run).and(printed)
    }
}
