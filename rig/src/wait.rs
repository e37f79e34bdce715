use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long the rig waits for anything. Only a failing test should ever come near it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` finds something, and panics after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    let mut pause = Duration::from_millis(5);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "waited {PATIENCE:?} for {what}");
        sleep(pause);
        pause = Duration::from_millis(100).min(pause * 3 / 2);
    }
}

/// Polls until `holds` does, and panics after [`PATIENCE`].
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
