//! The top of the command line, and the way from each command to its code.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;
use tokio::runtime::Builder;

use crate::{
    alert,
    api::Api,
    app, audit, calendar, callback, crontab, definitions, demo, endpoint,
    error::{Error, Result},
    handler, help, ledger, limit,
    output::{self, Format},
    ready, run, schedule, serve, sign_in, status, submit, task, tls, token, worker,
};

/// Tierce holds your services' scheduled tasks, fires each on time, and shows what happened
#[derive(Parser)]
#[command(name = "tierce", version, arg_required_else_help = true)]
#[command(before_help = "
    tierce demo
    tierce serve
    tierce task create shop/nightly --call billing.settle \\
        --arg '{{slot-1d}}' --cron '0 2 * * *' --zone Asia/Shanghai
    tierce call shop/billing.settle 2027-03-01
    tierce callback send shop https://erp.example/orders --body @order.json
    tierce run list --state parked")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

// Most variables are read where they are used, since `demo` must tell a flag from a variable.
#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The center to talk to, or several of its nodes with commas [env: TIERCE_URL] [default: http://127.0.0.1:7420]
    #[arg(long, global = true, value_parser = help::filled())]
    pub url: Option<String>,
    /// The folder of the SQLite database and admin.token [env: TIERCE_DATA_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Trust this CA, in PEM, for an https:// center [env: TIERCE_TLS_CA] [default: the system's]
    #[arg(long, global = true, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// Let tokens and secrets travel between machines without TLS
    #[arg(long, global = true, env = "TIERCE_ALLOW_CLEARTEXT", hide_env_values = true, value_parser = switch)]
    pub allow_cleartext: bool,
    /// Print the API's own message as JSON
    #[arg(long, global = true)]
    json: bool,
}

/// The words that the SDK takes.
fn switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" => Ok(true),
        "false" | "0" | "no" | "" => Ok(false),
        _ => Err("set TIERCE_ALLOW_CLEARTEXT to true or false"),
    }
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Serve(serve::Serve),
    /// Show the center's nodes and apps, and what needs a person
    #[command(before_help = "
        tierce status
        tierce status --url https://tierce.internal:7420 --tls-ca ca.pem --json")]
    Status,
    Console(sign_in::Console),
    Ready(ready::Ready),
    #[command(subcommand)]
    Task(Box<task::Command>),
    Call(Box<submit::Call>),
    Submit(Box<submit::Submit>),
    #[command(subcommand)]
    Callback(Box<callback::Command>),
    #[command(subcommand)]
    Endpoint(Box<endpoint::Command>),
    #[command(subcommand)]
    Ledger(ledger::Command),
    #[command(subcommand)]
    Run(Box<run::Command>),
    #[command(subcommand)]
    Limit(limit::Command),
    #[command(subcommand)]
    Calendar(calendar::Command),
    Export(definitions::Export),
    Diff(definitions::Diff),
    Apply(definitions::Apply),
    /// Print the JSON Schema of the files that `apply` reads, for editors
    #[command(before_help = "tierce schema > tierce.schema.json")]
    Schema,
    #[command(subcommand)]
    Import(crontab::Command),
    #[command(subcommand)]
    Alert(Box<alert::Command>),
    #[command(subcommand)]
    App(app::Command),
    #[command(subcommand)]
    Worker(worker::Command),
    #[command(subcommand)]
    Handler(handler::Command),
    #[command(subcommand)]
    Schedule(schedule::Command),
    #[command(subcommand)]
    Token(token::Command),
    Audit(audit::Audit),
    #[command(subcommand)]
    Tls(tls::Command),
    SampleWorker(demo::SampleWorker),
    /// Print a shell's completion script
    #[command(before_help = "
        tierce completion bash > ~/.local/share/bash-completion/completions/tierce
        tierce completion zsh > ~/.zfunc/_tierce
        tierce completion fish > ~/.config/fish/completions/tierce.fish")]
    Completion {
        /// The shell to write it for
        shell: Shell,
    },
}

impl Cli {
    pub fn execute(self) -> Result {
        let mut runtime = match self.command {
            Command::Serve(_) | Command::Demo(_) | Command::SampleWorker(_) => Builder::new_multi_thread(),
            _ => Builder::new_current_thread(),
        };
        let runtime =
            runtime.enable_all().build().map_err(|error| Error::Failed(format!("cannot start a runtime: {error}")))?;
        let outcome = runtime.block_on(self.dispatch());
        // Dropping the runtime would wait for any name lookup that has outlived its deadline.
        runtime.shutdown_background();
        outcome
    }

    async fn dispatch(self) -> Result {
        let Self { command, globals } = self;
        let format = if globals.json { Format::Json } else { Format::Text };
        let api = || Api::new(&globals);
        match command {
            Command::Demo(demo) => demo.execute(&globals, format).await,
            Command::Serve(serve) => serve.execute(&globals).await,
            Command::Status => status::execute(&api()?, format).await,
            Command::Console(console) => console.execute(&api()?, format).await,
            Command::Ready(ready) => ready.execute(&globals).await,
            Command::Task(command) => command.execute(&api()?, format).await,
            Command::Call(call) => call.execute(&api()?, format).await,
            Command::Submit(submit) => submit.execute(&api()?, format).await,
            Command::Callback(command) => command.execute(&api()?, format).await,
            Command::Endpoint(command) => command.execute(&api()?, format).await,
            Command::Ledger(command) => command.execute(&api()?, format).await,
            Command::Run(command) => command.execute(&api()?, format).await,
            Command::Limit(command) => command.execute(&api()?, format).await,
            Command::Calendar(command) => command.execute(&api()?, format).await,
            Command::Export(export) => export.execute(&api()?, format).await,
            Command::Diff(diff) => diff.execute(&api()?, format).await,
            Command::Apply(apply) => apply.execute(&api()?, format).await,
            Command::Schema => definitions::print_schema(),
            Command::Import(command) => command.execute(format),
            Command::Alert(command) => command.execute(&api()?, format).await,
            Command::App(command) => command.execute(&api()?, format).await,
            Command::Worker(command) => command.execute(api, format).await,
            Command::Handler(command) => command.execute(&api()?, format).await,
            Command::Schedule(command) => command.execute(format),
            Command::Token(command) => command.execute(&globals, format).await,
            Command::Audit(audit) => audit.execute(&api()?, format).await,
            Command::Tls(command) => command.execute(format),
            Command::SampleWorker(worker) => worker.execute(&api()?).await,
            Command::Completion { shell } => {
                // The generator panics on a failed write, so it is given memory instead of stdout.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut help::command(), "tierce", &mut script);
                output::write(&script)
            }
        }
    }
}
