use futures_util::future::join_all;
use tierce_proto::{self as pb, troubles_server::Troubles};
use tonic::{Request, Response};

use super::{Api, Reply, page_size, scope::open};
use crate::model::{
    AppName, Refusal, TaskName, optional,
    trouble::{self, Kind, TroubleKey, key_of, parse_kind},
};

#[tonic::async_trait]
impl Troubles for Api {
    async fn list_troubles(&self, request: Request<pb::ListTroublesRequest>) -> Reply<pb::ListTroublesResponse> {
        let (token, list) = open(request)?;
        let (limit, task) = (page_size(list.limit, 100)?, optional::<TaskName>(&list.task)?);
        let kinds: Vec<_> = list.kinds.iter().map(|kind| parse_kind(kind)).collect::<Result<_, _>>()?;
        let (last_app, last_key) = list.page.split_once(' ').unwrap_or(("", &list.page));
        optional::<TroubleKey>(last_key)?;
        let named = task.as_ref().map_or(list.app.clone(), |task| task.app().to_string());
        if !list.app.is_empty() && list.app != named {
            return Err(Refusal::Invalid("the task is of another app; leave the app out".into()).into());
        }
        let apps = self.listed_apps(&token, &named).await?;
        if !named.is_empty() {
            self.check_app(&token, &apps[0]).await?;
        }
        let find = async |app: &AppName| {
            // Earlier apps are still counted.
            let limit = if app.as_str() < last_app { 0 } else { limit as u32 };
            let page = if app.as_str() == last_app { last_key.into() } else { String::new() };
            let own = pb::ListTroublesRequest { limit, page, ..list.clone() };
            let found = self.ask(&token, app, pb::FindTroubles { list: Some(own), rules: Vec::new() }).await;
            found.map(Response::into_inner).unwrap_or_else(|status| {
                let is_wanted =
                    task.is_none() && !list.of_tasks && (kinds.is_empty() || kinds.contains(&Kind::Stopped));
                let silence = trouble::of_silent_app(app, self.node.clock().now().wall, status.message());
                let count = pb::TroubleCount { app: app.to_string(), kind: silence.kind, troubles: 1 };
                pb::ListTroublesResponse {
                    troubles: Vec::from_iter((is_wanted && app.as_str() > last_app).then_some(silence)),
                    counts: Vec::from_iter(is_wanted.then_some(count)),
                    next_page: String::new(),
                }
            })
        };
        let (mut all, mut has_more) = (pb::ListTroublesResponse::default(), false);
        for found in join_all(apps.iter().map(find)).await {
            all.troubles.extend(found.troubles);
            all.counts.extend(found.counts);
            has_more |= !found.next_page.is_empty() || all.troubles.len() > limit;
            all.troubles.truncate(limit);
        }
        let last = all.troubles.last().filter(|_| has_more);
        all.next_page = last.map(|last| format!("{} {}", last.app, key_of(last))).unwrap_or_default();
        Ok(Response::new(all))
    }
}
