use std::{
    collections::BTreeSet,
    env::{self, VarError},
    net::IpAddr,
    path::PathBuf,
};

use crate::Error;

/// The platform's data folder for `tierce`, such as `~/.local/share/tierce`. `None` if the user has no home.
pub fn default_data_dir() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let at_home = |path| Some(env::home_dir()?.join(path));
    let shared = match env::consts::OS {
        "windows" => named("APPDATA"),
        "macos" => at_home("Library/Application Support"),
        _ => named("XDG_DATA_HOME").or_else(|| at_home(".local/share")),
    };
    Some(shared?.join("tierce"))
}

/// The value given in code, else the variable's. A blank one counts as unset.
pub(crate) fn given_or_variable(given: Option<String>, variable: &str) -> Result<Option<String>, Error> {
    let trimmed = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    if let Some(given) = given.and_then(trimmed) {
        return Ok(Some(given));
    }
    match env::var(variable) {
        Ok(text) => Ok(trimmed(text)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(Error::Invalid(format!("{variable} is not UTF-8; set it again"))),
    }
}

/// The items given in code and the variable's, split at commas: sorted, each once, and none blank.
pub(crate) fn given_and_variable(mut given: Vec<String>, variable: &str) -> Result<Vec<String>, Error> {
    given.extend(given_or_variable(None, variable)?);
    let items: BTreeSet<&str> = given.iter().flat_map(|text| text.split(',')).map(str::trim).collect();
    Ok(items.into_iter().filter(|item| !item.is_empty()).map(str::to_owned).collect())
}

/// The path given in code, else the variable's. An empty one counts as unset.
pub(crate) fn path_or_variable(given: Option<PathBuf>, variable: &str) -> Option<PathBuf> {
    given.into_iter().chain(env::var_os(variable).map(PathBuf::from)).find(|path| !path.as_os_str().is_empty())
}

/// Whether a host is this machine by its very name. No other name is looked up, as the answer could change.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// Whether the variable says yes. Unset or blank is no.
pub(crate) fn switch(variable: &str) -> Result<bool, Error> {
    let Some(text) = given_or_variable(None, variable)? else { return Ok(false) };
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" => Ok(true),
        "false" | "0" | "no" => Ok(false),
        _ => Err(Error::Invalid(format!("{variable} is `{text}`; set it to true or false"))),
    }
}
