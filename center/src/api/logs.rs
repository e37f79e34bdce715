use prost::Message;
use tierce_proto::{self as pb, logs_server::Logs};
use tonic::{Request, Response, Status};

use super::{Api, Reply, optional, page_size, scope::open};
use crate::model::{LogChunk, LogCursor, LogPage, LogRest, Refusal, Run, RunId, Token, limits};

#[tonic::async_trait]
impl Logs for Api {
    async fn write_logs(&self, request: Request<pb::WriteLogsRequest>) -> Reply<pb::WriteLogsResponse> {
        let (token, request) = open(request)?;
        let app = request.app.parse()?;
        token.check_reaches(&app)?;
        limits::check_size("the logs", request.encoded_len(), limits::LOG_REQUEST_BYTES, "send fewer at a time")?;
        limits::check_count(request.chunks.len(), "chunks", limits::LOG_CHUNKS, "send fewer at a time")?;
        let behind = "the node is behind with logs; nothing was changed, so try again a little later";
        let _room = self.node.log_writer().room(request.encoded_len()).ok_or(Status::resource_exhausted(behind))?;
        let chunks = request.chunks.into_iter().map(LogChunk::parse).collect::<Result<_, _>>()?;
        self.node.log_writer().write(self.node.store().own_chunks(&app, chunks).await?).await?;
        Ok(Response::new(pb::WriteLogsResponse {}))
    }

    async fn list_log_lines(&self, request: Request<pb::ListLogLinesRequest>) -> Reply<pb::ListLogLinesResponse> {
        let (token, request) = open(request)?;
        let (id, limit) = (request.id.parse()?, page_size(request.limit, limits::PAGE_ITEMS as usize)?);
        let cursor = optional::<LogCursor>(&request.cursor)?.unwrap_or_default();
        let read = || self.read_log(&token, id, request.attempt, LogPage::new(cursor, limit));
        let is_news = |answer: &pb::ListLogLinesResponse| answer.ended || answer.cursor != request.cursor;
        Ok(Response::new(self.poll_until(&token, read, is_news).await?))
    }
}

impl Api {
    /// The run is read before its chunks, so those that its worker had stored before an outcome are all found.
    async fn read_log(
        &self,
        token: &Token,
        id: RunId,
        only: u32,
        mut page: LogPage,
    ) -> Result<pb::ListLogLinesResponse, Status> {
        let (store, now) = (self.node.store(), self.node.clock().now().wall);
        let (_, run) = store.whole_run(id).await?.filter(|(app, _)| token.reaches(app)).ok_or_else(|| id.unknown())?;
        check_attempt(&run, only)?;
        let (first, mut rest) = (page.cursor.attempt, LogRest::Nothing);
        for attempt in run.attempts.iter().filter(|it| it.number >= first && (only == 0 || it.number == only)) {
            page.begin_attempt(attempt.number);
            let (chunks, has_more) = store.log_chunks(id, page.cursor).await?;
            chunks.iter().for_each(|chunk| page.add_chunk(chunk));
            rest = if has_more { LogRest::OnItsWay } else { page.end_attempt(&run, attempt, now) };
            if page.is_full || rest != LogRest::Nothing {
                break;
            }
        }
        let has_no_later = !run.is_active() || (1..run.next_attempt()).contains(&only);
        Ok(pb::ListLogLinesResponse {
            more: page.is_full || rest == LogRest::OnItsWay,
            ended: !page.is_full && rest == LogRest::Nothing && has_no_later,
            cursor: page.cursor.to_string(),
            lines: page.lines,
        })
    }
}

/// Refuses an attempt that the run neither keeps nor may yet have.
fn check_attempt(run: &Run, number: u32) -> Result<(), Refusal> {
    let (first, next) = (run.attempts.first().map_or(1, |first| first.number), run.next_attempt());
    if number == 0 || (number >= first && (number < next || run.is_active())) {
        return Ok(());
    }
    let kept = match next - first {
        0 => "it ended without one".into(),
        1 => format!("it has only attempt {first}"),
        _ => format!("choose one from {first} to {}", next - 1),
    };
    Err(Refusal::NotFound(format!("run {} has no attempt {number}; {kept}", run.id)))
}
