//! How a trouble is put to people.

use tierce_proto::{self as pb, trouble::Kind};

use crate::model::wording::count;

/// What has the trouble: `shop/nightly`, `shop/billing.settle(date)`, `endpoint shop/erp` or `app shop`.
pub fn subject(trouble: &pb::Trouble) -> String {
    match trouble {
        pb::Trouble { task, .. } if !task.is_empty() => task.clone(),
        pb::Trouble { app, handler, .. } if !handler.is_empty() => format!("{app}/{handler}"),
        pb::Trouble { endpoint, .. } if !endpoint.is_empty() => format!("endpoint {endpoint}"),
        pb::Trouble { app, .. } => format!("app {app}"),
    }
}

/// What is wrong and where, in a few words.
pub fn summary(trouble: &pb::Trouble) -> String {
    let (subject, times) = (subject(trouble), trouble.count);
    match trouble.kind() {
        Kind::Stopped | Kind::Unspecified => format!("{subject} has stopped"),
        Kind::NoWorker => format!("{subject} has no worker"),
        Kind::Parked => format!("{subject} has {}", count(times, "parked run")),
        Kind::Failed if times > 1 => format!("{subject} has failed {times} times in a row"),
        Kind::Failed => format!("{subject} has failed"),
        Kind::Slow => format!("{subject} is running too long"),
        Kind::Overdue => format!("{subject} is overdue"),
        Kind::Skipping => format!("{subject} has skipped {}", count(times, "slot")),
        Kind::Backlog => format!("{subject} has a backlog of {}", count(times, "run")),
    }
}

/// The console's page that shows the most of it.
pub fn path(trouble: &pb::Trouble) -> String {
    match trouble {
        pb::Trouble { run_id, .. } if !run_id.is_empty() => format!("/runs/{run_id}"),
        pb::Trouble { task, .. } if !task.is_empty() => format!("/tasks/{task}"),
        _ => "/".into(),
    }
}
