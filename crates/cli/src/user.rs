//! `fairlane user`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use fairlane::{Name, broker::Secret};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::{
    config::{self, DEFAULT_VIRTUAL_HOST},
    lines::Lines,
    logins::PasswordHash,
    pattern::Pattern,
};

const MAX_PASSWORD_LEN: usize = 1024;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a user. The password is asked for, or read from standard input
    Add {
        #[command(flatten)]
        who: Who,
        #[command(flatten)]
        rights: Rights,
    },
    /// Change a user's password, which is asked for or read from standard input
    Password(Who),
}

#[derive(clap::Args)]
pub(crate) struct Who {
    /// The user's name
    name: Name,
    /// The config file to edit or create
    #[arg(long, value_name = "FILE", default_value = "fairlane.toml")]
    config: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Rights {
    /// A virtual host that the user may enter, which is added if need be; can be repeated
    #[arg(long = "virtual-host", value_name = "NAME", default_value = DEFAULT_VIRTUAL_HOST)]
    virtual_hosts: Vec<Name>,
    /// The queues and exchanges that the user may declare and delete
    #[arg(long, value_name = "PATTERN", default_value = ".*")]
    configure: Pattern,
    /// The exchanges that the user may publish to; the default one is `amq.default`
    #[arg(long, value_name = "PATTERN", default_value = ".*")]
    write: Pattern,
    /// The queues that the user may consume from
    #[arg(long, value_name = "PATTERN", default_value = ".*")]
    read: Pattern,
}

pub(crate) fn run(command: Command) -> Result<()> {
    let (Command::Add { who, .. } | Command::Password(who)) = &command;
    let Who { name, config } = who;
    ensure!(!name.is_empty(), "a user's name cannot be empty");
    let hash = PasswordHash::of(&read_password(name)?)?;
    config::edit(config, |file| {
        let exists = section(file.as_table_mut(), "users")?.contains_key(name);
        match command {
            Command::Add { .. } => ensure!(
                !exists,
                "{config:?} has a user {name:?} already; `fairlane user password` changes a password"
            ),
            Command::Password(_) => ensure!(exists, "{config:?} has no user {name:?}"),
        }
        set_password(file, name, &hash)?;
        if let Command::Add { rights, .. } = &command { grant(file, name, rights) } else { Ok(()) }
    })?;
    println!(
        "saved user {name:?}; start or restart `fairlane serve --config {}`",
        config.display()
    );
    Ok(())
}

fn read_password(name: &Name) -> Result<Secret> {
    let password = if io::stdin().is_terminal() {
        let password = rpassword::prompt_password(format!("Password for {name:?}: "))?;
        ensure!(password == rpassword::prompt_password("Once more: ")?, "the passwords differ");
        password
    } else {
        let mut lines = Lines::new(io::stdin().lock(), MAX_PASSWORD_LEN);
        let line = lines.next()?.map(|(_, line)| line).unwrap_or_default();
        str::from_utf8(line).context("the password must be UTF-8")?.to_owned()
    };
    ensure!(!password.is_empty(), "no password was given; type it, or pipe it to standard input");
    ensure!(!password.contains('\0'), "a password cannot hold a zero byte, as logins cannot");
    Ok(Secret::new(password))
}

fn set_password(file: &mut DocumentMut, name: &str, hash: &PasswordHash) -> Result<()> {
    let slot = user(file, name)?.entry("password_hash").or_insert(value(""));
    let slot = slot.as_value_mut().context("password_hash is not text")?;
    let comments = slot.decor().clone();
    *slot = hash.expose().into();
    *slot.decor_mut() = comments;
    Ok(())
}

fn grant(file: &mut DocumentMut, name: &str, rights: &Rights) -> Result<()> {
    let Rights { virtual_hosts, configure, write, read } = rights;
    for host in virtual_hosts {
        let patterns = section(section(user(file, name)?, "permissions")?, host)?;
        for (access, pattern) in [("configure", configure), ("write", write), ("read", read)] {
            patterns.insert(access, value(pattern.as_str()));
        }
        if host != DEFAULT_VIRTUAL_HOST {
            let hosts = file.entry("virtual_hosts").or_insert(value(Array::new()));
            let hosts = hosts.as_array_mut().context("virtual_hosts is not a list")?;
            if !hosts.iter().any(|known| known.as_str() == Some(host)) {
                hosts.push(host.as_str());
            }
        }
    }
    Ok(())
}

fn user<'a>(file: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike> {
    section(section(file.as_table_mut(), "users")?, name)
}

/// The table at `key`. A new one gets a heading only if it comes to hold values.
fn section<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.with_context(|| format!("{key:?} is not a table"))
}
