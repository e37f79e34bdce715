//! `tierce token`.

use clap::Subcommand;
use jiff::Timestamp;
use tierce_center::serve::reset_admin_token;
use tierce_proto::{
    CreateTokenRequest, CreateTokenResponse, GetOwnTokenRequest, ListTokensRequest, RevokeTokenRequest, Token,
};
use tracing::level_filters::LevelFilter;

use crate::{
    api::Api,
    cli::Globals,
    error::{Error, Result},
    help::filled,
    output::{self, Fields, Format, Line, Table, Tone, time},
    process, serve,
};

/// Make and revoke the tokens that people and apps call the center with
#[derive(Subcommand)]
#[command(before_help = "
    tierce token create shop-workers --role app --app shop
    tierce token list
    tierce token revoke shop-workers")]
pub enum Command {
    /// Make a token, and print it; this is the only time that it is shown
    #[command(before_help = "
        tierce token create shop-workers --role app --app shop
        tierce token create ana --role operator --app shop --app crm --expires 90d
        tierce token create dashboard --role viewer > dashboard.token")]
    #[command(after_help = "\
        A viewer reads. An operator also defines and operates tasks, endpoints, runs and the ledger. An app reads, \
        runs workers, and asks for runs, callbacks and tickets. An admin may do everything.")]
    Create {
        /// What runs and the audit log call its holder
        name: String,
        /// admin, operator, viewer or app
        #[arg(long, value_parser = filled())]
        role: String,
        /// Limit it to this app; repeat it for more. The role `app` needs one [default: every app]
        #[arg(long = "app", value_name = "APP", value_parser = filled(), value_delimiter = ',')]
        apps: Vec<String>,
        /// When it ends: a duration such as 90d, or a time [default: never]
        #[arg(long, value_name = "DURATION|TIME", value_parser = filled(), allow_hyphen_values = true)]
        expires: Option<String>,
    },
    /// List the tokens that have not been revoked
    #[command(before_help = "tierce token list")]
    List,
    /// End a token on every node, and drop the workers that registered with it
    #[command(before_help = "tierce token revoke shop-workers")]
    Revoke {
        /// The token's name
        name: String,
    },
    /// Show the name, role and apps of the token in use
    #[command(before_help = "tierce token show")]
    Show,
    /// Replace the token named `admin`, and print the new one; needs the database, and no token
    #[command(before_help = "
        tierce token reset-admin
        tierce token reset-admin --database postgres://tierce@db.internal/tierce")]
    #[command(after_help = "\
        The center may be running. If admin.token in the data folder held the old token, it gets the new one. A \
        TIERCE_ADMIN_TOKEN that nodes were started with stays revoked, so unset it or give it the new one.")]
    ResetAdmin(serve::Database),
}

impl Command {
    pub async fn execute(self, globals: &Globals, format: Format) -> Result {
        let api = || Api::new(globals);
        match self {
            Self::Create { name, role, apps, expires } => {
                let expires =
                    expires.filter(|expires| !expires.trim().eq_ignore_ascii_case("never")).unwrap_or_default();
                let zone = time::reader_zone();
                create(&api()?, format, CreateTokenRequest { name, role, apps, expires, zone }).await
            }
            Self::List => list(&api()?, format).await,
            Self::Revoke { name } => revoke(&api()?, format, name).await,
            Self::Show => show(&api()?, format).await,
            Self::ResetAdmin(database) => reset_admin(globals, format, database).await,
        }
    }
}

async fn create(api: &Api, format: Format, request: CreateTokenRequest) -> Result {
    let made = api.ask(api.access().create_token(request)).await?;
    let token = made.token.clone().unwrap_or_default();
    let until = time::instant(token.expires_at).map(|at| format!(", until {}", time::local(at)));
    let what = format!("{} for {}{}", token.role().as_str_name(), apps(&token), until.unwrap_or_default());
    output::say(format!("Created {}: {what}. Keep the token, as it is not shown again.", token.name));
    format.show_secret(&made, &made.secret)
}

async fn list(api: &Api, format: Format) -> Result {
    let list = api.ask(api.access().list_tokens(ListTokensRequest {})).await?;
    let mut table = Table::new(&["NAME", "ROLE", "APPS", "EXPIRES", "CREATED", "BY"]);
    for token in &list.tokens {
        let created = time::instant(token.created_at).map(time::from_now).unwrap_or_default();
        let [name, role, by] = [&token.name, token.role().as_str_name(), &token.created_by].map(Line::from);
        table.row([name, role, apps(token).into(), expiry(token), created.into(), by]);
    }
    format.show(&list, || output::print_table(table, "No tokens."))
}

async fn revoke(api: &Api, format: Format, name: String) -> Result {
    let token = api.ask(api.access().revoke_token(RevokeTokenRequest { name })).await?;
    output::say(format!("Revoked {}. Within seconds every node refuses it, and drops its workers.", token.name));
    format.show_json(&token)
}

async fn show(api: &Api, format: Format) -> Result {
    let token = api.ask(api.access().get_own_token(GetOwnTokenRequest {})).await?;
    let mut fields = Fields::default();
    fields.add("token", Line::toned(Tone::Strong, &token.name));
    fields.add("role", token.role().as_str_name());
    fields.add("apps", apps(&token));
    fields.add("expires", token.expires_at.map_or_else(|| "never".into(), |at| time::moment(Some(at))));
    fields.add("created", time::moment(token.created_at));
    fields.add("by", &token.created_by);
    format.show(&token, || output::print(fields.lines()))
}

async fn reset_admin(globals: &Globals, format: Format, database: serve::Database) -> Result {
    if globals.url.is_some() {
        let text = "this command goes to the database, not to a --url; name the center's --database or --data-dir";
        return Err(Error::Input(text.into()));
    }
    // A file that could not be replaced is only logged.
    process::log_from(LevelFilter::WARN);
    let data_dir = serve::data_dir(globals)?;
    let secret = reset_admin_token(database.url.as_deref(), &data_dir, globals.allow_cleartext).await?;
    let place =
        database.url.map_or_else(|| format!("the database in {}", data_dir.display()), |_| "that database".into());
    output::say(format!("Replaced the admin token of {place}. Within seconds every node refuses the old one."));
    let made = CreateTokenResponse { token: None, secret };
    format.show_secret(&made, &made.secret)
}

fn apps(token: &Token) -> String {
    if token.apps.is_empty() { "every app".into() } else { token.apps.join(",") }
}

fn expiry(token: &Token) -> Line {
    match time::instant(token.expires_at) {
        None => Line::toned(Tone::Quiet, "never"),
        Some(at) if at <= Timestamp::now() => Line::toned(Tone::Bad, "expired"),
        Some(at) => time::from_now(at).into(),
    }
}
