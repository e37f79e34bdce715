//! The names and values of a query or a form.

use axum::body::{Body, HttpBody, to_bytes};
use tonic::Status;
use url::form_urlencoded::{Serializer, parse};

use crate::model::limits::{FORM_BYTES, REQUEST_TIME};

/// Far more than any form has. Each takes much more memory than it takes bytes to send.
const MOST_FIELDS: usize = 20_000;

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        // A browser sends every line break as CRLF.
        Self(parse(encoded).take(MOST_FIELDS).map(|(name, value)| (name.into(), value.replace("\r\n", "\n"))).collect())
    }

    pub fn most_bytes(body: &Body) -> usize {
        body.size_hint().upper().map_or(FORM_BYTES, |bytes| bytes.min(FORM_BYTES as u64) as usize)
    }

    pub async fn read(body: Body, limit: usize) -> Result<Self, Status> {
        let late = |_| Status::deadline_exceeded("the form took too long to arrive; nothing was changed");
        let large = |_| Status::invalid_argument(format!("the form was cut off, or is over {} KiB", limit >> 10));
        Ok(Self::parse(&tokio::time::timeout(REQUEST_TIME, to_bytes(body, limit)).await.map_err(late)?.map_err(large)?))
    }

    /// As it was typed.
    pub fn exact(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Without the spaces around it, and empty if it is missing.
    pub fn get(&self, name: &str) -> &str {
        self.exact(name).unwrap_or_default().trim()
    }

    pub fn text(&self, name: &str) -> String {
        self.get(name).into()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(own, _)| own == name).map(|(_, value)| value.clone()).collect()
    }

    /// A whole number, and 0 if it is empty.
    pub fn number(&self, name: &str) -> Result<u32, Status> {
        let wrong = |_| Status::invalid_argument(format!("`{name}` must be a whole number, such as 4"));
        if self.has(name) { self.get(name).parse().map_err(wrong) } else { Ok(0) }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.retain(|(own, _)| own != name);
        self.0.push((name.into(), value.into()));
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.set(name, value);
        self
    }

    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|(_, value)| value.is_empty())
    }

    /// `path` with those as its query that are not empty.
    pub fn link(&self, path: &str) -> String {
        let filled = self.0.iter().filter(|(_, value)| !value.is_empty());
        let query = Serializer::new(String::new()).extend_pairs(filled).finish();
        let path = if path.is_empty() { "./" } else { path };
        if query.is_empty() { path.into() } else { format!("{path}?{query}") }
    }
}

pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    Fields(query.iter().map(|&(name, value)| (name.into(), value.into())).collect()).link(path)
}
