//! What a handler does, as a line of text.
//!
//! A script has a step for each attempt, and repeats its last: `2s fail; 1s ok`. Shards and children may each have
//! their own in the same way: `0s ok / 1s fail`. After `>` comes the script of the children that a step fans out.
//!
//! A step ends in `ok`, `fail`, `permanent`, `snooze` or `flaky`, which is permanent for one slot and attempt in three.
//! Other words may follow: `stubborn` ignores timeouts and cancellation, `returns=7` gives a result, and `fan=5` stages
//! five children, in chunks of two with `chunk=2`, and with `reduce` names `job.sum()`. The rest are only marks.

use std::{collections::VecDeque, time::Duration};

use tierce_center::schedule::parse_duration;
use tierce_proto::{self as pb, outcome::Kind};

pub struct Step {
    words: Vec<String>,
    for_children: String,
}

impl Step {
    pub fn of(script: &str, invocation: &pb::Invocation) -> Self {
        let (own, for_children) = script.split_once('>').unwrap_or((script, ""));
        let of_shard = own.split('/').take(invocation.shard.map_or(0, |shard| shard.index as usize) + 1).last();
        let step = of_shard.unwrap().split(';').take(invocation.attempt as usize).last().unwrap();
        Self { words: step.split_whitespace().map(String::from).collect(), for_children: for_children.into() }
    }

    pub fn takes(&self) -> Duration {
        parse_duration(&self.words[0]).unwrap()
    }

    pub fn kind(&self, invocation: &pb::Invocation) -> Kind {
        match &*self.words[1] {
            "flaky" if (invocation.scheduled_at.unwrap().seconds + i64::from(invocation.attempt)) % 3 == 0 => {
                Kind::Permanent
            }
            "ok" | "flaky" => Kind::Succeeded,
            "fail" => Kind::Failed,
            "permanent" => Kind::Permanent,
            "snooze" => Kind::Snoozed,
            word => panic!("no step ends in {word}"),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|it| it == word)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }

    pub fn chunks(&self, worker: &str, invocation: &pb::Invocation) -> VecDeque<pb::StageRequest> {
        let Some(count) = self.number("fan") else { return VecDeque::new() };
        let args = vec![serde_json::to_string(&self.for_children).unwrap()];
        let children = vec![pb::Submission { call: "job.run".into(), args, ..Default::default() }; count];
        let reduce = self.has("reduce").then(|| pb::Submission { call: "job.sum".into(), ..Default::default() });
        let request = |(children, chunk): (&[_], _)| pb::StageRequest {
            app: "shop".into(),
            worker_id: worker.into(),
            run_id: invocation.run_id.clone(),
            attempt: invocation.attempt,
            chunk,
            children: children.to_vec(),
            reduce: reduce.clone(),
        };
        children.chunks(self.number("chunk").unwrap_or(1000)).zip(0..).map(request).collect()
    }
}
