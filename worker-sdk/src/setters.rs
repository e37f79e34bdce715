//! The setters that [`Submission`](crate::Submission) and [`Callback`](crate::Callback) share.

/// For a struct with a `message` that has these fields, and a `problem: Option<String>`.
macro_rules! shared_setters {
    () => {
        /// Sets an idempotency key of at most 255 bytes. Until 7 days after the run ends, the same key stores nothing
        /// and gets this run's id.
        pub fn key(mut self, key: impl Into<String>) -> Self {
            self.message.key = key.into();
            self
        }

        /// Sets the waits between attempts, such as `10s*3,1m`; or `none`. Without it, the center's default tiers
        /// apply.
        pub fn tiers(mut self, tiers: impl Into<String>) -> Self {
            self.message.tiers = tiers.into();
            self
        }

        /// Limits how long one attempt may take. Without it, a handler has no limit. A callback has its endpoint's,
        /// and may be given 10 minutes at most.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.message.timeout = crate::text::duration_text(timeout);
            self
        }

        /// Makes the run due this long after the center stores it.
        pub fn delay(mut self, delay: std::time::Duration) -> Self {
            self.message.delay = crate::text::delay_text(delay);
            self
        }

        /// Makes the run due at this time.
        pub fn at(mut self, time: impl crate::Time) -> Self {
            self.message.at = self.or_note(crate::text::time_text("its start", time));
            self
        }

        /// Sets a key of at most 255 bytes that runs share, such as a tenant. A limit can name it, and the route
        /// `sticky` goes by it.
        pub fn group(mut self, group: impl Into<String>) -> Self {
            self.message.group = group.into();
            self
        }

        /// Gives the run a head start: it goes ahead of the runs that fell due up to this long before it.
        pub fn priority(mut self, head_start: std::time::Duration) -> Self {
            self.message.priority = crate::text::duration_text(head_start);
            self
        }

        /// Ends the run as skipped if it has not started this long after it fell due.
        pub fn expire(mut self, after: std::time::Duration) -> Self {
            self.message.expire = crate::text::duration_text(after);
            self
        }

        /// Puts the run in a trace, below this span. The default is OpenTelemetry's current span, with the feature
        /// `opentelemetry`; and else, in a handler, its attempt's.
        pub fn trace(mut self, parent: crate::TraceContext) -> Self {
            self.message.trace = Some(parent);
            self
        }

        /// Keeps the first problem for whatever sends the message to report.
        fn or_note<T: Default>(&mut self, encoded: Result<T, String>) -> T {
            encoded.map_err(|problem| self.problem.get_or_insert(problem)).unwrap_or_default()
        }
    };
}

pub(crate) use shared_setters;
