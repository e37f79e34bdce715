//! Lists that the center gives a page at a time.

use super::{Api, call::Answer};
use crate::{error::Result, output::Bar};

/// The most that the center puts in one page of a list.
pub const PAGE_LIMIT: u32 = 1000;

/// A part of a list.
pub struct Span {
    /// The page that it starts with; empty for the first.
    pub page: String,
    /// The most items that it has.
    pub limit: u32,
}

impl Span {
    pub const ALL: Self = Self::first(u32::MAX);

    pub const fn first(limit: u32) -> Self {
        Self { page: String::new(), limit }
    }
}

impl Api {
    /// The items in `span`, and the page that follows them, which is empty at the list's end.
    ///
    /// `call` asks for one page, and `open` takes its items and its `next_page` out of the answer.
    pub async fn pages<P, T>(
        &self,
        Span { mut page, limit }: Span,
        mut call: impl AsyncFnMut(Span) -> Answer<P>,
        mut open: impl FnMut(P) -> (Vec<T>, String),
    ) -> Result<(Vec<T>, String)> {
        let (mut all, bar) = (Vec::new(), Bar::new());
        loop {
            let rest = PAGE_LIMIT.min(limit - all.len() as u32);
            let items;
            (items, page) = open(self.in_bulk(async || call(Span { page: page.clone(), limit: rest }).await).await?);
            all.extend(items);
            if page.is_empty() || all.len() >= limit as usize {
                return Ok((all, page));
            }
            bar.set(all.len() as u64, 0);
        }
    }
}
