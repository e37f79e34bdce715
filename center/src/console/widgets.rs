//! The small parts that pages share. Text reaches a page only through `html!`, which escapes it.

use maud::{Markup, Render, html};
use tierce_proto as pb;

use super::{fields::link, page::Page};

/// A state's word, in its colour.
pub fn badge(state: &str) -> Markup {
    html! { span.badge.(state) { (state.replace('_', " ")) } }
}

/// One of the center's messages, in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    html! { @for (i, part) in text.split('`').enumerate() { @if i % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// As [`prose`], with a capital.
pub fn sentence(text: &str) -> Markup {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    prose(&format!("{}{rest}", first.to_uppercase()))
}

pub fn problem(text: &str) -> Markup {
    html! { p.banner.failed role="alert" { span { (sentence(text)) } } }
}

/// Says that a list has left out the apps which did not answer.
pub fn missing(apps: &[String]) -> Markup {
    html! {
        @if !apps.is_empty() { p.banner.parked { "These apps did not answer, and are left out: " (apps.join(", ")) } }
    }
}

pub fn command(text: &str) -> Markup {
    html! { pre.command { (text) } }
}

/// In the place of a list that has nothing yet: what would be here, and what to type for it.
pub fn empty(title: &str, advice: &str, next: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (advice) } (command(next)) } }
}

/// As [`empty`], unless it is the filters that left nothing.
pub fn nothing(page: &Page, things: &str, advice: &str, next: &str) -> Markup {
    html! {
        @if page.request.query.is_blank() {
            (empty(&format!("No {things} yet"), advice, next))
        } @else {
            div.empty { h2 { "No " (things) " match" } p { a href=(page.request.path) { "Clear the filters" } } }
        }
    }
}

/// A column's title may end in `#` for numbers, and then in `?` if a phone does without it. Its cells then have the
/// classes `number` and `wide`.
pub fn table(columns: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr {
                    @for title in columns {
                        th.number[title.contains('#')].wide[title.contains('?')] {
                            (title.trim_end_matches(['#', '?']))
                        }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}

/// A row of a `dl`, unless it would be empty.
pub fn fact(name: &str, value: impl Render) -> Markup {
    let value = value.render();
    html! { @if !value.0.is_empty() { dt { (name) } dd { (value) } } }
}

pub fn mono(text: &str) -> Markup {
    html! { @if !text.is_empty() { code { (text) } } }
}

/// With its digits in threes.
pub fn number(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

/// A count that leads to the runs which it counts. One of parked runs stands out.
pub fn runs_count(count: impl Into<u64>, filter: (&str, &str), state: &str) -> Markup {
    let count = count.into();
    html! {
        @if count == 0 { span.faint { "0" } } @else {
            a.count.(state) href=(link("runs", &[filter, ("state", state)])) { (number(count)) }
        }
    }
}

/// `app/name`, with the app set back.
pub fn name(full: &str) -> Markup {
    html! { @match full.split_once('/') { Some((app, name)) => { span.app { (app) "/" } (name) }, None => (full) } }
}

pub fn task_link(task: &str) -> Markup {
    html! { @if !task.is_empty() { a href={ "tasks/" (task) } { (task) } } }
}

/// The end of an id, since those of one moment share their start.
pub fn short_id(id: &str) -> &str {
    id.get(id.len().saturating_sub(8)..).unwrap_or(id)
}

pub fn run_link(id: &str) -> Markup {
    html! { @if !id.is_empty() { a.mono href={ "runs/" (id) } title=(id) { (short_id(id)) } } }
}

/// Links that each set one value of the query. Each choice is a value and its label.
pub fn tabs(page: &Page, name: &str, choices: &[(&str, &str)]) -> Markup {
    html! {
        nav.tabs aria-label=(name) {
            @for &(value, label) in choices {
                a href=(page.link_with(name, value)) aria-current=[(page.asked(name) == value).then_some("true")] {
                    (label)
                }
            }
        }
    }
}

/// A form that puts its `controls` in the query, and keeps the values that are `kept`.
pub fn filters(page: &Page, kept: &[&str], controls: Markup) -> Markup {
    html! {
        form.filters action={ "./" (page.request.path) } role="search" {
            @for name in kept { input type="hidden" name=(name) value=(page.asked(name)); }
            (controls)
            button.apply { "Filter" }
        }
    }
}

pub fn search(page: &Page, name: &str, label: &str) -> Markup {
    html! {
        input type="search" name=(name) value=(page.asked(name)) placeholder=(label) aria-label=(label)
            autocomplete="off" spellcheck="false";
    }
}

pub fn app_choice(page: &Page, apps: &[pb::App]) -> Markup {
    let chosen = page.asked("app");
    html! {
        select name="app" aria-label="App" {
            option value="" { "All apps" }
            @for app in apps { option selected[app.name == chosen] { (app.name) } }
        }
    }
}

pub fn pager(page: &Page, next: &str) -> Markup {
    let is_later = page.request.query.has("page");
    html! {
        @if is_later || !next.is_empty() {
            nav.pager aria-label="Pages" {
                @if is_later { a.button href=(page.link_with("page", "")) { "First page" } }
                @if !next.is_empty() { a.button rel="next" href=(page.link_with("page", next)) { "Next page" } }
            }
        }
    }
}

/// A labelled line of text in a dialog.
pub fn input(label: &str, name: &str, example: &str) -> Markup {
    html! { label.field { span { (label) } input name=(name) placeholder=(example) autocomplete="off"; } }
}

/// A parser drops the line break that follows the opening tag, and so would drop the text's own first.
pub fn textarea(name: &str, text: &str, example: &str) -> Markup {
    let rows = text.lines().count().clamp(2, 12);
    html! { textarea name=(name) rows=(rows) placeholder=(example) spellcheck="false" { "\n" (text) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_markup_as_text_inside_and_outside_its_code() {
        assert_eq!(sentence("no <b> in `<i>`").0, "No &lt;b&gt; in <code>&lt;i&gt;</code>");
        assert_eq!(sentence("é").0, "é");
    }
}
