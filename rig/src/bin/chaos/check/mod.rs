//! Holds the journals against the promises. Each file has the rules for one kind of work.

mod attempts;
mod keys;
mod ledger;
mod silences;
mod slots;
mod subjects;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::fault::Fault;
use crate::journal::{Entry, Event, Harm, Line, Millis};

#[derive(Serialize)]
pub struct Figures {
    faults: usize,
    faults_by_kind: BTreeMap<Fault, usize>,
    slots: slots::Figures,
    attempts: attempts::Figures,
    submits: keys::Figures,
    callbacks: keys::Figures,
    deliveries: subjects::Figures,
    ledger: ledger::Figures,
    silences: BTreeMap<Fault, silences::Figures>,
}

/// Returns the figures, and a sentence for each breach. `lines` are in the order of time.
pub fn check(lines: &[Line]) -> (Figures, Vec<String>) {
    let mut breaches: Vec<_> = lines
        .iter()
        .filter_map(|line| match &line.event {
            Event::Broke { what } => Some(what.clone()),
            _ => None,
        })
        .collect();
    let mut faults_by_kind = BTreeMap::new();
    harms(lines).for_each(|(harm, _)| *faults_by_kind.entry(harm.fault).or_default() += 1);
    let figures = Figures {
        faults: harms(lines).count(),
        faults_by_kind,
        slots: slots::check(lines, &mut breaches),
        attempts: attempts::check(lines, &mut breaches),
        submits: keys::check_submits(lines, &mut breaches),
        callbacks: keys::check_callbacks(lines, &mut breaches),
        deliveries: subjects::check(lines, &mut breaches),
        ledger: ledger::check(lines, &mut breaches),
        silences: silences::measure(lines),
    };
    (figures, breaches)
}

/// Each fault, and when it ended.
fn harms(lines: &[Line]) -> impl Iterator<Item = (&Harm, Millis)> {
    lines.iter().filter_map(|line| match &line.event {
        Event::Harmed(harm) => Some((harm, line.at)),
        _ => None,
    })
}

/// Each entry into a handler, and when it was.
fn entries(lines: &[Line]) -> impl Iterator<Item = (&Entry, Millis)> {
    lines.iter().filter_map(|line| match &line.event {
        Event::Entered(entry) => Some((entry, line.at)),
        _ => None,
    })
}
