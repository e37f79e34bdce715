//! What the demo prints above its runs.

use std::{env, path::Path};

use crate::output::{Line, Tone, quote};

const COMMANDS: [&str; 9] = [
    "tierce console",
    "tierce status",
    "tierce task show shop/sync-stock",
    "tierce task show shop/report",
    "tierce call shop/billing.settle 2027-03-01 42",
    "tierce task create shop/tick --call billing.settle --arg '{{slot}}' --every 3s",
    "tierce ledger list",
    "tierce endpoint show shop/erp",
    "tierce run retry --endpoint shop/erp --state parked",
];

pub fn lines(url: &str, console: &str, data_dir: &Path) -> Vec<Line> {
    let mut lines = vec![
        Line::toned(Tone::Strong, "Tierce is running").plain(format!(" at {url}, with the sample app shop.")),
        Line::from("shop/settlement runs in four shards, and shop/report then reads their results."),
        Line::from("The shop's ERP is flaky: order-7 gets through, and order-8 parks until you retry it."),
        Line::default(),
        Line::toned(Tone::Strong, "Open the console: ").and(Tone::Active, console),
        Line::default(),
        Line::toned(Tone::Quiet, "Ctrl-C stops it. Try these in another terminal:"),
        Line::default(),
    ];
    let data_dir = data_dir.to_string_lossy();
    let mut commands = vec![format!("export TIERCE_URL={} TIERCE_DATA_DIR={}", quote(url), quote(&data_dir))];
    commands.extend(folder_off_path().map(|folder| format!("export PATH={}:\"$PATH\"", quote(&folder))));
    commands.extend(env::var_os("TIERCE_TOKEN").map(|_| "unset TIERCE_TOKEN".into()));
    commands.extend(COMMANDS.map(String::from));
    lines.extend(commands.iter().map(|command| Line::toned(Tone::Active, command).indent(2)));
    lines.push(Line::default());
    lines
}

/// The program's folder, unless a shell found the program by its bare name. `cargo run` gives a path.
fn folder_off_path() -> Option<String> {
    env::args_os().next().filter(|name| Path::new(name).components().count() > 1)?;
    Some(env::current_exe().ok()?.parent()?.to_string_lossy().into_owned())
}
