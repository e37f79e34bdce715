//! A key is granted once, any other ticket for it is `uncertain`, and a completion is neither forgotten nor made up.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::journal::{Event, Line, Millis};

#[derive(Default, Serialize)]
pub struct Figures {
    keys: usize,
    uncertain: usize,
    granted_twice: usize,
}

#[derive(Default)]
struct Key {
    grants: usize,
    /// When the last `prepare` that got a ticket began.
    last_asked: Option<Millis>,
    first_completed: Option<Millis>,
}

pub fn check(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let mut figures = Figures::default();
    let mut keys: BTreeMap<&str, Key> = BTreeMap::new();
    for line in lines {
        match &line.event {
            Event::Ticket { key, asked, uncertain } => {
                let key = keys.entry(key).or_default();
                key.last_asked = key.last_asked.max(Some(*asked));
                *if *uncertain { &mut figures.uncertain } else { &mut key.grants } += 1;
            }
            Event::Completed { key } => _ = keys.entry(key).or_default().first_completed.get_or_insert(line.at),
            Event::Duplicate { key } => _ = keys.entry(key).or_default(),
            _ => {}
        }
    }
    for (name, key) in &keys {
        figures.granted_twice += usize::from(key.grants > 1);
        let problem = match (key.last_asked, key.first_completed) {
            _ if key.grants > 1 => "was granted twice",
            (Some(asked), Some(completed)) if asked > completed => "got a ticket after it was completed",
            (None, _) => "was a duplicate, though nobody had a ticket",
            _ => continue,
        };
        breaches.push(format!("the ledger's key {name} {problem}"));
    }
    Figures { keys: keys.len(), ..figures }
}
