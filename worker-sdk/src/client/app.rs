use tierce_proto::{
    App, DeleteLimitRequest, Limit, LimitSpec, ListLimitsRequest, PauseAppRequest, ResumeAppRequest, SetLimitRequest,
    apps_client::AppsClient, limits_client::LimitsClient,
};

use super::{Client, ONCE, REPEATABLE};
use crate::{Error, Time, text::time_text};

/// What holds the app's runs back: its pause and its limits. Changing them takes an operator's token.
impl Client {
    /// Skips the app's slots and starts none of its runs, until it is resumed. Submits and callbacks are still stored.
    pub async fn pause_app(&self) -> Result<App, Error> {
        self.pause_app_with(String::new()).await
    }

    /// As [`pause_app`](Self::pause_app), but the pause ends by itself at this time.
    pub async fn pause_app_until(&self, until: impl Time) -> Result<App, Error> {
        self.pause_app_with(time_text("the pause's end", until).map_err(Error::Invalid)?).await
    }

    /// Ends the app's pause, and also its hold after a restore from backup.
    pub async fn resume_app(&self) -> Result<App, Error> {
        ask!(self, REPEATABLE, AppsClient::resume_app, ResumeAppRequest { name: self.app.to_string() })
    }

    /// Stores a limit on concurrency or rate, or changes the one that has its scope. An empty `app` is this client's.
    pub async fn set_limit(&self, mut request: SetLimitRequest) -> Result<Limit, Error> {
        request.spec = request.spec.map(|spec| self.with_app(spec));
        ask!(self, REPEATABLE, LimitsClient::set_limit, request)
    }

    /// Removes the limit that has this scope, and returns what it was. An empty `app` is this client's.
    pub async fn delete_limit(&self, scope: LimitSpec) -> Result<Limit, Error> {
        ask!(self, ONCE, LimitsClient::delete_limit, DeleteLimitRequest { spec: Some(self.with_app(scope)) })
    }

    /// Lists the app's limits, and how much of each is in use.
    pub async fn limits(&self) -> Result<Vec<Limit>, Error> {
        Ok(ask!(self, REPEATABLE, LimitsClient::list_limits, ListLimitsRequest { app: self.app.to_string() })?.limits)
    }

    async fn pause_app_with(&self, until: String) -> Result<App, Error> {
        let request = PauseAppRequest { name: self.app.to_string(), until, ..Default::default() };
        ask!(self, REPEATABLE, AppsClient::pause_app, request)
    }

    fn with_app(&self, spec: LimitSpec) -> LimitSpec {
        if spec.app.is_empty() { LimitSpec { app: self.app.to_string(), ..spec } } else { spec }
    }
}
