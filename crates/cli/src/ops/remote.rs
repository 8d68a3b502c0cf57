//! The broker that a command talks to.

use std::{
    cell::OnceCell,
    env,
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_io::{Async, Timer};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{
    AsyncBufReadExt, FutureExt, TryStreamExt,
    future::{Either, select},
};
use http_body_util::{BodyExt, Empty};
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    client::conn::http1,
    header,
};
use serde::{Serialize, de::DeserializeOwned};
use smol_hyper::rt::FuturesIo;

use super::terminal::{self, printable};
use crate::{
    api::{DEFAULT_ADDRESS, SERVER, Step},
    config::parse_address,
};

const PASSWORD_VARIABLE: &str = "FAIRLANE_PASSWORD";
/// How long the broker may take to start its answer.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(next_help_heading = "Broker and output")]
pub(super) struct Remote {
    /// The broker's HTTP address
    #[arg(long, env = "FAIRLANE_HTTP", value_name = "ADDRESS", default_value_t = DEFAULT_ADDRESS, value_parser = parse_origin)]
    http: SocketAddr,
    /// Who to log in as; the password is in `FAIRLANE_PASSWORD`, or is asked for
    #[arg(long, env = "FAIRLANE_USER", value_name = "NAME")]
    user: Option<String>,
    /// The virtual host [default: /]
    #[arg(long, env = "FAIRLANE_VIRTUAL_HOST", value_name = "NAME")]
    virtual_host: Option<String>,
    /// Print JSON, for scripts
    #[arg(long)]
    pub(super) json: bool,
    #[arg(skip)]
    password: OnceCell<String>,
}

/// Takes an address as `fairlane serve` prints it, too.
fn parse_origin(text: &str) -> Result<SocketAddr> {
    let address = text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/');
    parse_address(address).map_err(|error| anyhow!(error))
}

impl Remote {
    pub(super) fn get<T: DeserializeOwned>(&self, name: &str, query: &impl Serialize) -> Result<T> {
        self.call(Method::GET, name, query, |answer| Ok(Some(answer)))
    }

    pub(super) fn post<T: DeserializeOwned>(
        &self,
        name: &str,
        query: &impl Serialize,
    ) -> Result<T> {
        self.call(Method::POST, name, query, |answer| Ok(Some(answer)))
    }

    /// Runs a long operation, and shows its progress as `describe` puts it.
    pub(super) fn follow<T: DeserializeOwned>(
        &self,
        name: &str,
        query: &impl Serialize,
        describe: impl Fn(&T) -> String,
    ) -> Result<T> {
        let mut progress = terminal::Progress::default();
        self.call(Method::POST, name, query, |step| match step {
            Step::Progress(so_far) => {
                progress.show(&describe(&so_far));
                Ok(None)
            }
            Step::Done(outcome) => Ok(Some(outcome)),
            Step::Error(text) => Err(anyhow!(printable(&text))),
        })
    }

    /// Prints `answer` as JSON, or as `describe` puts it.
    pub(super) fn print<T: Serialize>(
        &self,
        answer: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        terminal::print(&if self.json { terminal::json(answer)? } else { describe(answer) })
    }

    /// Hands each line of the answer to `take`, until that has a result.
    fn call<L: DeserializeOwned, T>(
        &self,
        method: Method,
        name: &str,
        query: &impl Serialize,
        mut take: impl FnMut(L) -> Result<Option<T>>,
    ) -> Result<T> {
        let request = self.request(method, name, query)?;
        async_io::block_on(async {
            let response = self.reach(request).await?;
            let status = response.status();
            let body = response.into_body().into_data_stream().map_err(std::io::Error::other);
            let mut lines = body.into_async_read().lines();
            while let Some(line) = lines.try_next().await.context("the answer was cut off")? {
                if !status.is_success() {
                    return Err(refusal(status, &line));
                }
                let line = serde_json::from_str(&line).context("the answer is not understood")?;
                if let Some(result) = take(line)? {
                    return Ok(result);
                }
            }
            bail!("the broker ended its answer early ({status})")
        })
    }

    fn request(
        &self,
        method: Method,
        name: &str,
        query: &impl Serialize,
    ) -> Result<Request<Empty<Bytes>>> {
        let host = serde_urlencoded::to_string([("vhost", &self.virtual_host)])?;
        let uri = format!("/api/{name}?{}&{host}", serde_urlencoded::to_string(query)?);
        let mut request =
            Request::builder().method(method).uri(uri).header(header::HOST, self.http.to_string());
        if let Some(user) = &self.user {
            let pair = BASE64_STANDARD.encode(format!("{user}:{}", self.password()?));
            request = request.header(header::AUTHORIZATION, format!("Basic {pair}"));
        }
        Ok(request.body(Empty::new())?)
    }

    fn password(&self) -> Result<&str> {
        if let Some(known) = self.password.get() {
            return Ok(known);
        }
        let password =
            env::var(PASSWORD_VARIABLE).or_else(|_| rpassword::prompt_password("Password: "));
        let password =
            password.context(format!("cannot ask for the password; set {PASSWORD_VARIABLE}"))?;
        Ok(self.password.get_or_init(|| password))
    }

    async fn reach(&self, request: Request<Empty<Bytes>>) -> Result<Response<Incoming>> {
        let address = self.http;
        let response = match select(send(address, request).boxed(), Timer::after(TIMEOUT)).await {
            Either::Left((response, _)) => response,
            Either::Right(_) => Err(anyhow!("no answer in {} seconds", TIMEOUT.as_secs())),
        };
        let response = response.with_context(|| {
            format!("cannot reach a broker at {address} (is `fairlane serve` running, and is --http right?)")
        })?;
        ensure!(
            response.headers().get(header::SERVER).is_some_and(|server| server == SERVER),
            "what answers at {address} is not Fairlane; give its HTTP address with --http"
        );
        Ok(response)
    }
}

async fn send(address: SocketAddr, request: Request<Empty<Bytes>>) -> Result<Response<Incoming>> {
    let socket = Async::<TcpStream>::connect(address).await?;
    let (mut sender, connection) = http1::handshake(FuturesIo::new(socket)).await?;
    // Its failure reaches the response or its body.
    std::thread::spawn(|| async_io::block_on(connection));
    Ok(sender.send_request(request).await?)
}

fn refusal(status: StatusCode, body: &str) -> anyhow::Error {
    let hint = if status == StatusCode::UNAUTHORIZED { "; see --user" } else { "" };
    match serde_json::from_str::<Step<()>>(body) {
        Ok(Step::Error(text)) => anyhow!("{}{hint}", printable(&text)),
        _ => anyhow!("the broker answered {status}"),
    }
}
