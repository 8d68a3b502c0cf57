//! Rebuilds a damaged journal from the records that are intact.

mod survey;

use std::{borrow::Cow, collections::BTreeSet, fmt, path::PathBuf};

use fairlane_core::{
    Name,
    protocol::QueueDeclaration,
    store::{Definition, ItemId, Record},
};

use self::survey::{Found, Survey};
use crate::{
    Result,
    files::{Damage, Files, segment_name},
    format::{
        checkpoint::Checkpoint,
        frame::{FILE_HEADER_LEN, Kind, Place},
        head,
        listing::Entry,
    },
    pack::Pack,
    reader::FrameReader,
    writer::{FrameWriter, write_checkpoint},
};

/// What [`Journal::salvage`](crate::Journal::salvage) found in one virtual host, and what it kept.
///
/// Its `Display` form is a report for people.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvage {
    /// The virtual host's folder.
    pub folder: PathBuf,
    /// Every place that is damaged. If there is none, nothing was changed.
    pub damage: Vec<Damage>,
    /// The queues, exchanges and bindings that were kept.
    pub definitions: u64,
    /// The messages that were kept.
    pub messages: u64,
    /// The messages that were found damaged. Damage can hide more, and some may have been settled.
    pub lost_messages: u64,
    /// The queues that were made for messages whose own queue's definition is lost.
    pub substitute_queues: Vec<Name>,
}

impl fmt::Display for Salvage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, damage, definitions, messages, lost_messages, substitute_queues } = self;
        let contents = format!("messages: {messages}, definitions: {definitions}");
        if damage.is_empty() {
            return write!(f, "{} is intact ({contents})", folder.display());
        }
        writeln!(f, "{} has been rebuilt ({contents})", folder.display())?;
        damage.iter().try_for_each(|damage| writeln!(f, "  {damage}"))?;
        writeln!(f, "  messages found damaged, and lost: {lost_messages}")?;
        for queue in substitute_queues {
            writeln!(f, "  the definition of a queue is lost; its messages are in {queue:?}")?;
        }
        write!(f, "  settled messages may come back; damaged segments are kept as *.damaged")
    }
}

pub(crate) fn salvage(mut files: Files, segment_size: u64) -> Result<Salvage> {
    let present = files.segments()?;
    let mut survey = Survey::take(&mut files, &present)?;
    let is_damaged = !survey.damage.is_empty();
    let substitute_queues = if is_damaged { substitute_queues(&mut survey) } else { Vec::new() };
    if is_damaged {
        rebuild(&files, &survey, present.last().map_or(1, |last| last + 1), segment_size)?;
        for name in present.into_iter().map(segment_name) {
            match survey.damage.iter().any(|damage| damage.file.ends_with(&name)) {
                true => files.rename(&name, &format!("{name}.damaged"))?,
                false => files.remove(&name)?,
            }
        }
        files.sync()?;
    }
    let count =
        |pick: fn(&Found) -> bool| survey.items.values().filter(|it| pick(it)).count() as u64;
    Ok(Salvage {
        folder: files.path().to_owned(),
        definitions: count(|item| matches!(item, Found::Definition(_))),
        messages: count(|item| matches!(item, Found::Message { .. })),
        lost_messages: count(|item| matches!(item, Found::LostMessage))
            + survey.unidentified_losses,
        substitute_queues,
        damage: survey.damage,
    })
}

/// Defines a queue in the place of each one that has messages and no definition.
fn substitute_queues(survey: &mut Survey) -> Vec<Name> {
    let queue_of = |item: &Found| match item {
        Found::Message { queue, .. } => Some(*queue),
        _ => None,
    };
    let mut lost: BTreeSet<u64> = survey.items.values().filter_map(queue_of).collect();
    lost.retain(|id| (1..survey.highest_id).contains(id) && !survey.items.contains_key(id));
    let substitute = |id| {
        let name = Name::new(&format!("fairlane.salvaged.{id}")).expect("it is short");
        let queue = QueueDeclaration { name: name.clone(), durable: true, ..Default::default() };
        let (record, mut head) =
            (Record::Define(ItemId(id), Box::new(Definition::Queue(queue))), Vec::new());
        head::encode(&record, &mut head).expect("it has no arguments");
        survey.items.insert(id, Found::Definition(head.into()));
        name
    };
    lost.into_iter().map(substitute).collect()
}

/// Copies the items to new segments. The old ones stay in force until the new checkpoint does.
fn rebuild(files: &Files, survey: &Survey, first_number: u64, segment_size: u64) -> Result<()> {
    let mut sealed = Vec::new();
    let mut pack = Pack::create(files, first_number)?;
    let mut items = survey.items.values().peekable();
    while let Some(item) = items.next() {
        match item {
            Found::Definition(head) => pack.put(Kind::Definition, head)?,
            Found::LostMessage => {}
            &Found::Message { segment, place, .. } => {
                let file = files.open_segment(segment)?;
                let mut reader = FrameReader::sequential(&file)?;
                copy_message(&mut reader, place, &mut pack)?;
                while let Some(&&Found::Message { segment: next, place, .. }) = items.peek()
                    && next == segment
                    && pack.writer.end() < segment_size
                {
                    copy_message(&mut reader, place, &mut pack)?;
                    items.next();
                }
            }
        }
        if pack.writer.end() >= segment_size {
            sealed.push((pack.number(), pack.seal(files)?));
            pack = Pack::create(files, pack.number() + 1)?;
        }
    }
    sealed.push((pack.number(), pack.seal(files)?));
    let active = pack.number() + 1;
    FrameWriter::create_segment(files, active)?.file.sync()?;
    files.sync()?;
    let checkpoint = Checkpoint {
        highest_id: survey.highest_id,
        active,
        active_len: FILE_HEADER_LEN,
        sealed,
        histories: Cow::Borrowed(&survey.histories),
        ..Checkpoint::default()
    };
    write_checkpoint(files, &checkpoint.encode())
}

fn copy_message(reader: &mut FrameReader<'_>, place: Place, pack: &mut Pack) -> Result<()> {
    let head = reader.frame(place.offset)?.head.to_vec();
    pack.copy(reader, Entry { kind: Kind::Message, place, head: &head })
}
