//! An outside system that takes callbacks, and is now and then slow or unwell.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use tierce_rig::{Receiver, Reply};

use crate::journal::{Event, Journal};

pub fn start(journal: Journal, rng: Rng) -> Receiver {
    let rng = Mutex::new(rng);
    Receiver::scripted(move |request, _| {
        let mut rng = rng.lock().unwrap().fork();
        let accepted = rng.u8(..10) > 0;
        match serde_json::from_slice(&request.body) {
            Ok(message) => journal.write(Event::Received { run: request.header("webhook-id"), message, accepted }),
            Err(error) => journal.broke(format!("a callback's body was not the one sent: {error}")),
        }
        // So that faults find requests under way.
        let slowest = if rng.u8(..10) == 0 { 2500 } else { 200 };
        sleep(Duration::from_millis(rng.u64(..slowest)));
        Reply::status(if accepted { 200 } else { 503 })
    })
}
