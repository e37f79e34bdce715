//! An app's own calls to the center: submits and callbacks, each under a key, tried until they are acknowledged.

use std::time::{Duration, Instant};

use fastrand::Rng;
use tierce_sdk::{Callback, Client, Error, Submission, Submitted};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::journal::{Event, Journal, Message};
use crate::tasks::TIERS;

/// Longer than a worker's lease.
const LONGEST_HANDLER: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub struct Caller {
    pub app: &'static str,
    pub client: Client,
    pub receiver: String,
    pub journal: Journal,
    /// When it begins no more calls.
    pub end: Instant,
}

/// Each kind of call has a loop of its own.
#[derive(Clone, Copy)]
enum Call {
    Submit,
    Guarded,
    Callback,
    InSubject,
}

impl Caller {
    pub fn start(self, loops: &mut JoinSet<()>, rng: &mut Rng) {
        for (call, mean_pause) in
            [(Call::Submit, 400), (Call::Guarded, 2000), (Call::Callback, 800), (Call::InSubject, 600)]
        {
            let (caller, mut rng) = (self.clone(), rng.fork());
            loops.spawn(async move {
                for number in (0..).take_while(|_| Instant::now() < caller.end) {
                    caller.call(call, number, &mut rng).await;
                    sleep(Duration::from_millis(rng.u64(mean_pause / 2..mean_pause * 3 / 2))).await;
                }
            });
        }
    }

    async fn call(&self, call: Call, number: u64, rng: &mut Rng) {
        let app = self.app;
        // A key that is used again, perhaps under another owner, has to give the run that it gave before.
        let earlier = (rng.u8(..5) == 0).then(|| number.saturating_sub(rng.u64(..50)));
        for number in [number].into_iter().chain(earlier) {
            match call {
                Call::Submit => {
                    let longest = LONGEST_HANDLER.min(self.end.saturating_duration_since(Instant::now()));
                    let share = rng.f64();
                    let lasts = if rng.u8(..20) == 0 { longest } else { Duration::from_millis(200) }.mul_f64(share);
                    let work = Submission::new("load.work").arg(lasts.as_millis() as u64).arg(rng.u8(..10) == 0);
                    self.submit(format!("{app}/work-{number}"), work).await;
                }
                // Two runs race to make one call.
                Call::Guarded => {
                    let guarded = Submission::new("load.guarded").arg(format!("{app}/order-{number}"));
                    self.submit(format!("{app}/first-{number}"), guarded.clone()).await;
                    self.submit(format!("{app}/second-{number}"), guarded).await;
                }
                Call::Callback => self.send(Message { key: format!("{app}/note-{number}"), place: None }).await,
                Call::InSubject => {
                    let place = Some((format!("{app}/subject-{}", number % 2), number / 2));
                    self.send(Message { key: format!("{app}/change-{number}"), place }).await;
                }
            }
        }
    }

    async fn submit(&self, key: String, submission: Submission) {
        let submission = submission.arg(&key).key(&key).tiers(TIERS);
        if let Some(run) = self.insist(&key, || self.client.submit(submission.clone())).await {
            self.journal.write(Event::Submitted { key, run });
        }
    }

    async fn send(&self, message: Message) {
        let mut callback = Callback::to(&self.receiver).json(&message).key(&message.key).tiers(TIERS);
        if let Some((subject, _)) = &message.place {
            callback = callback.subject(subject);
        }
        if let Some(run) = self.insist(&message.key, || self.client.callback(callback.clone())).await {
            self.journal.write(Event::Sent { key: message.key, run });
        }
    }

    /// The id of the run. No fault is a reason to refuse a call, so that is a breach.
    async fn insist<F: Future<Output = Result<Submitted, Error>>>(
        &self,
        key: &str,
        call: impl Fn() -> F,
    ) -> Option<String> {
        loop {
            match call().await {
                Ok(run) => return Some(run.id),
                Err(Error::Unreachable(_) | Error::OutcomeUnknown(_)) => sleep(Duration::from_millis(100)).await,
                Err(error) => {
                    self.journal.broke(format!("{key} was refused: {error}"));
                    return None;
                }
            }
        }
    }
}
