use std::{fmt, vec};

use futures_util::future::BoxFuture;

use crate::Error;

/// A list that the center gives in pages, each fetched when its first item is wanted.
#[must_use = "a listing fetches nothing until it is read"]
pub struct Listing<T> {
    fetched: vec::IntoIter<T>,
    /// `None` after the last page.
    next_page: Option<String>,
    fetch: Box<dyn Fn(String) -> BoxFuture<'static, Page<T>> + Send + Sync>,
}

/// Some items, and the name of the page after them, which is empty if there is none.
type Page<T> = Result<(Vec<T>, String), Error>;

impl<T> Listing<T> {
    /// `fetch` is given a clone of `source` and a page's name, which is empty for the first.
    pub(crate) fn new<S, F>(source: S, fetch: fn(S, String) -> F) -> Self
    where
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Page<T>> + Send + 'static,
    {
        Self {
            fetched: Vec::new().into_iter(),
            next_page: Some(String::new()),
            fetch: Box::new(move |page| Box::pin(fetch(source.clone(), page))),
        }
    }

    /// The next item, or `None` after the last. After an error, calling it again asks for the same page.
    pub async fn next(&mut self) -> Result<Option<T>, Error> {
        // A page may be empty and still not be the last.
        while let ([], Some(page)) = (self.fetched.as_slice(), &self.next_page) {
            let (items, next_page) = (self.fetch)(page.clone()).await?;
            self.fetched = items.into_iter();
            self.next_page = Some(next_page).filter(|page| !page.is_empty());
        }
        Ok(self.fetched.next())
    }

    /// All the items that are left.
    pub async fn all(mut self) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while let Some(item) = self.next().await? {
            items.push(item);
        }
        Ok(items)
    }
}

impl<T> fmt::Debug for Listing<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("next_page", &self.next_page).finish_non_exhaustive()
    }
}
