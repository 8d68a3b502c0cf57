//! The introductions: properties, capabilities and credentials.

use fairlane_core::{
    Name, Table, Value,
    access::Credentials,
    encoding::Reader,
    protocol::{Capabilities, Hello, Login, ReplyCode},
};

use super::fault::{Received, Unsendable, fault};
use crate::{
    options::Mechanism,
    wire::method::{Method, Start, StartOk},
};

const LOCALE: &str = "en_US";
const OFFERED_MECHANISMS: &str = "PLAIN AMQPLAIN";

/// What Fairlane always does, and stock clients look for before they use it.
const ALWAYS: [&str; 6] = [
    "publisher_confirms",
    "exchange_exchange_bindings",
    "basic.nack",
    "consumer_priorities",
    "per_consumer_qos",
    "direct_reply_to",
];

/// Each optional capability under its name on the wire.
fn by_name(capabilities: &mut Capabilities) -> [(&'static str, &mut bool); 4] {
    [
        ("authentication_failure_close", &mut capabilities.authentication_failure_close),
        ("consumer_cancel_notify", &mut capabilities.consumer_cancel_notify),
        ("connection.blocked", &mut capabilities.connection_blocked),
        ("fairlane.extensions", &mut capabilities.extensions),
    ]
}

fn properties(product: &str, version: &str, mut capabilities: Capabilities) -> Table {
    let optional = by_name(&mut capabilities).map(|(name, flag)| (name, *flag));
    let capabilities: Table = ALWAYS.map(|name| (name, true)).into_iter().chain(optional).collect();
    Table::new()
        .with("capabilities", capabilities)
        .with("platform", "Rust")
        .with("product", product)
        .with("version", version)
}

fn capabilities(properties: &Table) -> Capabilities {
    let announced = properties.get("capabilities").and_then(Value::as_table);
    let mut capabilities = Capabilities::default();
    for (name, flag) in by_name(&mut capabilities) {
        *flag = announced.and_then(|table| table.get(name)?.as_bool()).unwrap_or(false);
    }
    capabilities
}

fn text(table: &Table, name: &str) -> Option<String> {
    table.get(name)?.as_str().map(String::from)
}

pub(super) fn start(hello: &Hello) -> Start {
    Start {
        major: 0,
        minor: 9,
        properties: properties(&hello.product, &hello.version, hello.capabilities),
        mechanisms: OFFERED_MECHANISMS.into(),
        locales: LOCALE.into(),
    }
}

pub(super) fn hello(start: &Start) -> Received<Hello> {
    let Start { major, minor, properties, .. } = start;
    if (*major, *minor) != (0, 9) {
        let why = format_args!("the broker speaks AMQP {major}-{minor}, not 0-9-1");
        return Err(fault(ReplyCode::NOT_IMPLEMENTED, Start::ID, why));
    }
    Ok(Hello {
        product: text(properties, "product").unwrap_or_default(),
        version: text(properties, "version").unwrap_or_default(),
        capabilities: capabilities(properties),
    })
}

pub(super) fn offers(start: &Start, mechanism: Mechanism) -> bool {
    start.mechanisms.split(|&byte| byte == b' ').any(|name| name == mechanism.name().as_bytes())
}

pub(super) fn start_ok(login: &Login, mechanism: Mechanism) -> Result<StartOk, Unsendable> {
    let mut properties = properties("Fairlane", env!("CARGO_PKG_VERSION"), login.capabilities);
    if let Some(name) = &login.connection_name {
        properties.insert("connection_name", name.as_str());
    }
    let (user, password) = (login.credentials.user.as_str(), login.credentials.password.expose());
    let response = match mechanism {
        Mechanism::Plain => format!("\0{user}\0{password}").into_bytes(),
        Mechanism::AmqPlain => {
            let mut table = Vec::new();
            Table::new().with("LOGIN", user).with("PASSWORD", password).encode(&mut table)?;
            table.split_off(size_of::<u32>())
        }
        Mechanism::External => Vec::new(),
    };
    let (mechanism, locale) = (Name::from_static(mechanism.name()), Name::from_static(LOCALE));
    Ok(StartOk { properties, mechanism, response, locale })
}

pub(super) fn login(start_ok: &StartOk) -> Received<Login> {
    let StartOk { properties, mechanism, response, .. } = start_ok;
    let credentials = match Mechanism::named(mechanism) {
        Some(Mechanism::Plain) => plain(response),
        Some(Mechanism::AmqPlain) => amq_plain(response),
        Some(Mechanism::External) | None => {
            let why = format_args!("log in with one of {OFFERED_MECHANISMS}, not {mechanism:?}");
            return Err(fault(ReplyCode::COMMAND_INVALID, StartOk::ID, why));
        }
    };
    let malformed = || fault(ReplyCode::SYNTAX_ERROR, StartOk::ID, "the credentials are malformed");
    Ok(Login {
        credentials: credentials.ok_or_else(malformed)?,
        connection_name: text(properties, "connection_name"),
        capabilities: capabilities(properties),
    })
}

/// RFC 4616: whom to act as, which can only be oneself, then the user and the password.
fn plain(response: &[u8]) -> Option<Credentials> {
    let (acting_as, rest) = str::from_utf8(response).ok()?.split_once('\0')?;
    let (user, password) = rest.split_once('\0')?;
    (acting_as.is_empty() || acting_as == user).then(|| Credentials::new(user, password))
}

/// A table without its length prefix.
fn amq_plain(response: &[u8]) -> Option<Credentials> {
    let sized = [&u32::try_from(response.len()).ok()?.to_be_bytes(), response].concat();
    let table = Table::decode(&mut Reader::new(&sized)).ok()?;
    Some(Credentials::new(text(&table, "LOGIN")?, text(&table, "PASSWORD")?))
}
