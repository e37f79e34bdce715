//! The order in which to act on many runs, so that none starts or overtakes by accident.

use std::{cmp::Reverse, collections::HashMap};

use tierce_proto::Run;

/// Enough calls at once for the center to commit them in groups.
pub const CONCURRENCY: usize = 256;

/// The order of work. Chains go side by side, and the runs of one chain, which share a subject, one after another.
///
/// Retried runs should start in their first order. Ending goes the other way, or each run that ended would let
/// the next in its line start. The first in a subject's line goes last even if a retry has put older runs behind it.
pub fn chains(runs: &[Run], ends_them: bool) -> Vec<Vec<&Run>> {
    let mut runs: Vec<_> = runs.iter().collect();
    if ends_them {
        runs.sort_by_key(|&run| Reverse((run.subject.as_ref().is_some_and(|subject| subject.is_behind), &run.id)));
    } else {
        runs.sort_by_key(|&run| &run.id);
    }
    let (mut chains, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for run in runs {
        let subject = run.subject.as_ref().map(|subject| (&subject.endpoint, &subject.name));
        let place = subject.map_or(chains.len(), |subject| *places.entry(subject).or_insert(chains.len()));
        match chains.get_mut(place) {
            Some(chain) => chain.push(run),
            None => chains.push(vec![run]),
        }
    }
    chains
}

#[cfg(test)]
mod tests {
    use tierce_proto::Subject;

    use super::*;

    /// Each run is its id, its subject and whether it is behind another.
    fn order(ends_them: bool, runs: &[(&str, &str, bool)]) -> Vec<String> {
        let run = |&(id, name, is_behind): &(&str, &str, bool)| {
            let subject = (!name.is_empty()).then(|| Subject { name: name.into(), is_behind, ..Subject::default() });
            Run { id: id.into(), subject, ..Run::default() }
        };
        let runs: Vec<_> = runs.iter().map(run).collect();
        chains(&runs, ends_them).iter().map(|chain| chain.iter().map(|run| run.id.as_str()).collect()).collect()
    }

    #[test]
    fn a_subject_is_ended_newest_first_and_retried_oldest_first() {
        let runs = [("3", "a", true), ("1", "a", false), ("2", "", false), ("5", "a", true), ("4", "", false)];
        assert_eq!(order(true, &runs), ["531", "4", "2"]);
        assert_eq!(order(false, &runs), ["135", "2", "4"]);
    }

    #[test]
    fn the_first_in_line_is_ended_last_whatever_its_age() {
        let runs = [("1", "a", true), ("2", "a", false), ("3", "a", true), ("4", "b", false)];
        assert_eq!(order(true, &runs), ["312", "4"]);
    }
}
