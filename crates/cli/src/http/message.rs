//! A message as plain JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use fairlane::{Table, Value, broker::ops::Peeked};
use serde_json::{Map, Value as Json, json};

use crate::api::MessageView;

/// Shows at most `bytes` of the body.
pub(super) fn view(peeked: Peeked, bytes: usize) -> MessageView {
    let (death, message) = (peeked.death(), &peeked.message);
    let mut properties = message.properties();
    let headers = object(&properties.headers.take().unwrap_or_default());
    let mut properties = if let Json::Object(all) = json!(properties) { all } else { Map::new() };
    properties.retain(|_, value| !value.is_null());

    let size = message.body().len();
    let shown = &message.body()[..size.min(bytes)];
    let text = match str::from_utf8(shown) {
        // The cut went through a character.
        Err(error) if error.error_len().is_none() && bytes < size => {
            str::from_utf8(&shown[..error.valid_up_to()]).ok()
        }
        text => text.ok(),
    };
    MessageView {
        death,
        exchange: String::from_utf8_lossy(message.exchange()).into(),
        routing_key: String::from_utf8_lossy(message.routing_key()).into(),
        properties,
        headers,
        size,
        truncated: bytes < size,
        base64: text.is_none(),
        body: text.map_or_else(|| BASE64_STANDARD.encode(shown), Into::into),
        status: peeked.status,
    }
}

fn object(table: &Table) -> Map<String, Json> {
    table.iter().map(|(name, value)| (name.into(), plain(value))).collect()
}

fn plain(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => json!(flag),
        Value::F32(number) => json!(number),
        Value::F64(number) => json!(number),
        Value::Decimal { scale, value } => json!(f64::from(*value) / 10_f64.powi((*scale).into())),
        Value::String(bytes) => json!(String::from_utf8_lossy(bytes)),
        Value::Bytes(bytes) => json!({ "base64": BASE64_STANDARD.encode(bytes) }),
        Value::Timestamp(seconds) => json!(seconds),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Table(table) => object(table).into(),
        integer_or_void => json!(integer_or_void.as_i64()),
    }
}
