//! Responses, and the headers that keep a browser from doing more with them than it should.

use std::convert::Infallible;

use fairlane::broker::ops::OpsError;
use futures::{Stream, StreamExt, stream::LocalBoxStream};
use http_body_util::{Either, Full, StreamBody};
use hyper::{
    StatusCode,
    body::{Bytes, Frame},
    header::{CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE},
};
use serde::Serialize;

use crate::api::{SERVER, Step};

type Body =
    Either<Full<Bytes>, StreamBody<LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;
pub(super) type Response = hyper::Response<Body>;
pub(super) type Answer = Result<Response, Refusal>;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("server", SERVER),
    ("cache-control", "no-store"),
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

fn respond(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn whole(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    respond(content_type, Either::Left(Full::new(body.into())))
}

pub(super) fn json(value: &impl Serialize) -> Response {
    whole("application/json", json_line(value))
}

/// One line of JSON for each value, sent as it comes.
pub(super) fn json_lines(values: impl Stream<Item: Serialize> + 'static) -> Response {
    let frames = values.map(|value| Ok(Frame::data(json_line(&value))));
    respond("application/x-ndjson", Either::Right(StreamBody::new(frames.boxed_local())))
}

fn json_line(value: &impl Serialize) -> Bytes {
    let mut line = serde_json::to_vec(value).expect("every key in an answer is a string");
    line.push(b'\n');
    line.into()
}

/// Why a request is not served.
pub(super) struct Refusal {
    status: StatusCode,
    pub(super) text: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self { status, text: text.into() }
    }

    pub(super) fn bad_request(text: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    pub(super) fn into_response(self) -> Response {
        let mut response = json(&Step::<()>::Error(self.text));
        *response.status_mut() = self.status;
        if self.status == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static("Basic realm=\"Fairlane\", charset=\"UTF-8\"");
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        response
    }
}

impl From<OpsError> for Refusal {
    fn from(error: OpsError) -> Self {
        let status = match error {
            OpsError::NoVirtualHost(_) | OpsError::NoQueue(_) | OpsError::NoConsumer { .. } => {
                StatusCode::NOT_FOUND
            }
            OpsError::Forbidden { .. } => StatusCode::FORBIDDEN,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.to_string())
    }
}
