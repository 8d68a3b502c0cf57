//! The API's answers that change nothing.

use std::cmp::Reverse;

use fairlane::{
    Name,
    broker::{
        BrokerHandle, Exit,
        ops::{Cause, ConsumerSummary, OpsError, QueueSummary},
    },
};

use super::{guard::Visitor, message, reply::Refusal};
use crate::api::{
    ConsumersQuery, MAX_MESSAGES, MAX_ROWS, MessageView, Overview, PeekQuery, QueueDetail,
    QueuesQuery, Sort, Totals,
};

const DEFAULT_ROWS: usize = 1000;
const DEFAULT_MESSAGES: usize = 10;
const DETAILED_ROWS: usize = 100;

fn limit(asked: Option<usize>, default: usize, most: usize) -> Result<usize, Refusal> {
    let refusal = || Refusal::bad_request(format!("the limit can be at most {most}"));
    Some(asked.unwrap_or(default)).filter(|&limit| limit <= most).ok_or_else(refusal)
}

pub(super) fn overview(
    visitor: &Visitor<'_>,
    virtual_host: &Name,
    broker: &BrokerHandle,
    query: &QueuesQuery,
) -> Result<Overview, Refusal> {
    let limit = limit(query.limit, DEFAULT_ROWS, MAX_ROWS)?;
    let all = broker.queues()?;
    let search = query.search.to_lowercase();
    let matches =
        |it: &&QueueSummary| search.is_empty() || it.name.to_lowercase().contains(&search);
    let mut rows: Vec<_> =
        all.iter().filter(matches).map(|it| (rank(it, query.sort), it)).collect();
    let matching = rows.len();
    let order = |a: &(_, &QueueSummary), b: &(_, &QueueSummary)| {
        Ord::cmp(&(a.0, &a.1.name), &(b.0, &b.1.name))
    };
    // The page asks every second, so only what comes before the end of its page is sorted.
    let end = query.offset.saturating_add(limit);
    if end < matching {
        rows.select_nth_unstable_by(end, order);
        rows.truncate(end);
    }
    rows.sort_unstable_by(order);
    Ok(Overview {
        virtual_host: virtual_host.clone(),
        virtual_hosts: visitor.virtual_hosts().map(|(name, _)| name.clone()).collect(),
        memory: broker.memory(),
        memory_budget: broker.limits().memory_budget,
        blocked: broker.why_blocked(),
        totals: totals(&all),
        matching,
        queues: rows.into_iter().skip(query.offset).map(|(_, it)| it.clone()).collect(),
    })
}

fn rank(queue: &QueueSummary, sort: Sort) -> Reverse<usize> {
    Reverse(match sort {
        Sort::Name => 0,
        Sort::Depth => queue.ready + queue.unacked + queue.delayed,
        Sort::Attention if queue.cause.is_some_and(Cause::is_trouble) => 2,
        Sort::Attention => usize::from(queue.counts.published > 0),
    })
}

fn totals(queues: &[QueueSummary]) -> Totals {
    let mut totals = Totals { queues: queues.len(), ..Totals::default() };
    for queue in queues {
        totals.in_trouble += usize::from(queue.cause.is_some_and(Cause::is_trouble));
        totals.consumers += queue.consumers;
        totals.ready += queue.ready;
        totals.unacked += queue.unacked;
        totals.delayed += queue.delayed;
        totals.published += queue.counts.published;
        totals.acked += queue.counts.exited(Exit::Acked) + queue.counts.exited(Exit::AutoAcked);
    }
    totals
}

pub(super) fn detail(broker: &BrokerHandle, queue: &str) -> Result<QueueDetail, OpsError> {
    let targets = broker.dead_letter_queues(queue)?;
    let targets = targets.iter().take(DETAILED_ROWS);
    Ok(QueueDetail {
        queue: broker.queue(queue)?,
        why: broker.why(queue)?,
        consumers: broker.consumers(queue, DETAILED_ROWS)?,
        dead_letter_queues: targets.filter_map(|name| broker.queue(name).ok()).collect(),
    })
}

pub(super) fn consumers(
    broker: &BrokerHandle,
    query: &ConsumersQuery,
) -> Result<Vec<ConsumerSummary>, Refusal> {
    let limit = limit(query.limit, DEFAULT_ROWS, MAX_ROWS)?;
    if let Some(queue) = &query.queue {
        return Ok(broker.consumers(queue, limit)?);
    }
    let attended = broker.queues()?.into_iter().filter(|it| it.consumers + it.unacked > 0);
    let mut names: Vec<_> = attended.map(|it| it.name).collect();
    names.sort_unstable();
    // A queue that has been deleted meanwhile has no consumers.
    let lists = names.iter().filter_map(|name| broker.consumers(name, limit).ok());
    Ok(lists.flatten().take(limit).collect())
}

pub(super) async fn peek(
    broker: &BrokerHandle,
    query: &PeekQuery,
) -> Result<Vec<MessageView>, Refusal> {
    let end = query.offset.saturating_add(limit(query.limit, DEFAULT_MESSAGES, MAX_MESSAGES)?);
    let seen = broker.peek(&query.queue, query.state, query.offset..end).await?;
    Ok(seen.into_iter().map(|it| message::view(it, query.bytes.unwrap_or(usize::MAX))).collect())
}
