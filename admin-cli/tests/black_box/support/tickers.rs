//! Tasks that are due every second, and the check that the workers saw each of their slots once.

use std::collections::{BTreeMap, HashSet};

use futures_util::future::try_join_all;
use tierce_proto::tasks_client::TasksClient;
use tierce_proto::{CreateTaskRequest, PauseTaskRequest, TaskSpec};
use tierce_rig::until;
use tonic::Response;

use super::scene::Front;
use super::{Scene, now, second, story};

/// Each task's name, which is also its argument, and its first slot.
pub struct Tickers(BTreeMap<String, i64>);

impl Tickers {
    /// Creates `APP/tick-0` and so on, `each` for every app.
    pub fn create(scene: &Scene<impl Front>, apps: &[&str], each: usize) -> Self {
        let tasks = TasksClient::new(scene.connection());
        let create = async |name: String| {
            let (call, cron, overlap) = ("probe.echo".into(), "* * * * * *".into(), "allow".into());
            let spec =
                TaskSpec { name: name.clone(), args: vec![name.clone()], call, cron, overlap, ..Default::default() };
            let task = tasks.clone().create_task(CreateTaskRequest { spec: Some(spec), ..Default::default() }).await?;
            Ok::<_, tonic::Status>((name, second(task.into_inner().revised_at) + 1))
        };
        let names = apps.iter().flat_map(|app| (0..each).map(move |index| format!("{app}/tick-{index}")));
        Self(scene.answer(async { try_join_all(names.map(create)).await.map(Response::new) }).into_iter().collect())
    }

    /// Waits until each has run a slot that is still to come.
    #[track_caller]
    pub fn until_fired(&self, scene: &Scene<impl Front>) {
        self.until_fired_after(scene, now());
    }

    #[track_caller]
    pub fn until_fired_after(&self, scene: &Scene<impl Front>, second: i64) {
        until("every task to fire", || {
            let fired: HashSet<_> =
                scene.journal.entries().into_iter().filter(|line| line.slot > second).map(|line| line.note).collect();
            self.0.keys().all(|name| fired.contains(name))
        });
    }

    /// Ends the firing. Asserts that the workers saw every slot once, and that each run took one attempt.
    #[track_caller]
    pub fn audit(self, scene: &Scene<impl Front>) {
        self.until_fired(scene);
        let tasks = TasksClient::new(scene.connection());
        let request = |name: &String| PauseTaskRequest { name: name.clone(), ..Default::default() };
        let pause = async |name| tasks.clone().pause_task(request(name)).await;
        scene.answer(async { try_join_all(self.0.keys().map(pause)).await.map(Response::new) });
        scene.until_idle();

        let entries = scene.journal.entries();
        for (name, &first) in &self.0 {
            let mut slots: Vec<_> = entries.iter().filter(|line| line.note == *name).map(|line| line.slot).collect();
            slots.sort_unstable();
            assert_eq!(slots, Vec::from_iter((first..).take(slots.len())), "the slots of {name}");
        }
        for run in scene.runs().iter().filter(|run| self.0.contains_key(&run.task)) {
            assert_eq!(story(run), "succeeded: succeeded", "{run:#?}");
        }
        scene.audit();
    }
}
