//! The nodes of a cluster: their table, and what about them needs a person.

use std::time::Duration;

use tierce_proto::{Node, Status, node::State};

use crate::output::{Line, Table, Tone, headline, step, time};

/// Runs start this much early or late on such a node, and synchronised clocks are far closer.
const NOTABLE_SKEW: Duration = Duration::from_secs(1);

/// Whether other nodes can join. Where none can, nodes and owners are not worth showing.
pub fn is_cluster(status: &Status) -> bool {
    status.database != "sqlite"
}

pub fn table(status: &Status) -> Table {
    let versions_differ = status.nodes.iter().any(|node| node.version != status.version);
    let version = versions_differ.then_some("VERSION");
    let header: Vec<_> = ["NODE", "ADDRESS", "HOST", "STATE", "APPS", "SKEW"].into_iter().chain(version).collect();
    let mut table = Table::new(&[&header[..], &[""]].concat());
    for node in &status.nodes {
        let mut row = [&node.id, &node.address, &node.host].map(Line::from).to_vec();
        row.extend([state(node), node.apps.to_string().into(), skew(node)]);
        row.extend(versions_differ.then(|| Line::from(&node.version)));
        row.extend((node.id == status.node).then(|| Line::toned(Tone::Quiet, "answered")));
        table.row(row);
    }
    table
}

/// One paragraph for each matter.
pub fn notices(status: &Status) -> Vec<Vec<Line>> {
    let mut notices = Vec::new();
    for node in &status.nodes {
        let name = format!("node {} on {}", node.address, node.host);
        match node.state() {
            State::Lost => notices.push(lost(&name)),
            _ => notices.extend(wrong_clock(&name, node).into_iter().chain(cut_off(&name, node, &status.nodes))),
        }
    }
    notices
}

fn lost(name: &str) -> Vec<Line> {
    let cause = format!("{name} is lost: it has stopped, frozen or lost the database");
    let advice = "Its apps go to the others. Look at its log, and start it again; if it is gone for good,\n\
                  this notice ends after ten minutes.";
    [headline(Tone::Bad, &cause), step(advice, [])].concat()
}

fn cut_off(name: &str, node: &Node, all: &[Node]) -> Option<Vec<Line>> {
    let error_of = |caller: &Node| {
        let failure = caller.unreachable.iter().find(|peer| peer.id == node.id)?;
        Some(format!("\nfrom {}: {}", caller.address, failure.error))
    };
    // What a lost node last said of its peers is out of date.
    let errors: String = all.iter().filter(|caller| caller.state() != State::Lost).filter_map(error_of).collect();
    let advice = "Requests for its apps fail there. Check the firewall, and start it with a --listen and\n\
                  an --advertise that the others can reach.";
    (!errors.is_empty())
        .then(|| [headline(Tone::Bad, &format!("{name} cannot be reached{errors}")), step(advice, [])].concat())
}

fn wrong_clock(name: &str, node: &Node) -> Option<Vec<Line>> {
    let (size, is_behind) = skew_of(node);
    let (tone, effect) = match node.state() {
        State::Skewed => (Tone::Bad, "It owns no app while another node is live."),
        _ if size < NOTABLE_SKEW => return None,
        _ => (Tone::Warning, "Its apps fire by its own clock."),
    };
    let direction = if is_behind { "behind" } else { "ahead of" };
    let cause = format!("the clock of {name} is {} {direction} the database's", time::rough(size));
    let advice = format!("{effect} Synchronise both machines, as with NTP.");
    Some([headline(tone, &cause), step(&advice, [])].concat())
}

/// How far the clock is from the database's, and whether it is behind.
fn skew_of(node: &Node) -> (Duration, bool) {
    let prost_types::Duration { seconds, nanos } = node.skew.unwrap_or_default();
    let size = Duration::from_secs(seconds.unsigned_abs()) + Duration::from_nanos(nanos.unsigned_abs().into());
    (size, seconds < 0 || nanos < 0)
}

fn skew(node: &Node) -> Line {
    let (size, is_behind) = skew_of(node);
    let text = format!("{}{}", if is_behind { '-' } else { '+' }, time::rough(size));
    match size.as_millis() {
        _ if node.state() == State::Lost => Line::default(),
        0 => Line::toned(Tone::Quiet, "0"),
        _ if size < NOTABLE_SKEW => Line::toned(Tone::Quiet, text),
        _ => Line::toned(Tone::Warning, text),
    }
}

fn state(node: &Node) -> Line {
    let tone = match node.state() {
        State::Live => Tone::Good,
        State::Leaving | State::Unspecified => Tone::Warning,
        State::Lost | State::Skewed => Tone::Bad,
    };
    Line::toned(tone, node.state().as_str_name())
}
