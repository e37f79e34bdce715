//! The check, after the timed part, that speed cost nothing.

use std::collections::HashSet;

use uuid::Uuid;

use crate::Result;
use crate::app::{App, Entry};
use crate::pace::until;

/// Lets the work run out, then holds the handler's entries against the history.
pub async fn check(app: &App) -> Result {
    app.pause_tasks().await?;
    until("every run to be recorded", async || Ok(app.unfinished().await? == 0)).await?;
    let history = app.succeeded().await?;
    compare(&app.entries(), &history)?;
    eprintln!("checked: each of {} runs was entered once and is in the history", history.len());
    Ok(())
}

fn compare(entries: &[Entry], history: &[Uuid]) -> Result<(), String> {
    let (mut runs, mut slots) = (HashSet::new(), HashSet::new());
    for Entry { run, task, slot, .. } in entries {
        if !runs.insert(run) {
            return Err(format!("run {run} was entered twice"));
        }
        if task.is_some_and(|task| !slots.insert((task, slot))) {
            return Err(format!("run {run} repeats a slot"));
        }
    }
    if let Some(run) = history.iter().find(|run| !runs.remove(run)) {
        return Err(format!("run {run} is in the history more often than it was entered"));
    }
    runs.iter().next().map_or(Ok(()), |run| Err(format!("run {run} was entered, and is not in the history")))
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    /// Each entry is a run and its task, and all share one slot.
    fn verdict(entries: &[(u128, Option<u32>)], history: &[u128]) -> String {
        let entry = |&(run, task)| Entry { run: Uuid::from_u128(run), task, slot: UNIX_EPOCH, at: UNIX_EPOCH };
        let history: Vec<_> = history.iter().copied().map(Uuid::from_u128).collect();
        compare(&entries.iter().map(entry).collect::<Vec<_>>(), &history).err().unwrap_or_default()
    }

    #[test]
    fn doubled_and_missing_runs_are_found() {
        assert_eq!(verdict(&[(1, None), (2, None), (3, Some(0))], &[3, 2, 1]), "");
        assert!(verdict(&[(1, None), (1, None)], &[1]).contains("entered twice"));
        assert!(verdict(&[(1, Some(0)), (2, Some(0))], &[1, 2]).contains("repeats a slot"));
        assert!(verdict(&[(1, None)], &[1, 2]).contains("more often"));
        assert!(verdict(&[(1, None), (2, None)], &[1]).contains("not in the history"));
    }
}
