//! Handlers that have children, shards or parents. They journal their visits.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tierce_sdk::{Context, Outcome, Submission, bean};

use super::journal::Journal;

pub struct Flow(pub Journal);

#[bean]
impl Flow {
    /// Notes and returns `INDEX/TOTAL`.
    #[handler]
    async fn shard(&self, cx: &Context) -> Outcome<String> {
        let place = format!("{}/{}", cx.shard().index, cx.shard().total);
        let _visit = self.0.visit(cx, &place);
        Ok(place)
    }

    /// Fans out `count` pieces for `gather`. Half way it notes `staged`, and waits for the gate of that name.
    #[handler]
    async fn spread(&self, cx: &Context, count: u32, bytes: usize) -> Outcome<()> {
        let piece = |index| Submission::new("flow.piece").arg(index).arg(bytes);
        cx.fan_out((0..count / 2).map(piece)).await?;
        let _visit = self.0.visit(cx, "staged");
        self.0.pass(cx, "staged").await;
        cx.fan_out((count / 2..count).map(piece)).await?;
        Ok(cx.reduce(Submission::new("flow.gather")).await?)
    }

    /// Returns its index and `bytes` of text. Those of the later half wait for the gate `later`.
    #[handler]
    async fn piece(&self, cx: &Context, index: u32, bytes: usize) -> Outcome<(u32, String)> {
        let is_later = index >= cx.shard().total / 2;
        let _visit = self.0.visit(cx, if is_later { "later" } else { "earlier" });
        if is_later {
            self.0.pass(cx, "later").await;
        }
        Ok((index, "x".repeat(bytes)))
    }

    /// Returns how many pieces it read in their own place, and the bytes of them all.
    #[handler]
    async fn gather(&self, cx: &Context) -> Outcome<(usize, usize)> {
        let _visit = self.0.visit(cx, "gather");
        let pieces = cx.results::<(usize, String)>().await?;
        let in_place = pieces.iter().enumerate().filter(|(place, (index, _))| place == index).count();
        Ok((in_place, pieces.iter().map(|(_, text)| text.len()).sum()))
    }

    /// Returns all the results that it may read.
    #[handler]
    async fn read(&self, cx: &Context) -> Outcome<Vec<Value>> {
        let _visit = self.0.visit(cx, "read");
        Ok(cx.results().await?)
    }

    /// Returns the results of one task that it follows.
    #[handler]
    async fn read_of(&self, cx: &Context, task: String) -> Outcome<Vec<Value>> {
        let _visit = self.0.visit(cx, "read");
        Ok(cx.results_of(&task).await?)
    }

    /// Returns the worker's time, in Unix milliseconds.
    #[handler]
    async fn clock(&self, cx: &Context) -> Outcome<u64> {
        let _visit = self.0.visit(cx, "clock");
        Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as u64)
    }
}
