use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use tierce_proto::{self as pb, ledger_server::Ledger, step::Call, step_result::Answer};
use tonic::{Request, Response, Status};

use super::{
    Api, Reply, page_size,
    scope::{on_behalf, open},
};
use crate::{
    model::{
        AppName, EntryKey, EntryState, Refusal, Token,
        limits::{self, LEDGER_STEPS},
    },
    node,
    schedule::quoted,
    store::EntryFilter,
};

#[tonic::async_trait]
impl Ledger for Api {
    async fn prepare(&self, request: Request<pb::PrepareRequest>) -> Reply<pb::PrepareResponse> {
        let (token, request) = open(request)?;
        self.ask_or_create(&token, &request.app.parse()?, request).await
    }

    async fn complete(&self, request: Request<pb::TicketRequest>) -> Reply<pb::LedgerEntry> {
        self.ask_of_ticket(request, |ticket| pb::FinishTicket { ticket, state: EntryState::Completed.into() }).await
    }

    async fn fail(&self, request: Request<pb::TicketRequest>) -> Reply<pb::LedgerEntry> {
        self.ask_of_ticket(request, |ticket| pb::FinishTicket { ticket, state: EntryState::Failed.into() }).await
    }

    async fn abandon(&self, request: Request<pb::TicketRequest>) -> Reply<pb::LedgerEntry> {
        self.ask_of_ticket(request, |ticket| pb::FinishTicket { ticket, state: EntryState::Unknown.into() }).await
    }

    async fn renew(&self, request: Request<pb::TicketRequest>) -> Reply<pb::LedgerEntry> {
        self.ask_of_ticket(request, |ticket| pb::RenewTicket { ticket }).await
    }

    async fn take_steps(&self, request: Request<pb::StepsRequest>) -> Reply<pb::StepsResponse> {
        let (token, pb::StepsRequest { steps }) = open(request)?;
        limits::check_count(steps.len(), "steps", LEDGER_STEPS, "split them")?;
        let results = steps.into_iter().map(async |step| match self.take_step(&token, step).await {
            Ok(answer) => pb::StepResult { answer: Some(answer), ..Default::default() },
            Err(status) => {
                pb::StepResult { answer: None, code: status.code().into(), message: status.message().into() }
            }
        });
        Ok(Response::new(pb::StepsResponse { results: join_all(results).await }))
    }

    async fn release(&self, request: Request<pb::EntryRequest>) -> Reply<pb::LedgerEntry> {
        let (token, request) = open(request)?;
        let release = pb::ReleaseEntry { uri: request.uri, key: request.key };
        self.ask(&token, &request.app.parse()?, release).await
    }

    async fn get_entry(&self, request: Request<pb::EntryRequest>) -> Reply<pb::LedgerEntry> {
        let (token, request) = open(request)?;
        let (app, key) = (request.app.parse()?, EntryKey::parse(&request.uri, &request.key)?);
        self.check_app(&token, &app).await?;
        let entry = self.node.store().entry(&app, &key).await?.filter(|entry| entry.state != EntryState::Unspecified);
        Ok(Response::new(entry.ok_or_else(|| key.unknown())?.describe(&app, &key)))
    }

    async fn list_entries(&self, request: Request<pb::ListEntriesRequest>) -> Reply<pb::ListEntriesResponse> {
        let (token, request) = open(request)?;
        limits::check_size("the URI", request.uri.len(), limits::LEDGER_NAME_BYTES, "no entry has one so long")?;
        let filter = EntryFilter {
            apps: self.app_filter(&token, &request.app).await?,
            uri_prefix: request.uri,
            state: (!request.state.is_empty()).then(|| parse_state(&request.state)).transpose()?,
            after: (!request.page.is_empty()).then(|| parse_page(&request.page)).transpose()?,
        };
        let (entries, more) = self.node.store().list_entries(&filter, page_size(request.limit, 100)?).await?;
        let page =
            |(app, key, _): &(AppName, EntryKey, _)| format!("{app}/{}", BASE64_URL_SAFE_NO_PAD.encode(key.as_bytes()));
        Ok(Response::new(pb::ListEntriesResponse {
            next_page: entries.last().filter(|_| more).map(page).unwrap_or_default(),
            entries: entries.iter().map(|(app, key, entry)| entry.describe(app, key)).collect(),
        }))
    }

    async fn list_skip_patterns(&self, request: Request<pb::ListSkipPatternsRequest>) -> Reply<pb::SkipPatterns> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.app.parse()?, pb::EditSkipPatternsRequest::default()).await
    }

    async fn edit_skip_patterns(&self, request: Request<pb::EditSkipPatternsRequest>) -> Reply<pb::SkipPatterns> {
        let (token, request) = open(request)?;
        // A misspelt app must not look as if its calls were switched off.
        self.ask(&token, &request.app.parse()?, request).await
    }
}

impl Api {
    async fn take_step(&self, token: &Arc<Token>, step: pb::Step) -> Result<Answer, Status> {
        let entry =
            match step.call.ok_or_else(|| Refusal::Invalid("the step has no call that this center knows".into()))? {
                Call::Prepare(call) => {
                    return Ok(Answer::Prepared(self.prepare(on_behalf(token, call)).await?.into_inner()));
                }
                Call::Complete(call) => self.complete(on_behalf(token, call)).await,
                Call::Fail(call) => self.fail(on_behalf(token, call)).await,
                Call::Abandon(call) => self.abandon(on_behalf(token, call)).await,
            };
        Ok(Answer::Entry(entry?.into_inner()))
    }

    async fn ask_of_ticket<C: node::Request>(
        &self,
        request: Request<pb::TicketRequest>,
        command: fn(String) -> C,
    ) -> Reply<C::Reply> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.app.parse()?, command(request.ticket)).await
    }
}

fn parse_state(text: &str) -> Result<EntryState, Refusal> {
    let state =
        EntryState::from_str_name(&text.trim().to_ascii_lowercase()).filter(|&state| state != EntryState::Unspecified);
    state.ok_or_else(|| {
        Refusal::Invalid(format!(
            "{} is not an entry's state; use one of processing, completed, failed, unknown",
            quoted(text)
        ))
    })
}

fn parse_page(text: &str) -> Result<(AppName, EntryKey), Refusal> {
    let page = text
        .split_once('/')
        .and_then(|(app, key)| app.parse().ok().zip(EntryKey::from_bytes(&BASE64_URL_SAFE_NO_PAD.decode(key).ok()?)));
    page.ok_or_else(|| Refusal::not_a_page("a list of entries"))
}
