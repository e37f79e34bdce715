//! Seeded histories of faults, held against promises 1 to 4 and the rules on where and when a run goes.
//!
//! `TIERCE_SEEDS=17` repeats one, and `TIERCE_SEEDS=0..500` tries more.

mod checks;
mod family_checks;
mod history;
mod rule_checks;
mod rules;

use std::{ops::Range, panic::AssertUnwindSafe};

use futures_util::FutureExt;

use crate::world::World;
use history::History;

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("TIERCE_SEEDS") else { return 0..12 };
    let number = |text: &str| text.parse::<u64>().expect("TIERCE_SEEDS is N or N..M");
    seeds.split_once("..").map_or_else(|| number(&seeds)..number(&seeds) + 1, |(from, to)| number(from)..number(to))
}

#[tokio::test]
async fn the_promises_hold_through_lost_nodes_lost_messages_dying_workers_and_clock_steps() {
    let (mut unseen, mut failed) = (rules::MARKS.to_vec(), Vec::new());
    for seed in seeds() {
        let play = async {
            let history = History::play(seed).await;
            checks::all(&history);
            unseen.retain(|mark| !history.world.entries().any(|entry| entry.step.has(mark)));
        };
        failed.extend(AssertUnwindSafe(play).catch_unwind().await.is_err().then_some(seed));
    }
    assert!(failed.is_empty(), "seeds {failed:?} failed, in that order; repeat one with TIERCE_SEEDS=N");
    assert!(unseen.is_empty() || seeds().count() < 5, "nothing ran with {unseen:?}, so their checks mean nothing");
}

#[tokio::test]
async fn a_seed_repeats_exactly() {
    let (first, second) = (History::play(99).await, History::play(99).await);
    assert!(first.runs == second.runs);
    let World { loads, stale_commits, .. } = first.world;
    assert!(loads > 8 && stale_commits > 0, "{loads} loads and {stale_commits} stale commits hardly try the nodes");
}
