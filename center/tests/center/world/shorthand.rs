//! Lets tests read as data.

use std::time::Duration;

use sea_orm::{ConnectionTrait, Database};
use tierce_center::{
    model::{State, instant},
    schedule::parse_duration,
    store::{Member, RunFilter},
};
use tierce_proto as pb;

use super::{Entry, START, Worker, World};

/// A task of `job.run`, from `field=value` pairs with `|` between them.
pub fn spec(name: &str, fields: &str) -> pb::TaskSpec {
    let mut spec = pb::TaskSpec {
        name: format!("shop/{name}"),
        call: "job.run".into(),
        args: vec!["0s ok".into()],
        ..Default::default()
    };
    for (field, value) in fields.split('|').filter_map(|pair| pair.trim().split_once('=')) {
        let value = value.to_owned();
        match field {
            "script" => spec.args = vec![value],
            "manual" => spec.manual = true,
            "call" => spec.call = value,
            "cron" => spec.cron = value,
            "dialect" => spec.dialect = value,
            "zone" => spec.zone = value,
            "every" => spec.every = value,
            "delay" => spec.delay = value,
            "at" => spec.at = value,
            "tiers" => spec.tiers = value,
            "timeout" => spec.timeout = value,
            "overlap" => spec.overlap = value,
            "catch_up" => spec.catch_up = value,
            "description" => spec.description = value,
            _ => panic!("no field {field}"),
        }
    }
    spec
}

pub fn create(name: &str, fields: &str) -> pb::CreateTaskRequest {
    pb::CreateTaskRequest { spec: Some(spec(name, fields)), ..Default::default() }
}

pub fn edit(name: &str, fields: &str) -> pb::EditTaskRequest {
    let named = fields
        .split('|')
        .filter_map(|pair| pair.trim().split_once('='))
        .map(|(field, _)| if field == "script" { "args" } else { field }.to_owned());
    pb::EditTaskRequest { spec: Some(spec(name, fields)), fields: named.collect(), force: false }
}

pub fn pause(name: &str) -> pb::PauseTask {
    pb::PauseTask { name: task(name).to_string() }
}

pub fn resume(name: &str) -> pb::ResumeTask {
    pb::ResumeTask { name: task(name).to_string() }
}

pub fn delete(name: &str) -> pb::DeleteTask {
    pb::DeleteTask { name: task(name).to_string() }
}

pub fn member(id: &str) -> Member {
    let node = pb::Node { address: format!("{id}:7420"), state: pb::node::State::Live.into(), ..Default::default() };
    Member { id: id.parse().unwrap(), beat: 0, node, secret: "secret".into(), certificate: String::new() }
}

pub fn trigger(name: &str) -> pb::TriggerTaskRequest {
    pb::TriggerTaskRequest { name: format!("shop/{name}"), slot: String::new() }
}

pub fn task(name: &str) -> tierce_center::model::TaskName {
    format!("shop/{name}").parse().unwrap()
}

pub fn submission(script: &str, tiers: &str) -> pb::Submission {
    pb::Submission { call: "job.run".into(), args: vec![script.into()], tiers: tiers.into(), ..Default::default() }
}

pub fn submit(runs: impl IntoIterator<Item = pb::Submission>) -> pb::SubmitRequest {
    pb::SubmitRequest { app: "shop".into(), runs: runs.into_iter().collect(), bare_strings: true, zone: String::new() }
}

pub const HOOK: &str = "https://erp.example/hook";
pub const URI: &str = "erp://orders/status";

pub fn callback(to: &str, script: &str) -> pb::Callback {
    pb::Callback {
        request: Some(pb::HttpRequest { to: to.into(), body: script.into(), ..Default::default() }),
        ..Default::default()
    }
}

pub fn send(callbacks: impl IntoIterator<Item = pb::Callback>) -> pb::SendRequest {
    pb::SendRequest { app: "shop".into(), callbacks: callbacks.into_iter().collect(), zone: String::new() }
}

/// With a lease of 10 s.
pub fn prepare(key: &str, microsecond: u32) -> pb::PrepareRequest {
    let timestamp = format!("2027-01-01T00:00:00.{microsecond:06}Z");
    pb::PrepareRequest { uri: URI.into(), key: key.into(), timestamp, lease: "10s".into(), ..Default::default() }
}

pub fn cancel(id: &str) -> pb::CancelRunRequest {
    pb::CancelRunRequest { id: id.into(), note: String::new() }
}

pub fn retry(id: &str) -> pb::RetryRunRequest {
    pb::RetryRunRequest { id: id.into(), ..Default::default() }
}

/// A run's state, then its attempts': `succeeded: failed succeeded`.
pub fn story(run: &pb::Run) -> String {
    let attempts: Vec<_> = run.attempts.iter().map(|attempt| attempt.state().as_str_name()).collect();
    format!("{}: {}", run.state().as_str_name(), attempts.join(" ")).trim_end().to_owned()
}

impl World {
    pub fn start_worker(&mut self, address: &str, capacity: usize) {
        self.workers.push(Worker::new(format!("w{}", self.workers.len()), address, capacity));
    }

    pub async fn add_worker(&mut self, address: &str, capacity: usize) {
        self.start_worker(address, capacity);
        self.pass(Duration::ZERO).await;
    }

    pub async fn wait(&mut self, time: &str) {
        self.pass(parse_duration(time).unwrap()).await;
    }

    /// Keeps the center down for `time`, in which nothing else happens either.
    pub async fn away(&mut self, time: &str) {
        self.crash();
        self.elapsed += parse_duration(time).unwrap();
        self.restart().await;
        self.pass(Duration::ZERO).await;
    }

    pub async fn submit_one(&mut self, submission: pb::Submission) -> String {
        self.ask(submit([submission])).await.unwrap().runs.remove(0).id
    }

    pub async fn send_one(&mut self, callback: pb::Callback) -> String {
        self.ask(send([callback])).await.unwrap().runs.remove(0).id
    }

    /// The run of each HTTP request so far.
    pub fn requested(&self) -> Vec<&str> {
        self.receiver.journal.iter().map(|request| &*request.run).collect()
    }

    pub async fn run(&mut self, id: &str) -> pb::Run {
        self.ask(pb::ExplainRuns { ids: vec![id.into()] }).await.unwrap().runs.remove(0)
    }

    /// Every stored run that passes `filter`, oldest first, read `page_size` at a time.
    pub async fn list(&self, mut filter: RunFilter, page_size: usize) -> Vec<pb::Run> {
        let mut runs = Vec::new();
        loop {
            let (page, next) = self.store.list_runs(&filter, page_size).await.unwrap();
            runs.extend(page);
            filter.page = next;
            if next.is_none() {
                runs.reverse();
                return runs;
            }
        }
    }

    pub async fn runs(&self) -> Vec<pb::Run> {
        self.list(RunFilter::default(), 1000).await
    }

    /// What became of a task's slots, each as its second since the start: `1:succeeded 2..4:skipped`.
    pub async fn slots(&self, name: &str) -> String {
        let second = |at| instant::from_proto(at).unwrap().as_second() - START.as_second();
        let describe = |run: &pb::Run| match run.skipped_slots {
            0 | 1 => format!("{}:{}", second(run.scheduled_at), run.state().as_str_name()),
            _ => format!("{}..{}:skipped", second(run.scheduled_at), second(run.skipped_through)),
        };
        let runs = self
            .list(RunFilter { app: Some(self.app.clone()), task: Some(task(name)), ..Default::default() }, 1000)
            .await;
        runs.iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    pub async fn count(&self, state: State) -> usize {
        self.list(RunFilter { state: Some(state), ..Default::default() }, 1000).await.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.workers.iter().flat_map(|worker| &worker.journal)
    }

    /// The whole seconds since the start at which handlers were entered.
    pub fn entered_at(&self) -> Vec<u64> {
        self.entries().map(|entry| instant::after(START, entry.began).as_second().abs_diff(START.as_second())).collect()
    }

    /// Changes the database behind the center's back.
    pub async fn tamper(&self, url: Option<&str>, sql: &str) {
        let sqlite = format!("sqlite:{}", self.folder.path().join("tierce.db").display());
        Database::connect(url.unwrap_or(&sqlite)).await.unwrap().execute_unprepared(sql).await.unwrap();
    }
}
