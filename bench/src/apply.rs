//! Tasks from a file, through the real command, beside another app's that are due every second.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tierce_proto::TaskSpec;
use tierce_rig::{Cli, Folder, quote};
use tokio::task::spawn_blocking;

use crate::Result;
use crate::app::Apps;
use crate::center::{APP, SECOND_APP};
use crate::figures::{Figures, max_late_ms};
use crate::handlers::NOOP;
use crate::pace::{next_second, sleep_until, until};
use crate::schedules::every_second;

const BYSTANDERS: usize = 50;
/// Each apply begins this long before a slot, or a quick one could fall between two.
const LEAD: Duration = Duration::from_millis(100);

/// Each time is the whole command's. The lateness is the worst of any slot from the first apply to the end of the last.
pub async fn apply(cli: &Cli, apps: &Apps, n: usize) -> Result<Figures> {
    let folder = Folder::create();
    let file = folder.join("tasks.yaml");
    fs::write(&file, tasks(n))?;
    let command = format!("apply --json -f {}", quote(&file.to_string_lossy()));
    let bystander = |index| TaskSpec { overlap: "allow".into(), ..every_second(index) };
    let bystanders = apps.create_tasks_in(&[APP.into()], BYSTANDERS, bystander).await?;

    let (mut figures, first) = (Figures::new(), next_second(SystemTime::now() + LEAD));
    for (figure, changes) in [("create_ms", n), ("unchanged_ms", 0)] {
        sleep_until(next_second(SystemTime::now() + LEAD) - LEAD).await;
        let (cli, command, began) = (cli.clone(), command.clone(), Instant::now());
        let output = spawn_blocking(move || cli.run(&command)).await?;
        figures.push((figure, json!(began.elapsed().as_millis())));
        let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        if plan["changes"].as_array().map(Vec::len) != Some(changes) || plan["unchanged"] != n - changes {
            return Err(format!("expected {changes} changes from {output}").into());
        }
    }

    let slots = first..=SystemTime::now().max(first);
    let due = BYSTANDERS * (1 + slots.end().duration_since(first)?.as_secs() as usize);
    let lateness = || apps.lateness(|entry| slots.contains(&entry.slot));
    until("every slot of the other app to start", async || Ok(lateness().len() >= due)).await?;
    figures.push(max_late_ms(&lateness()));
    bystanders.pause().await?;
    Ok(figures)
}

/// They are the second app's, whose worker is there to have the arguments checked against it.
/// They are due on 29 February, at times and in zones that differ.
fn tasks(n: usize) -> String {
    let task = |index: usize| {
        let (minute, hour, zone) = (index % 60, index / 60 % 24, ["UTC", "Asia/Shanghai", "Europe/Berlin"][index % 3]);
        format!(
            "  - name: {SECOND_APP}/task-{index}\n    call: {NOOP}\n    args: [{index}]\n    \
             cron: \"{minute} {hour} 29 2 *\"\n    zone: {zone}\n    tiers: 10s*3,1m\n"
        )
    };
    format!("tasks:\n{}", String::from_iter((0..n).map(task)))
}
