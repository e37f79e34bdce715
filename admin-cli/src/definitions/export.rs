//! `tierce export`.

use std::{fs, path::PathBuf};

use clap::Args;
use tierce_proto::{DefinitionSet, ExportRequest, ListAppsRequest};

use super::{comment, references, to_yaml};
use crate::{
    api::Api,
    error::{Error, Result},
    flag::{Names, names},
    output::{self, Bar, Format, Json, count},
};

const SIGNING_SECRETS: &str = "\
    To carry over an endpoint's signing secret, give the endpoint `secret: ${NAME}`, and set NAME to what\n\
    `tierce endpoint show APP/NAME --secret` prints on this center. Otherwise another center makes a new one.";

/// Write tasks, endpoints, calendars and limits as YAML, for `apply`
#[derive(Args)]
#[command(before_help = "
    tierce export > all.yaml
    tierce export --app shop -o tasks/shop.yaml")]
#[command(after_help = "A credential is written as a reference, ${NAME}. The file's first lines list them.")]
pub struct Export {
    /// Only this app's. Repeat it for more [default: all that the token reaches]
    #[arg(long = "app", value_name = "APP", value_parser = names)]
    apps: Vec<Names>,
    /// Replace this file, once all has been read [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut apps = self.apps.concat();
        if apps.is_empty() {
            let all = api.in_bulk(async || api.apps().list_apps(ListAppsRequest::default()).await).await?.apps;
            apps.extend(all.into_iter().map(|app| app.name));
        }
        apps.sort();
        apps.dedup();
        let set = fetch(api, &apps).await?;
        let text = match format {
            Format::Text => head(&set) + &to_yaml(&set),
            Format::Json => set.json()? + "\n",
        };
        let Some(path) = self.output.filter(|path| path.as_os_str() != "-") else { return output::print_text(&text) };
        let file = path.display();
        fs::write(&path, text)
            .map_err(|error| Error::Input(format!("cannot write {file}: {error}; check its path")))?;
        output::say(format!("Wrote {file}, with {} of {}.", count(set.tasks.len(), "task"), count(apps.len(), "app")));
        Ok(())
    }
}

async fn fetch(api: &Api, apps: &[String]) -> Result<DefinitionSet> {
    let (mut all, bar) = (DefinitionSet::default(), Bar::new());
    for app in apps {
        let mut request = ExportRequest { app: app.clone(), page: String::new() };
        loop {
            let page = api.in_bulk(async || api.definitions().export(request.clone()).await).await?;
            let DefinitionSet { apps, calendars, endpoints, tasks, limits } = page.definitions.unwrap_or_default();
            all.apps.extend(apps);
            all.calendars.extend(calendars);
            all.endpoints.extend(endpoints);
            all.tasks.extend(tasks);
            all.limits.extend(limits);
            bar.set(all.tasks.len() as u64, 0);
            request.page = page.next_page;
            if request.page.is_empty() {
                break;
            }
        }
    }
    Ok(all)
}

/// What the file needs on another center. It names no center and no time, so that two exports can be compared.
fn head(set: &DefinitionSet) -> String {
    let (used, mut lines) = (references::used(set), Vec::new());
    if !used.is_empty() {
        lines
            .push("On another center, `tierce apply --env NAME,…` needs each of these variables, or NAME_FILE:".into());
        lines.extend(
            used.iter().map(|(reference, at)| {
                format!("  {reference}  in `{}` of {} {}", at.key, at.kind.as_str_name(), at.name)
            }),
        );
    }
    if !set.endpoints.is_empty() {
        lines.push(SIGNING_SECRETS.into());
    }
    if lines.is_empty() { String::new() } else { comment(&lines.join("\n")) + "\n" }
}
