//! The config file. `docs/server.md` is its reference.

mod edit;
mod limits;
mod rules;
mod values;

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use fairlane::{
    Name,
    broker::{Limits, QueueRule},
};
use serde::Deserialize;
use toml::Spanned;

use self::{
    limits::LimitsTable,
    rules::RuleTable,
    values::{Address, Count, FilePath, Heartbeat},
};
use crate::logins::{Grant, PasswordHash, User};
pub(crate) use edit::edit;
pub(crate) use values::{Http, parse_address};

pub(crate) const DEFAULT_DATA_DIR: &str = "fairlane-data";
pub(crate) const DEFAULT_VIRTUAL_HOST: &str = "/";
pub(crate) const MAX_THREADS: usize = 256;

/// What a config file says. Its paths are ready to open.
#[derive(Default)]
pub(crate) struct Config {
    pub(crate) listeners: Vec<Listener>,
    pub(crate) http: Http,
    pub(crate) data_dir: Option<PathBuf>,
    pub(crate) in_memory: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) heartbeat: Option<Duration>,
    pub(crate) virtual_hosts: Vec<Name>,
    pub(crate) limits: Limits,
    pub(crate) users: Vec<User>,
    pub(crate) queue_rules: Vec<QueueRule>,
}

pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    pub(crate) tls: Option<Tls>,
}

pub(crate) struct Tls {
    pub(crate) certificate: PathBuf,
    pub(crate) key: PathBuf,
    pub(crate) client_authorities: Option<PathBuf>,
    /// Where the config file names these.
    pub(crate) place: String,
}

impl Config {
    /// Reads the file at `path`. Without one, nothing is set.
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
        Source { path, text: &text }.parse()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    listeners: Vec<ListenerTable>,
    http: Http,
    data_dir: Option<Spanned<FilePath>>,
    in_memory: bool,
    threads: Option<Count<MAX_THREADS>>,
    heartbeat: Option<Heartbeat>,
    virtual_hosts: Vec<Spanned<String>>,
    limits: LimitsTable,
    users: BTreeMap<String, UserTable>,
    queue_rules: Vec<RuleTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with an address")]
struct ListenerTable {
    address: Address,
    tls: Option<Spanned<TlsTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a certificate and a key")]
struct TlsTable {
    certificate: FilePath,
    key: FilePath,
    client_authorities: Option<FilePath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a password_hash; see `fairlane user add`")]
struct UserTable {
    password_hash: PasswordHash,
    #[serde(default)]
    permissions: BTreeMap<Spanned<String>, Grant>,
}

/// A config file's text. Errors give a line and never quote a value, which may be a secret.
#[derive(Clone, Copy)]
struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn parse(self) -> Result<Config> {
        let file: File = toml::from_str(self.text).map_err(|error| {
            self.mistake(error.span().unwrap_or_default(), without_value(error.message()))
        })?;
        if let Some(data_dir) = file.data_dir.as_ref().filter(|_| file.in_memory) {
            return Err(self.mistake(data_dir.span(), "set data_dir or in_memory, not both"));
        }
        let name = |name: &Spanned<String>| {
            Name::new(name.get_ref()).map_err(|error| self.mistake(name.span(), error))
        };
        let virtual_hosts = file.virtual_hosts.iter().map(name).collect::<Result<Vec<_>>>()?;
        let users = file.users.into_iter().map(|(name, it)| self.user(name, it, &virtual_hosts));
        let rules = file.queue_rules.into_iter().map(RuleTable::into_rule);
        let rules = rules.map(|rule| rule.map_err(|it| self.mistake(it.span(), it.get_ref())));
        Ok(Config {
            listeners: file.listeners.into_iter().map(|table| self.listener(table)).collect(),
            http: file.http,
            data_dir: file.data_dir.map(|path| self.beside(path.into_inner())),
            in_memory: file.in_memory,
            threads: file.threads.map(|threads| threads.0),
            heartbeat: file.heartbeat.map(|heartbeat| heartbeat.0),
            limits: file.limits.into(),
            users: users.collect::<Result<_>>()?,
            queue_rules: rules.collect::<Result<_>>()?,
            virtual_hosts,
        })
    }

    fn listener(self, table: ListenerTable) -> Listener {
        let tls = table.tls.map(|tls| {
            let place = self.place(tls.span());
            let TlsTable { certificate, key, client_authorities } = tls.into_inner();
            Tls {
                certificate: self.beside(certificate),
                key: self.beside(key),
                client_authorities: client_authorities.map(|path| self.beside(path)),
                place,
            }
        });
        Listener { address: table.address.0, tls }
    }

    fn user(self, name: String, table: UserTable, virtual_hosts: &[Name]) -> Result<User> {
        let exists = |host: &str| {
            host == DEFAULT_VIRTUAL_HOST || virtual_hosts.iter().any(|known| known == host)
        };
        if let Some(host) = table.permissions.keys().find(|host| !exists(host.get_ref())) {
            let problem =
                format!("there is no virtual host {:?}; add it to virtual_hosts", host.get_ref());
            return Err(self.mistake(host.span(), problem));
        }
        let grants = table.permissions.into_iter().map(|(host, grant)| (host.into_inner(), grant));
        Ok(User::new(name, table.password_hash, grants))
    }

    /// A relative path starts at the config file, wherever the server is started from.
    fn beside(self, path: FilePath) -> PathBuf {
        self.path.with_file_name("").join(path.0)
    }

    fn place(self, span: Range<usize>) -> String {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", self.path.display())
    }

    fn mistake(self, span: Range<usize>, problem: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{}: {}", self.place(span), problem.to_string().replace(char::is_control, " "))
    }
}

/// `serde` says `invalid type: string "the value", expected a table`.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid ") => format!("expected {expected}"),
        _ => message.replacen("unknown field", "unknown key", 1).replacen(
            "missing field",
            "missing key",
            1,
        ),
    }
}
