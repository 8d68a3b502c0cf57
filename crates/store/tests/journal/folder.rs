//! The journal on the real file system.

use std::{fs, path::Path};

use fairlane_core::{
    Table,
    protocol::{Binding, Destination, ExchangeDeclaration},
    store::{Definition, History, Item, ItemId, Record, Storage},
};
use fairlane_store::Journal;

use crate::support::*;

fn open_folder(path: &Path) -> Opened {
    Opened::of(Journal::in_folder(path).unwrap().segment_size(1024)).unwrap()
}

#[test]
fn a_second_broker_is_refused_until_the_first_has_gone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("not/there/yet");
    let first = open_folder(&path);
    let error = Journal::in_folder(&path).unwrap_err().to_string();
    assert!(error.contains("another broker") && error.contains("yet"), "{error}");
    drop(first);
    Journal::in_folder(&path).unwrap();
}

#[test]
fn any_virtual_host_gets_a_folder_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let long = "é".repeat(127);
    let hosts = ["", "/", "%2F", "..", "../x", "a", "A", "con", "\0", &long, &format!("{long}!")];
    let mut journal = Journal::in_folder(&folder).unwrap();
    for host in hosts {
        let mut store = journal.open(host).unwrap();
        assert!(journal.open(host).is_err());
        assert_eq!(store.recover(&mut drop).unwrap(), ItemId(0), "{host:?}");
        store.append(vec![enqueue(1)]).unwrap();
    }
    assert_eq!(journal.salvage().unwrap().len(), hosts.len());
}

fn sample_definitions() -> [Box<Definition>; 4] {
    let name = |name: &str| name.parse().unwrap();
    let arguments = Table::new().with("x-match", "all");
    let exchange = ExchangeDeclaration {
        name: name("events"),
        kind: name("headers"),
        durable: true,
        auto_delete: false,
        internal: true,
        arguments: arguments.clone(),
    };
    let binding = |destination| {
        let (source, key, arguments) = (name("events"), name("key"), arguments.clone());
        Box::new(Definition::Binding(Binding { source, destination, key, arguments }))
    };
    [
        queue("jobs"),
        Box::new(Definition::Exchange(exchange)),
        binding(Destination::Queue(name("jobs"))),
        binding(Destination::Exchange(name("amq.topic"))),
    ]
}

const RETRYING: History =
    History { redelivered: true, suspect: true, attempts: 300, retry_at: Some(1 << 50) };

/// Writes what `tests/sample` holds: a sealed segment, and records after the last checkpoint.
fn write_sample(path: &Path) {
    let mut opened = open_folder(path);
    let definitions = (1..).zip(sample_definitions());
    opened.commit(definitions.map(|(id, it)| Record::Define(ItemId(id), it)).collect());
    opened.commit((9..16).map(enqueue).chain([remove([10]), update(9, 1)]).collect());
    opened.commit(vec![enqueue(17), remove([12, 13]), Record::Update(ItemId(11), RETRYING)]);
}

fn assert_holds_sample(path: &Path) {
    let mut opened = open_folder(path);
    let definitions =
        (1..).zip(sample_definitions()).map(|(id, it)| Item::Definition(ItemId(id), it));
    let tried = |attempts| History { redelivered: true, attempts, ..History::default() };
    let messages = [(9, tried(1)), (11, RETRYING), (14, tried(0)), (15, tried(0)), (17, tried(0))]
        .map(|(id, history)| Item::Message(ItemId(id), placement(id), history));
    assert_eq!(opened.items, definitions.chain(messages).collect::<Vec<_>>());
    opened.assert_loads(&[9, 11, 14, 15, 17]);
}

#[test]
fn every_kind_of_record_survives_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    write_sample(folder.path());
    assert_holds_sample(folder.path());
}

#[test]
fn the_stored_sample_of_version_1_opens() {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().join("vhost-%2F");
    fs::create_dir(&host).unwrap();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sample")).unwrap() {
        let file = file.unwrap();
        fs::write(host.join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
    }
    assert_holds_sample(folder.path());
}
