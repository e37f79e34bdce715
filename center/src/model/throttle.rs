//! The limits that users set on concurrency and rate. `limits.proto` explains the fields.

use std::fmt;

use tierce_proto::LimitSpec;

use super::{AppName, EndpointName, Refusal, Signature, TaskName, limits};
use crate::schedule::{Rate, quoted};

/// The runs that a limit is over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    App,
    /// `bean.method`.
    Handler(String),
    Endpoint(EndpointName),
    Task(TaskName),
    Group(String),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Limit {
    pub concurrency: Option<u32>,
    pub rate: Option<Rate>,
}

impl Scope {
    pub const EACH_GROUP: &str = "*";

    pub fn parse(spec: &LimitSpec) -> Result<Self, Refusal> {
        let app: AppName = spec.app.parse()?;
        let whole = |name: &str| format!("{app}/{}", name.strip_prefix(&format!("{app}/")).unwrap_or(name));
        match (&*spec.task, &*spec.handler, &*spec.endpoint, &*spec.group) {
            ("", "", "", "") => Ok(Self::App),
            (task, "", "", "") => Ok(Self::Task(whole(task).parse()?)),
            ("", handler, "", "") => {
                let handler = handler.strip_prefix(&format!("{app}/")).unwrap_or(handler);
                Ok(Self::Handler(Signature::parse(handler, &[])?.name().into()))
            }
            ("", "", endpoint, "") => Ok(Self::Endpoint(whole(endpoint).parse()?)),
            ("", "", "", group) => {
                limits::check_size("the group", group.len(), limits::KEY_BYTES, "no run has one so long")?;
                Ok(Self::Group(group.into()))
            }
            _ => Err(Refusal::Invalid(
                "a limit has one scope; keep one of --task, --handler, --endpoint and --group".into(),
            )),
        }
    }

    /// Its name in a plan, such as `shop task nightly`.
    pub fn name(&self, app: &AppName) -> String {
        let own = format!(" {app}/");
        match self {
            Self::App => app.to_string(),
            Self::Task(_) | Self::Endpoint(_) => format!("{app} {}", self.key().replacen(&own, " ", 1)),
            _ => format!("{app} {}", self.key()),
        }
    }

    /// Its name among the app's records.
    pub fn key(&self) -> String {
        match self {
            Self::App => "app ".into(),
            Self::Handler(handler) => format!("handler {handler}"),
            Self::Endpoint(endpoint) => format!("endpoint {endpoint}"),
            Self::Task(task) => format!("task {task}"),
            Self::Group(group) => format!("group {group}"),
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        Some(match key.split_once(' ')? {
            ("app", _) => Self::App,
            ("handler", handler) => Self::Handler(handler.into()),
            ("endpoint", endpoint) => Self::Endpoint(endpoint.parse().ok()?),
            ("task", task) => Self::Task(task.parse().ok()?),
            ("group", group) => Self::Group(group.into()),
            _ => return None,
        })
    }
}

impl Limit {
    pub fn parse(spec: &LimitSpec) -> Result<Self, Refusal> {
        let has_rate = !spec.rate.is_empty() && !spec.rate.trim().eq_ignore_ascii_case("none");
        let rate = has_rate.then(|| spec.rate.parse()).transpose()?;
        if spec.concurrency == 0 && rate.is_none() {
            return Err(Refusal::Invalid(
                "the limit would limit nothing; give --concurrency or --rate, or use `tierce limit delete`".into(),
            ));
        }
        Ok(Self { concurrency: Some(spec.concurrency).filter(|&most| most > 0), rate })
    }

    pub fn spec(&self, app: &AppName, scope: &Scope) -> LimitSpec {
        let short = |name: &str| name.split_once('/').map_or(name, |(_, short)| short).to_owned();
        let mut spec = LimitSpec {
            app: app.to_string(),
            concurrency: self.concurrency.unwrap_or(0),
            rate: self.rate.map(|rate| rate.to_string()).unwrap_or_default(),
            ..Default::default()
        };
        match scope {
            Scope::App => {}
            Scope::Handler(handler) => spec.handler = handler.clone(),
            Scope::Endpoint(endpoint) => spec.endpoint = short(endpoint.as_str()),
            Scope::Task(task) => spec.task = short(task.as_str()),
            Scope::Group(group) => spec.group = group.clone(),
        }
        spec
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::App => write!(f, "the app"),
            Self::Handler(handler) => write!(f, "handler `{handler}`"),
            Self::Endpoint(endpoint) => write!(f, "endpoint `{endpoint}`"),
            Self::Task(task) => write!(f, "task `{task}`"),
            Self::Group(group) => write!(f, "group {}", quoted(group)),
        }
    }
}
