//! `tierce console`.

use clap::Args;
use tierce_proto::{CreateSignInLinkRequest, SignInLink};

use crate::{
    api::Api,
    error::Result,
    output::{self, Format, time},
};

/// Print a one-time link that signs a browser in to the console, as the token in use
#[derive(Args)]
#[command(before_help = "
    tierce console
    tierce console --url https://tierce.internal:7420")]
#[command(after_help = "The session has the token's role and apps, and ends with it.")]
pub struct Console {}

impl Console {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let (made, link) = link(api).await?;
        let lasts = time::duration(made.lasts).map(time::rough).unwrap_or_default();
        output::say(format!("Open this link within {lasts}. It works once."));
        format.show_secret(&made, &link)
    }
}

/// The center's answer, and the whole link.
pub async fn link(api: &Api) -> Result<(SignInLink, String)> {
    let made = api.ask(api.access().create_sign_in_link(CreateSignInLinkRequest {})).await?;
    let url = if made.public_url.is_empty() { api.url() } else { &made.public_url };
    let link = format!("{}/{}", url.trim_end_matches('/'), made.path);
    Ok((made, link))
}
