//! What an apply's plan allows, for one app and for all.

use tierce_proto::{self as pb, change::Action};

use super::{Refusal, digest};

/// Stands for all that `changes` delete.
pub fn deletions(changes: &[pb::Change]) -> String {
    let deleted = changes.iter().filter(|change| change.action() == Action::Delete);
    format!("{:016x}", digest(deleted.flat_map(|change| [change.kind().as_str_name(), &change.name])))
}

/// Refuses a plan that has a problem, or whose deletions are not those that were `shown`, if any were.
pub fn check_plan(plan: &pb::Plan, shown: &str) -> Result<(), Refusal> {
    if let Some(problem) = plan.problems.first() {
        let (kind, name) = (problem.kind().as_str_name(), crate::schedule::quoted(&problem.name));
        return Err(Refusal::Invalid(format!("{kind} {name}: {}", problem.message)));
    }
    if !shown.is_empty() && shown != plan.deletions {
        return Err(Refusal::Conflict("what would be deleted has changed since it was shown; look again".into()));
    }
    Ok(())
}
