//! `tierce alert channel`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use tierce_center::model::limits;
use tierce_proto::{
    Channel, ChannelSpec, CreateChannelRequest, DeleteChannelRequest, EditChannelRequest, ListChannelsRequest,
};

use super::rule::{app_name, task_name};
use crate::{
    api::Api,
    error::{Error, Result},
    flag::{self, named},
    help::filled,
    input,
    output::{self, Format, Line, Table, count},
};

/// Define where alerts go
#[derive(Subcommand)]
#[command(before_help = "
    tierce alert channel create ops --kind slack --url-file slack.url
    tierce alert channel list")]
pub enum Command {
    /// Define a channel, with the default rules
    #[command(before_help = "
        tierce alert channel create ops --kind slack --url-file slack.url
        tierce alert channel create shop-team --kind dingtalk --app shop \\
            --url-file bot.url --secret-file bot.secret
        tierce alert channel create mail --kind email --to ops@example.com \\
            --from tierce@example.com --smtp smtp://tierce@mail.example.com \\
            --secret-file mail.password")]
    #[command(after_help = "A webhook that is given no secret gets a new one, which is printed this once.")]
    #[command(group = ArgGroup::new("place").args(["url_file", "smtp"]).required(true))]
    Create {
        /// The channel's name
        name: String,
        /// webhook, email, slack, dingtalk, feishu or wecom
        #[arg(long, value_parser = filled())]
        kind: String,
        #[command(flatten)]
        flags: Flags,
        /// Tell it of this app, and not of all; repeat it for more
        #[arg(long = "app", value_name = "APP", value_parser = app_name)]
        apps: Vec<String>,
        /// Tell it of this task, and not of all apps; repeat it for more
        #[arg(long = "task", value_name = "APP/NAME", value_parser = task_name)]
        tasks: Vec<String>,
        /// Give it no rules, so that it hears of nothing until you set some
        #[arg(long, conflicts_with_all = ["apps", "tasks"])]
        no_rules: bool,
        /// Accept an app or a task that does not exist yet
        #[arg(long)]
        force: bool,
    },
    /// List channels
    #[command(before_help = "tierce alert channel list --json")]
    List,
    /// Change what the flags name, for every attempt from now on
    #[command(before_help = "
        tierce alert channel edit ops --url-file slack.url
        tierce alert channel edit ops --calm 10m")]
    #[command(after_help = "The recipients that are given replace all that it had.")]
    Edit {
        /// The channel
        name: String,
        #[command(flatten)]
        flags: Flags,
        /// Remove its secret
        #[arg(long, conflicts_with = "secret_file")]
        no_secret: bool,
    },
    /// Remove a channel with its rules, and cancel what it has yet to be sent
    #[command(before_help = "tierce alert channel delete ops")]
    Delete {
        /// The channel
        name: String,
    },
}

#[derive(Args)]
pub struct Flags {
    /// A file with the URL of the webhook or the bot, which is a secret; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "smtp")]
    url_file: Option<PathBuf>,
    /// A file with the signing secret, or the mail server's password; - is stdin
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// The mail server: smtp://USER@HOST:587 with STARTTLS, smtps://USER@HOST:465, or smtp://HOST:25?tls=none
    #[arg(long, value_name = "URL", value_parser = filled())]
    smtp: Option<String>,
    /// The sender of e-mail
    #[arg(long, value_name = "ADDRESS", value_parser = filled())]
    from: Option<String>,
    /// A recipient of e-mail; repeat it for more
    #[arg(long, value_name = "ADDRESS", value_parser = filled())]
    to: Vec<String>,
    /// How long a trouble must stay away before its incident is over [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    calm: Option<String>,
}

impl Flags {
    /// The spec, and the names of the fields in it that were given.
    fn into_spec(self, name: String) -> Result<(ChannelSpec, Vec<String>)> {
        if self.smtp.as_ref().is_some_and(|url| url.starts_with("http")) {
            return Err(Error::Input("--smtp names a mail server; give a bot's URL with --url-file".into()));
        }
        let url = input::secret("--url-file", self.url_file, limits::URL_BYTES)?.or(self.smtp);
        let secret = input::secret("--secret-file", self.secret_file, limits::URL_BYTES)?;
        let given = named([
            ("url", url.is_some()),
            ("secret", secret.is_some()),
            ("from", self.from.is_some()),
            ("to", !self.to.is_empty()),
            ("calm", self.calm.is_some()),
        ]);
        let [url, secret, from, calm] = [url, secret, self.from, self.calm].map(Option::unwrap_or_default);
        Ok((ChannelSpec { name, kind: String::new(), url, secret, from, to: self.to, calm }, given))
    }
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut alerts = api.alerts();
        let channel = match self {
            Self::List => {
                let list = api.ask(alerts.list_channels(ListChannelsRequest::default())).await?;
                let none = "No channels. `tierce alert channel create --help` shows how to define one.";
                return format.show(&list, || output::print_table(table(&list.channels), none));
            }
            Self::Create { name, kind, flags, apps, tasks, no_rules, force } => {
                let (spec, scopes) = (Some(ChannelSpec { kind, ..flags.into_spec(name)?.0 }), [apps, tasks].concat());
                let channel =
                    api.ask(alerts.create_channel(CreateChannelRequest { spec, scopes, no_rules, force })).await?;
                announce(api, "Created", &channel);
                if !channel.new_secret.is_empty() {
                    output::say("The receiver verifies requests with this signing secret. It is not shown again.");
                    return format.show_secret(&channel, &channel.new_secret);
                }
                channel
            }
            Self::Edit { name, flags, no_secret } => {
                let (spec, mut fields) = flags.into_spec(name)?;
                fields.extend(named([("secret", no_secret)]));
                flag::require_change(&fields, "alert channel", "--calm 5m")?;
                let channel = api.ask(alerts.edit_channel(EditChannelRequest { spec: Some(spec), fields })).await?;
                announce(api, "Edited", &channel);
                channel
            }
            Self::Delete { name } => {
                let channel = api.ask(alerts.delete_channel(DeleteChannelRequest { name: name.clone() })).await?;
                output::say(format!("Deleted channel {name}."));
                channel
            }
        };
        format.show_json(&channel)
    }
}

fn announce(api: &Api, lead: &str, channel: &Channel) {
    let ChannelSpec { name, url, .. } = channel.spec.clone().unwrap_or_default();
    let (rules, test) = (count(channel.rules.len(), "rule"), api.command(["alert", "test", &name]));
    output::say(format!("{lead} channel {name}, at {url}, with {rules}. Try it: {test}"));
}

fn table(channels: &[Channel]) -> Table {
    let mut table = Table::new(&["NAME", "KIND", "TO", "CALM", "RULES", "INCIDENTS", "ERROR"]).ending_in_remark();
    for channel in channels {
        let ChannelSpec { name, kind, url, to, calm, .. } = channel.spec.clone().unwrap_or_default();
        let to = if to.is_empty() { url } else { to.join(", ") };
        let (rules, incidents) = (channel.rules.len().to_string(), channel.incidents.to_string());
        table.row([name, kind, to, calm, rules, incidents, channel.error.clone()].map(Line::from));
    }
    table
}
