//! Ledger entries, for people.

use tierce_center::schedule::format_duration;
use tierce_proto::{LedgerEntry, ledger_entry::State};

use crate::output::{Fields, Line, Table, Tone, time};

pub fn table(entries: &[LedgerEntry]) -> Table {
    let mut table = Table::new(&["APP", "URI", "KEY", "STATE", "TIMESTAMP", "UPDATED"]);
    for entry in entries {
        let updated = time::instant(entry.updated_at).map(time::from_now).unwrap_or_default();
        let [app, uri, key] = [&entry.app, &entry.uri, &entry.key].map(Line::from);
        table.row([app, uri, key, state(entry), timestamp(entry).into(), updated.into()]);
    }
    table
}

pub fn details(entry: &LedgerEntry) -> Vec<Line> {
    let mut fields = Fields::default();
    fields.add("app", &entry.app);
    fields.add("uri", Line::toned(Tone::Strong, &entry.uri));
    fields.add("key", Line::toned(Tone::Strong, &entry.key));
    let meaning = match entry.state() {
        State::Processing => "  a ticket holds it",
        State::Unknown => "  the call may have gone through",
        State::Completed | State::Failed | State::Unspecified => "",
    };
    fields.add("state", state(entry).quiet(meaning));
    fields.add("timestamp", timestamp(entry));
    fields.add("updated", time::moment(entry.updated_at));
    let lease = time::duration(entry.lease).filter(|lease| !lease.is_zero());
    fields.add("lease", lease.map(format_duration).unwrap_or_default());
    fields.add("prepared by", &entry.prepared_by);
    fields.lines()
}

/// How an entry stands after a change.
pub fn outcome(entry: &LedgerEntry) -> Line {
    Line::from(format!("{} {} is ", entry.uri, entry.key)).join(state(entry)).plain(".")
}

fn timestamp(entry: &LedgerEntry) -> String {
    time::instant(entry.timestamp).map(time::precise).unwrap_or_default()
}

fn state(entry: &LedgerEntry) -> Line {
    let tone = match entry.state() {
        State::Completed => Tone::Good,
        State::Processing => Tone::Active,
        State::Unknown => Tone::Warning,
        State::Failed => Tone::Bad,
        State::Unspecified => Tone::Quiet,
    };
    Line::toned(tone, entry.state().as_str_name())
}
