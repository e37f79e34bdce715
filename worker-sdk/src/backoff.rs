use std::time::Duration;

const FIRST: Duration = Duration::from_millis(20);
/// Low, so that a restarted center soon hears from its workers.
const LONGEST: Duration = Duration::from_millis(500);

/// Waits that double, with jitter so that an app's workers do not all return at once.
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub fn new() -> Self {
        Self(FIRST)
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.0.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        self.0 = (self.0 * 2).min(LONGEST);
    }
}
