//! Which request goes where.

use std::net::SocketAddr;

use fairlane::broker::BrokerHandle;
use hyper::{
    Method, Request, StatusCode,
    body::{Body, Incoming},
    http::request::Parts,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    assets, fix,
    guard::{Gate, Visitor},
    metrics,
    reply::{self, Answer, Refusal, Response},
    see,
};
use crate::api::OneQueue;

const CHANGES: [&str; 5] = ["pause", "resume", "release", "purge", "redrive"];

pub(super) async fn respond(gate: &Gate, request: Request<Incoming>, peer: SocketAddr) -> Response {
    let (request, body) = request.into_parts();
    let answer = match body.is_end_stream() {
        true => route(gate, &request, peer).await,
        false => Err(Refusal::bad_request("a request has no body; use the query string")),
    };
    answer.unwrap_or_else(|refusal| {
        tracing::debug!(%peer, path = ?request.uri.path(), reason = ?refusal.text, "refused an HTTP request");
        refusal.into_response()
    })
}

async fn route(gate: &Gate, request: &Parts, peer: SocketAddr) -> Answer {
    gate.check_site(request)?;
    let path = request.uri.path();
    let operation = path.strip_prefix("/api/");
    let is_change = operation.is_some_and(|operation| CHANGES.contains(&operation));
    let methods: &[Method] = if is_change { &[Method::POST] } else { &[Method::GET, Method::HEAD] };
    if !methods.contains(&request.method) {
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("use {}", methods[0])));
    }
    if path == "/health" {
        return health(&gate.broker);
    }
    let visitor = gate.log_in(request, peer).await?;
    let query = request.uri.query().unwrap_or_default();
    if is_change {
        tracing::info!(%peer, user = ?visitor.user, ?path, ?query, "an operator asks for a change");
    }
    match operation {
        Some(operation) => call(&visitor, operation, query).await,
        None if path == "/metrics" => metrics::render(&visitor),
        None => assets::find(path).ok_or_else(not_found),
    }
}

async fn call(visitor: &Visitor<'_>, operation: &str, query: &str) -> Answer {
    let (hosts, fields): (Vec<(String, String)>, Vec<_>) =
        parse::<Vec<_>>(query)?.into_iter().partition(|(name, _)| name == "vhost");
    let (host, broker) = visitor.enter(hosts.first().map(|(_, host)| host.as_str()))?;
    let query = &serde_urlencoded::to_string(fields).expect("pairs of strings always encode");
    let queue = || parse(query).map(|OneQueue { queue }| queue);
    Ok(match operation {
        "queues" => reply::json(&see::overview(visitor, host, &broker, &parse(query)?)?),
        "queue" => reply::json(&see::detail(&broker, &queue()?)?),
        "why" => reply::json(&broker.why(&queue()?)?),
        "consumers" => reply::json(&see::consumers(&broker, &parse(query)?)?),
        "peek" => reply::json(&see::peek(&broker, &parse(query)?).await?),
        "pause" => reply::json(&fix::pause(&broker, &queue()?)?),
        "resume" => reply::json(&fix::resume(&broker, &queue()?)?),
        "release" => reply::json(&fix::release(&broker, &parse(query)?).await?),
        "purge" => fix::purge(broker, queue()?).await?,
        "redrive" => fix::redrive(broker, parse(query)?).await?,
        _ => return Err(not_found()),
    })
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Refusal> {
    serde_urlencoded::from_str(query)
        .map_err(|error| Refusal::bad_request(format!("bad query: {error}")))
}

fn not_found() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such page")
}

/// A broker that blocks publishers is still healthy: restarting it would only stop its workers.
fn health(broker: &BrokerHandle) -> Answer {
    // This takes the engine's lock, and fails once the broker has stopped.
    broker.counts()?;
    Ok(reply::json(&json!({ "status": "ok", "publishers_blocked": broker.shortage() })))
}
