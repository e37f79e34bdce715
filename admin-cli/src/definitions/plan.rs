//! What an apply does, for people.

use tierce_proto::{Change, FieldChange, Plan, change::Action};

use crate::output::{Line, Tone};

pub fn lines(plan: &Plan) -> impl Iterator<Item = Line> {
    plan.changes.iter().flat_map(|change| {
        let fields = change.fields.iter().flat_map(field_lines).map(|line| line.indent(4));
        [heading(change)].into_iter().chain(fields)
    })
}

pub fn heading(change: &Change) -> Line {
    let tone = match change.action() {
        Action::Create => Tone::Good,
        Action::Delete => Tone::Bad,
        Action::Edit | Action::Unspecified => Tone::Warning,
    };
    let verb = format!("{} {} ", change.action().as_str_name(), change.kind().as_str_name());
    Line::toned(tone, verb).and(Tone::Strong, &change.name)
}

/// What it was, then what it is: a line for each item of a list.
pub fn field_lines(FieldChange { field, old, new }: &FieldChange) -> Vec<Line> {
    if old == new {
        return vec![Line::toned(Tone::Warning, format!("~ {field}: ")).quiet("a credential changes")];
    }
    let old = old.iter().map(|text| Line::toned(Tone::Bad, format!("- {field}: {text}")));
    old.chain(new.iter().map(|text| Line::toned(Tone::Good, format!("+ {field}: {text}")))).collect()
}

/// Counts the changes, with these words for creations, edits and deletions.
pub fn tally(plan: &Plan, words: [&str; 3]) -> String {
    let count = |action| plan.changes.iter().filter(|change| change.action() == action).count();
    let counts = [Action::Create, Action::Edit, Action::Delete].map(count).into_iter().zip(words);
    let parts = counts.chain([(plan.unchanged as usize, "unchanged")]).filter(|&(count, _)| count > 0);
    Vec::from_iter(parts.map(|(count, word)| format!("{count} {word}"))).join(", ")
}
