//! `tierce alert`.

mod channel;
mod rule;

use clap::Subcommand;
use tierce_center::model::trouble::summary;
use tierce_proto::{
    Incident, ListIncidentsRequest, ListTroublesRequest, TestChannelRequest, Trouble, incident::Stage, run::State,
};

use crate::{
    api::{Api, PAGE_LIMIT},
    error::{Error, Result},
    flag::{Names, names},
    help::filled,
    http,
    output::{self, Format, Line, Table, Tone, time},
    run,
};

/// See what is wrong, and have people told of it
#[derive(Subcommand)]
#[command(before_help = "
    tierce alert channel create ops --kind slack --url-file slack.url
    tierce alert test ops
    tierce alert troubles")]
pub enum Command {
    #[command(subcommand)]
    Channel(channel::Command),
    #[command(subcommand)]
    Rule(rule::Command),
    /// Send a channel a test message, and say why if it does not arrive
    #[command(before_help = "tierce alert test ops")]
    Test {
        /// The channel
        channel: String,
    },
    /// List the incidents that are open
    #[command(before_help = "
        tierce alert list
        tierce alert list --channel ops --json")]
    List {
        /// Only this channel's
        #[arg(long, value_parser = filled())]
        channel: Option<String>,
    },
    /// List what is wrong now, with or without a channel
    #[command(before_help = "
        tierce alert troubles
        tierce alert troubles --app shop --kind failed,parked --json")]
    Troubles {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
        /// Only these kinds, with commas
        #[arg(long, value_parser = names)]
        kind: Option<Names>,
    },
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        match self {
            Self::Channel(command) => command.execute(api, format).await,
            Self::Rule(command) => command.execute(api, format).await,
            Self::Test { channel } => test(api, format, channel).await,
            Self::List { channel } => {
                let request = ListIncidentsRequest { channel: channel.unwrap_or_default(), limit: PAGE_LIMIT };
                let list = api.ask(api.alerts().list_incidents(request)).await?;
                format.show(&list, || output::print_table(incidents(&list.incidents), "No incident is open."))?;
                say_if_cut(list.incidents.len(), list.total);
                Ok(())
            }
            Self::Troubles { app, kind } => {
                let (app, kinds) = (app.unwrap_or_default(), kind.unwrap_or_default());
                let request = ListTroublesRequest { app, kinds, limit: PAGE_LIMIT, ..Default::default() };
                let list = api.ask(api.troubles().list_troubles(request)).await?;
                format.show(&list, || output::print_table(troubles(&list.troubles), "No troubles."))?;
                say_if_cut(list.troubles.len(), list.counts.iter().map(|count| count.troubles).sum());
                Ok(())
            }
        }
    }
}

async fn test(api: &Api, format: Format, name: String) -> Result {
    let made = api.ask(api.alerts().test_channel(TestChannelRequest { name: name.clone() })).await?;
    let run = run::wait(api, &made.id).await?;
    format.show_json(&run)?;
    if run.state() == State::Succeeded {
        output::say(format!("Channel {name} took the test message."));
        return Ok(());
    }
    let (cause, reply) = run.attempts.last().map_or((&run.reason, &[][..]), |last| (&last.error, &last.reply));
    let reply =
        if reply.is_empty() { String::new() } else { format!("\nIt replied: {}", http::view::text(reply).trim()) };
    let edit = api.command(["alert", "channel", "edit", &name, "--help"]);
    Err(Error::Failed(format!(
        "channel `{name}` did not take the test message: {cause}{reply}\nTo mend it, see: {edit}"
    )))
}

fn incidents(incidents: &[Incident]) -> Table {
    let mut table = Table::new(&["CHANNEL", "STAGE", "TROUBLE", "SINCE", "RUN", "DETAIL"]).ending_in_remark();
    for incident in incidents {
        let stage = match incident.stage() {
            Stage::Alerted if incident.calm_since.is_some() => "calming",
            stage => stage.as_str_name(),
        };
        let own = [Line::from(&incident.channel), stage.into()];
        table.row(Vec::from_iter(own.into_iter().chain(incident.trouble.iter().flat_map(cells))));
    }
    table
}

fn troubles(troubles: &[Trouble]) -> Table {
    let mut table = Table::new(&["TROUBLE", "SINCE", "RUN", "DETAIL"]).ending_in_remark();
    troubles.iter().for_each(|trouble| table.row(cells(trouble)));
    table
}

fn cells(trouble: &Trouble) -> [Line; 4] {
    let since = time::instant(trouble.since).map(time::from_now).unwrap_or_default();
    [summary(trouble).into(), since.into(), Line::from(&trouble.run_id), Line::from(&trouble.detail)]
}

fn say_if_cut(shown: usize, total: u64) {
    if total > shown as u64 {
        output::say(Line::toned(Tone::Quiet, format!("These are the first {shown} of {total}.")));
    }
}
