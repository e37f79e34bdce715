//! A button that changes something. It is there only for a role that may make its call.

use std::hash::{DefaultHasher, Hash, Hasher};

use maud::{Markup, Render, html};

use super::page::Page;

pub struct Action<'a> {
    page: &'a Page<'a>,
    /// Such as `Runs/RetryRun`. `change::make` knows what to do for it.
    rpc: &'static str,
    label: &'a str,
    look: &'static str,
    values: Vec<(&'static str, String)>,
    /// A title, and the fields below it.
    question: Option<(String, Markup)>,
}

impl Page<'_> {
    pub fn action<'a>(&'a self, rpc: &'static str, label: &'a str) -> Action<'a> {
        Action { page: self, rpc, label, look: "", values: Vec::new(), question: None }
    }

    /// The fields with which a change finds its way back here.
    pub fn change_fields(&self) -> Markup {
        html! { (self.form_key()) input type="hidden" name="back" value=(self.request.here()); }
    }
}

impl Action<'_> {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.values.push((name, value.to_string()));
        self
    }

    /// `primary`, `danger` or `small`.
    pub fn look(self, look: &'static str) -> Self {
        Self { look, ..self }
    }

    /// It opens a dialog first, which needs no script.
    pub fn asking(self, title: impl Into<String>, fields: Markup) -> Self {
        Self { question: Some((title.into(), fields)), ..self }
    }

    fn id(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (self.rpc, self.label, &self.values).hash(&mut hasher);
        format!("ask-{:x}", hasher.finish())
    }
}

impl Render for Action<'_> {
    fn render(&self) -> Markup {
        let hidden = html! {
            (self.page.change_fields())
            input type="hidden" name="do" value=(self.rpc);
            @for (name, value) in &self.values { input type="hidden" name=(name) value=(value); }
        };
        html! {
            @if self.page.api.may(self.rpc) {
                @if let Some((title, fields)) = &self.question {
                    @let id = self.id();
                    button class=(self.look) type="button" popovertarget=(id) { (self.label) "…" }
                    form.dialog id=(id) popover role="dialog" aria-label=(title) method="post" action="change" {
                        h2 { (title) }
                        (hidden) (fields)
                        (answers(&id, html! { button.primary.danger[self.look.contains("danger")] { (self.label) } }))
                    }
                } @else {
                    form.inline method="post" action="change" { (hidden) button class=(self.look) { (self.label) } }
                }
            }
        }
    }
}

/// The foot of the dialog `id`.
pub fn answers(id: &str, yes: Markup) -> Markup {
    html! { p.answers { button type="button" popovertarget=(id) popovertargetaction="hide" { "Back" } (yes) } }
}
