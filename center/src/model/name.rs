//! Names. They are ASCII, so they compare alike in every database and are safe in a path, a URL or a command.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use url::Url;

use super::{Refusal, limits, parse_url};
use crate::schedule::quoted;

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name!(AppName);
name!(
    /// `app/name`.
    TaskName
);
name!(
    /// `app/name`, or for one that the center made, `app/https://origin`.
    EndpointName
);
name!(
    /// `app/name`.
    CalendarName
);
name!(WorkerId);
name!(NodeId);
name!(
    /// Who sent a command: the name of their token.
    Caller
);

fn check(what: impl fmt::Display, text: &str, longest: usize) -> Result<(), Refusal> {
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && text.len() <= longest && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) {
        return Ok(());
    }
    Err(Refusal::Invalid(format!(
        "{} is not a valid {what}; use 1 to {longest} ASCII letters, digits, `-`, `_` and `.`, \
         starting with a letter or digit",
        quoted(text)
    )))
}

impl FromStr for AppName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        check("app name", text, limits::NAME_BYTES).map(|()| Self(text.into()))
    }
}

impl FromStr for WorkerId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        check("worker id", text, limits::NAME_BYTES).map(|()| Self(text.into()))
    }
}

impl FromStr for Caller {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        // What was pasted may be a token itself, so it is not quoted back.
        let rule = "that is not a token's name, which has 1 to 64 ASCII letters, digits, `-`, `_` and `.`";
        check("token name", text, limits::NAME_BYTES)
            .map(|()| Self(text.into()))
            .map_err(|_| Refusal::Invalid(rule.into()))
    }
}

impl FromStr for NodeId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        check("node id", text, 32).map(|()| Self(text.into()))
    }
}

fn check_in_app(what: &str, example: &str, text: &str) -> Result<Arc<str>, Refusal> {
    let (app, name) = text.split_once('/').ok_or_else(|| {
        Refusal::Invalid(format!("{what} {} has no app; write it as APP/NAME, such as `{example}`", quoted(text)))
    })?;
    check("app name", app, limits::NAME_BYTES)?;
    check(format_args!("{what} name"), name, limits::LONG_NAME_BYTES)?;
    Ok(text.into())
}

impl FromStr for TaskName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        check_in_app("task", "shop/nightly", text).map(Self)
    }
}

impl FromStr for CalendarName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        check_in_app("calendar", "shop/holidays", text).map(Self)
    }
}

impl CalendarName {
    pub fn app(&self) -> AppName {
        app_of(&self.0)
    }

    pub fn within_app(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

impl TaskName {
    pub fn of(spec: &Option<tierce_proto::TaskSpec>) -> Result<Self, Refusal> {
        spec.as_ref().map_or("", |spec| &spec.name).parse()
    }

    pub fn unknown<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Refusal {
        Refusal::unknown(format!("there is no task `{self}`"), self.as_str(), known, "see `tierce task list`")
    }

    pub fn app(&self) -> AppName {
        app_of(&self.0)
    }
}

impl FromStr for EndpointName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let unnamed = || Refusal::Invalid("an endpoint is named APP/NAME, such as `shop/erp`; write it so".into());
        let (app, name) = text.split_once('/').filter(|(app, _)| !app.contains(':')).ok_or_else(unnamed)?;
        if name.contains(':') {
            return Self::of_origin(&app.parse()?, &parse_url(name)?);
        }
        check("app name", app, limits::NAME_BYTES)?;
        check("endpoint name", name, limits::LONG_NAME_BYTES)?;
        Ok(Self(text.into()))
    }
}

impl EndpointName {
    pub fn of_origin(app: &AppName, url: &Url) -> Result<Self, Refusal> {
        let origin = url.origin().ascii_serialization();
        limits::check_size("the URL's origin", origin.len(), limits::ORIGIN_BYTES, "create an endpoint for it")?;
        Ok(Self(format!("{app}/{origin}").into()))
    }

    /// For an endpoint that the center made, the origin that it stands for.
    pub fn origin(&self) -> Option<&str> {
        self.0.split_once('/').map(|(_, name)| name).filter(|name| name.contains(':'))
    }

    pub fn app(&self) -> AppName {
        app_of(&self.0)
    }
}

fn app_of(name: &str) -> AppName {
    AppName(name.split('/').next().unwrap_or_default().into())
}

impl Caller {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }
}
