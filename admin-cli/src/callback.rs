//! `tierce callback`.

use clap::{Args, Subcommand};
use tierce_proto::{Callback, SendRequest, Terms, run::State};

use crate::{
    api::Api,
    error::Result,
    help::filled,
    http,
    output::{self, Format, Line, Tone, time},
    run, submit,
    terms::{Due, StartTerms},
};

/// Have the center deliver HTTP requests, along their tiers
#[derive(Subcommand)]
#[command(before_help = "tierce callback send shop https://erp.example/orders --body @order.json")]
pub enum Command {
    /// Store a callback, and print its run's id
    #[command(before_help = "
        tierce callback send shop https://erp.example/orders --body '{\"order\":7}'
        tierce callback send shop erp --body @order.json --header @erp.headers
        tierce callback send shop erp --body @- --subject order-7 --latest \\
            --timestamp 2027-03-01T09:00:00Z")]
    #[command(after_help = "It returns once the callback is stored. `tierce run watch ID` follows its delivery.")]
    Send(Send),
}

#[derive(Args)]
pub struct Send {
    /// The app that sends it
    #[arg(value_parser = app_name)]
    app: String,
    /// An http or https URL, or the name of one of the app's endpoints
    #[arg(value_name = "URL|ENDPOINT", value_parser = filled())]
    to: String,
    /// The waits between attempts, such as '10s*3,1m'; or default, or none
    #[arg(long, default_value = "default", value_parser = filled())]
    tiers: String,
    /// How long one exchange may take [default: the endpoint's]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    timeout: Option<String>,
    #[command(flatten)]
    due: Due,
    /// An idempotency key: given again, it stands for the first run and makes no other
    #[arg(long, value_parser = filled())]
    key: Option<String>,
    #[command(flatten)]
    request: http::Request,
    /// What it is about, such as order-7. An endpoint gets the callbacks of one subject one at a time, in order
    #[arg(long, value_parser = filled(), help_heading = "Order")]
    subject: Option<String>,
    /// When the change that it tells of happened. A duplicate or outdated callback is skipped
    #[arg(long, value_name = "TIME", value_parser = filled(), requires = "subject", help_heading = "Order")]
    timestamp: Option<String>,
    /// Supersede the subject's callbacks that have not been delivered
    #[arg(long, requires = "subject", help_heading = "Order")]
    latest: bool,
    #[command(flatten)]
    terms: StartTerms,
}

/// The center quotes a name that it refuses, so a URL in the app's place must not get that far.
fn app_name(text: &str) -> Result<String, &'static str> {
    match text.contains([':', '/', '@', '?']) {
        true => Err("name the app alone, and then the URL or endpoint, as in `tierce callback send shop erp`"),
        false => Ok(text.into()),
    }
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let Self::Send(send) = self;
        let may_be_skipped = send.timestamp.is_some();
        let Terms { group, priority, expire, .. } = send.terms.read();
        let (delay, at) = send.due.read();
        let callback = Callback {
            request: Some(send.request.read(send.to)?),
            key: send.key.unwrap_or_default(),
            tiers: send.tiers,
            timeout: send.timeout.unwrap_or_default(),
            delay,
            at,
            subject: send.subject.unwrap_or_default(),
            timestamp: send.timestamp.unwrap_or_default(),
            latest: send.latest,
            group,
            priority,
            expire,
            trace: crate::process::trace(),
        };
        let request = SendRequest { app: send.app, callbacks: vec![callback], zone: time::reader_zone() };
        let id = submit::only_run(api.ask(api.callbacks().send(request)).await?)?;
        if format == Format::Text && !may_be_skipped {
            return output::print_text(&id);
        }
        let run = run::get(api, &id).await;
        if let Some(run) = run.as_ref().ok().filter(|run| run.state() == State::Skipped) {
            output::say(Line::toned(Tone::Warning, format!("The callback was skipped: {}.", run.reason)));
        }
        match format {
            // The callback is stored by now, so a failure to look at it does not fail the command.
            Format::Text => output::print_text(&id),
            Format::Json => format.show_json(&run?),
        }
    }
}
