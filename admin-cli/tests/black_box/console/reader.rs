//! As much of a browser as plain HTTP needs: relative links, redirects, cookies and their paths, and forms.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use reqwest::header::HeaderMap;
use reqwest::{Certificate, Client, Method, redirect};
use tierce_rig::PATIENCE;
use tokio::runtime::{Builder, Runtime};
use url::{Url, form_urlencoded::Serializer};

use crate::support::{Front, Scene};

/// Makes one exchange at a time, and follows nothing.
pub struct Http(Runtime, Client);

pub struct Answer {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Reader {
    pub http: Http,
    /// The console's, as the reader knows it, with a slash at its end.
    pub url: Url,
    /// What a proxy takes off each path.
    pub stripped: &'static str,
    pub headers: Vec<(&'static str, String)>,
    /// By name, each with its value and its path.
    pub cookies: BTreeMap<String, (String, String)>,
}

impl Http {
    pub fn trusting(authority: Option<&Path>) -> Self {
        #[allow(deprecated, reason = "the center uses ring too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let trusted = authority.map(|file| Certificate::from_pem(&fs::read(file).unwrap()).unwrap());
        let client = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(PATIENCE);
        Self(
            Builder::new_current_thread().enable_all().build().unwrap(),
            client.tls_certs_only(trusted).build().unwrap(),
        )
    }

    pub fn ask(&self, method: Method, url: Url, headers: &[(&str, String)], body: String) -> reqwest::Result<Answer> {
        let request = self.1.request(method, url.clone()).body(body);
        self.0.block_on(async {
            let answer =
                headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).send().await?;
            let (status, headers) = (answer.status().as_u16(), answer.headers().clone());
            Ok(Answer { url, status, headers, body: answer.text().await? })
        })
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The values of the attributes that start with `start`, such as `href="`.
    pub fn attributes(&self, start: &str) -> Vec<String> {
        self.body.split(start).skip(1).map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&")).collect()
    }

    #[track_caller]
    pub fn shows(&self, status: u16, texts: &[&str]) -> &Self {
        assert_eq!(self.status, status, "{}: {}", self.url, self.body);
        texts.iter().for_each(|text| assert!(self.body.contains(text), "no `{text}` in {}: {}", self.url, self.body));
        self
    }
}

impl Reader {
    pub fn of(url: &str) -> Self {
        let url = format!("{url}/").parse().unwrap();
        Self { http: Http::trusting(None), url, stripped: "", headers: Vec::new(), cookies: BTreeMap::new() }
    }

    pub fn signed_in<C: Front>(scene: &Scene<C>, token: &str) -> Self {
        let mut reader = Self::of(&scene.center.url());
        reader.post("sign-in", &[("token", token)]).shows(200, &["Sign out"]);
        reader
    }

    pub fn is_signed_in(&mut self) -> bool {
        !self.get("runs").url.path().ends_with("/sign-in")
    }

    pub fn get(&mut self, link: &str) -> Answer {
        let answer = self.exchange(Method::GET, link, &[]);
        self.follow(answer)
    }

    pub fn post(&mut self, link: &str, form: &[(&str, &str)]) -> Answer {
        let answer = self.exchange(Method::POST, link, form);
        self.follow(answer)
    }

    pub fn form_key(&mut self) -> String {
        self.get("nodes").attributes(r#"name="csrf" value=""#).remove(0)
    }

    /// Posts a form with the session's key, as one of its pages would.
    pub fn submit(&mut self, link: &str, form: &[(&str, &str)]) -> Answer {
        let key = self.form_key();
        self.post(link, &[form, &[("csrf", &key)]].concat())
    }

    pub fn exchange(&mut self, method: Method, link: &str, form: &[(&str, &str)]) -> Answer {
        let url = self.url.join(link).unwrap();
        assert_eq!(url.origin(), self.url.origin(), "`{link}` leads away");
        let reach = self.cookies.iter().filter(|(_, (_, path))| url.path().starts_with(path));
        let cookies = Vec::from_iter(reach.map(|(name, (value, _))| format!("{name}={value}"))).join("; ");
        let mut inside = url.clone();
        inside.set_path(url.path().strip_prefix(self.stripped).expect("the proxy has no such path"));
        let (headers, body) = (
            [&self.headers[..], &[("cookie", cookies)]].concat(),
            Serializer::new(String::new()).extend_pairs(form).finish(),
        );
        let answer = self.http.ask(method, inside, &headers, body).unwrap();
        for cookie in answer.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap()) {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            let path = cookie.split_once("; Path=").map_or(url.path().rsplit_once('/').unwrap().0, |(_, path)| path);
            self.cookies.insert(name.into(), (value.into(), path.into()));
        }
        self.cookies.retain(|_, (value, _)| !value.is_empty());
        Answer { url, ..answer }
    }

    fn follow(&mut self, answer: Answer) -> Answer {
        if answer.status == 303 {
            self.get(answer.url.join(answer.header("location")).unwrap().as_str())
        } else {
            answer
        }
    }
}
