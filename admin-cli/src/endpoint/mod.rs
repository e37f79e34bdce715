//! `tierce endpoint`.

mod flags;
mod view;

use clap::{Args, Subcommand};
use tierce_proto::{
    CreateEndpointRequest, EditEndpointRequest, Endpoint, EndpointRequest, ListEndpointsRequest, ListEndpointsResponse,
    ListRunsRequest, RotateSecretRequest,
};

use self::flags::{Flags, SecretFile};
use crate::{
    api::{Api, Span},
    attention,
    error::Result,
    flag,
    help::filled,
    http,
    output::{self, Format, Line, Tone},
    run,
};

const SHOWN_RUNS: u32 = 5;

/// Define the receivers of callbacks
#[derive(Subcommand)]
#[command(before_help = "
    tierce endpoint create shop/erp https://erp.example/orders
    tierce endpoint list
    tierce endpoint show shop/erp")]
pub enum Command {
    /// Define an endpoint, and print its signing secret
    #[command(before_help = "
        tierce endpoint create shop/erp https://erp.example/orders > erp.secret
        tierce endpoint create shop/crm https://crm.example/hook \\
            --header @crm.headers --expect-json code=0 --concurrency 4")]
    Create {
        /// The endpoint's name
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// Where its callbacks go
        #[arg(value_name = "URL", value_parser = filled())]
        to: String,
        /// Start paused
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        secret: SecretFile,
        #[command(flatten)]
        flags: Flags,
    },
    /// List endpoints
    #[command(before_help = "
        tierce endpoint list
        tierce endpoint list --app shop --json")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Show an endpoint, its backlog and its parked runs
    #[command(before_help = "
        tierce endpoint show shop/erp
        tierce endpoint show shop/erp --secret")]
    Show {
        #[command(flatten)]
        name: Name,
        /// Print its signing secret alone
        #[arg(long)]
        secret: bool,
    },
    /// Change what the flags name, for every attempt from now on
    #[command(before_help = "
        tierce endpoint edit shop/erp --to https://erp.example/v2/orders
        tierce endpoint edit shop/erp --header @erp.headers --timeout 5s
        tierce endpoint edit shop/erp --no-headers --no-expect")]
    #[command(after_help = "The headers that are given replace all that it had.")]
    Edit {
        #[command(flatten)]
        name: Name,
        /// Where its callbacks go
        #[arg(long, value_name = "URL", value_parser = filled())]
        to: Option<String>,
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        clear: http::Clear,
    },
    /// Hold an endpoint's callbacks; they spend no tier meanwhile
    #[command(before_help = "tierce endpoint pause shop/erp")]
    Pause(Name),
    /// End a pause, and send what it held
    #[command(before_help = "tierce endpoint resume shop/erp")]
    Resume(Name),
    /// Give an endpoint a new signing secret, and print it
    #[command(before_help = "
        tierce endpoint rotate shop/erp > erp.secret
        tierce endpoint rotate shop/erp --grace 0s --secret-file erp.secret")]
    Rotate {
        #[command(flatten)]
        name: Name,
        /// How long earlier secrets go on signing too; 0s drops them at once [default: 24h]
        #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
        grace: Option<String>,
        #[command(flatten)]
        secret: SecretFile,
    },
    /// Remove an endpoint that no task uses and no callback waits for
    #[command(before_help = "tierce endpoint delete shop/erp")]
    Delete(Name),
}

#[derive(Args)]
pub struct Name {
    /// The endpoint
    #[arg(value_name = "APP/NAME")]
    name: String,
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut callbacks = api.callbacks();
        match self {
            Self::Create { name, to, paused, secret, flags } => {
                let (spec, _) = flags.into_spec(name, Some(to))?;
                let request = CreateEndpointRequest { spec: Some(spec), paused, secret: secret.read()? };
                let endpoint = api.ask(callbacks.create_endpoint(request)).await?;
                announce(api, "Created", &endpoint);
                let name = view::name(&endpoint);
                let again = api.command(["endpoint", "show", name, "--secret"]);
                output::say(format!("The receiver verifies requests with its signing secret. To see it: {again}"));
                match format {
                    Format::Text => print_secret(api, format, name.into()).await,
                    Format::Json => format.show_json(&endpoint),
                }
            }
            Self::List { app } => list(api, format, app.unwrap_or_default()).await,
            Self::Show { name: Name { name }, secret: true } => print_secret(api, format, name).await,
            Self::Show { name: Name { name }, secret: false } => show(api, format, name).await,
            Self::Edit { name: Name { name }, to, flags, clear } => {
                let (spec, mut fields) = flags.into_spec(name, to)?;
                fields.extend(clear.fields());
                flag::require_change(&fields, "endpoint", "--to URL")?;
                let request = EditEndpointRequest { spec: Some(spec), fields };
                let endpoint = api.ask(callbacks.edit_endpoint(request)).await?;
                announce(api, "Edited", &endpoint);
                format.show_json(&endpoint)
            }
            Self::Pause(Name { name }) => {
                let endpoint = api.ask(callbacks.pause_endpoint(EndpointRequest { name })).await?;
                output::say(format!("Paused {}. {}", view::name(&endpoint), held_until(api, &endpoint)));
                format.show_json(&endpoint)
            }
            Self::Resume(Name { name }) => {
                let endpoint = api.ask(callbacks.resume_endpoint(EndpointRequest { name })).await?;
                announce(api, "Resumed", &endpoint);
                format.show_json(&endpoint)
            }
            Self::Rotate { name: Name { name }, grace, secret } => {
                let request = RotateSecretRequest { name, grace: grace.unwrap_or_default(), secret: secret.read()? };
                let secret = api.ask(callbacks.rotate_secret(request)).await?;
                output::say(
                    "Rotated. Give the receiver the new secret; earlier ones stop signing when the grace ends.",
                );
                format.show_secret(&secret, &secret.secret)
            }
            Self::Delete(Name { name }) => {
                let endpoint = api.ask(callbacks.delete_endpoint(EndpointRequest { name })).await?;
                output::say(format!("Deleted {}.", view::name(&endpoint)));
                format.show_json(&endpoint)
            }
        }
    }
}

async fn print_secret(api: &Api, format: Format, name: String) -> Result {
    let secret = api.in_bulk(async || api.callbacks().get_secret(EndpointRequest { name: name.clone() }).await).await?;
    format.show_secret(&secret, &secret.secret)
}

async fn list(api: &Api, format: Format, app: String) -> Result {
    let call = async |Span { page, limit }| {
        api.callbacks().list_endpoints(ListEndpointsRequest { app: app.clone(), page, limit }).await
    };
    let (endpoints, next_page) = api.pages(Span::ALL, call, |page| (page.endpoints, page.next_page)).await?;
    let all = ListEndpointsResponse { endpoints, next_page };
    let none = "No endpoints. `tierce endpoint create --help` shows how to define one.";
    format.show(&all, || output::print_table(view::table(&all.endpoints), none))
}

async fn show(api: &Api, format: Format, name: String) -> Result {
    let endpoint = api.ask(api.callbacks().get_endpoint(EndpointRequest { name })).await?;
    if format == Format::Json {
        return format.show_json(&endpoint);
    }
    let name = view::name(&endpoint);
    let mut sections = vec![view::details(&endpoint)];
    for (state, title) in [("waiting", "Waiting runs"), ("parked", "Parked runs")] {
        let (endpoint, limit) = (name.into(), SHOWN_RUNS);
        let list = run::newest(api, ListRunsRequest { endpoint, state: state.into(), limit, ..Default::default() });
        let list = list.await?;
        if list.runs.is_empty() {
            continue;
        }
        let part = if list.next_page.is_empty() { String::new() } else { format!("  the newest {SHOWN_RUNS}") };
        let mut lines = vec![Line::toned(Tone::Strong, title).quiet(part)];
        lines.extend(run::table(&list.runs, run::Columns::All).lines());
        if state == "parked" {
            lines.extend(attention::mend_parked(api, ["--endpoint", name]));
        }
        sections.push(lines);
    }
    output::print(sections.join(&Line::default()))
}

/// Says what the endpoint now is.
fn announce(api: &Api, lead: &str, endpoint: &Endpoint) {
    let spec = endpoint.spec.clone().unwrap_or_default();
    output::say(Line::from(format!("{lead} ")).and(Tone::Strong, &spec.name).plain(format!(", at {}", spec.url)));
    if endpoint.paused {
        output::say(Line::toned(Tone::Warning, "It is paused. ").plain(held_until(api, endpoint)));
    }
}

fn held_until(api: &Api, endpoint: &Endpoint) -> String {
    format!("Its callbacks are held until: {}", api.command(["endpoint", "resume", view::name(endpoint)]))
}
