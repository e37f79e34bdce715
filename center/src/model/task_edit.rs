use tierce_proto::TaskSpec;

use super::{Refusal, with_fields};

/// `old` with the named `fields` taken from `new`. What the center inferred from a replaced field goes with it.
pub fn edited_spec(old: &TaskSpec, new: &TaskSpec, fields: &[String]) -> Result<TaskSpec, Refusal> {
    let names = |field: &str| fields.iter().any(|named| named == field);
    let mut kept = old.clone();
    let sets_schedule = [("cron", &new.cron), ("every", &new.every), ("delay", &new.delay), ("at", &new.at)]
        .iter()
        .any(|(field, text)| names(field) && !text.is_empty());
    let follows = names("after") && !new.after.is_empty();
    if sets_schedule || follows || names("manual") && new.manual {
        (kept.cron, kept.every, kept.delay, kept.at, kept.manual, kept.after) = Default::default();
    }
    if (kept.after.is_empty() || names("after")) && !follows {
        (kept.on, kept.per) = Default::default();
    }
    if names("shards") && new.shards > 0 || names("broadcast") && new.broadcast {
        (kept.shards, kept.broadcast) = Default::default();
    }
    if names("types") || names("args") && new.args.len() != old.args.len() {
        kept.call.truncate(old.call.find('(').unwrap_or(old.call.len()));
    }
    if names("http") && !new.http.is_empty() {
        (kept.call, kept.args, kept.route, kept.labels, kept.on_lost, kept.shards, kept.broadcast) = Default::default();
    }
    if names("call") && !new.call.is_empty() {
        (kept.http, kept.method, kept.headers, kept.body, kept.expect_text, kept.expect_json) = Default::default();
    }

    let mut spec = with_fields("TaskSpec", &kept, new, fields)?;
    if !names("dialect") && !spec.cron.split_whitespace().eq(old.cron.split_whitespace()) {
        spec.dialect.clear();
    }
    if !names("reduce") && spec.shards == 0 && !spec.broadcast {
        spec.reduce.clear();
    }
    Ok(spec)
}
