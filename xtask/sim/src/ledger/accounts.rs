//! What applications were promised and what they did, and the reckoning at the end.

use super::{CopyId, Job, JobId, Ledger};
use crate::scenario::{QueueId, Style};

pub(super) struct Transaction {
    input: CopyId,
    results: [JobId; 2],
}

impl Ledger {
    pub(crate) fn confirmed(&mut self, job: JobId) {
        self.note("publishes confirmed", format_args!("job {job}"));
        self.accounts[job].confirmed_at = Some(self.now());
    }

    pub(crate) fn refused(&mut self, job: JobId) {
        self.note("publishes refused", format_args!("job {job}"));
        self.accounts[job].refused = true;
    }

    pub(crate) fn started(&mut self, queue: QueueId, body: &[u8]) {
        if let Some(job) = self.expect_job(body) {
            self.log.trace(self.now(), format_args!("job {job} is started"));
            self.copy((job, queue)).starts += 1;
            self.check_starts((job, queue));
        }
    }

    pub(super) fn check_starts(&mut self, id: CopyId) {
        let copy = self.copy(id);
        if copy.starts + copy.releases > copy.deliveries {
            self.broken("giving back", id, "was both given back and started");
        }
    }

    pub(crate) fn finished(&mut self, queue: QueueId, body: &[u8]) {
        if let Some(job) = self.expect_job(body) {
            self.copy((job, queue)).finished = true;
        }
    }

    pub(crate) fn counted(&mut self, queue: QueueId, ready: u32, limit: u32) {
        if ready > limit {
            let name = &self.scenario.queues[queue].name;
            self.violation(format!("length: {name} holds {ready}, and its limit is {limit}"));
        }
    }

    /// Returns the transaction's number, and the bodies of its results.
    pub(crate) fn plan_transaction(
        &mut self,
        queue: QueueId,
        input: &[u8],
    ) -> (usize, [Vec<u8>; 2]) {
        let input = (self.expect_job(input).unwrap_or_default(), queue);
        let queues = self.scenario.results()..self.scenario.results() + 1;
        let result = Job { queues, len: 40, ..Job::default() };
        let [(first, one), (second, other)] = [result.clone(), result].map(|job| self.plan(job));
        self.transactions.push(Transaction { input, results: [first, second] });
        (self.transactions.len() - 1, [one, other])
    }

    pub(crate) fn committed(&mut self, transaction: usize) {
        self.note("transactions committed", format_args!("{transaction}"));
        for job in self.transactions[transaction].results {
            self.accounts[job].confirmed_at = Some(self.now());
        }
    }

    /// Once every queue has been drained: is each job accounted for?
    pub(crate) fn close_accounts(&mut self) {
        for job in 0..self.accounts.len() {
            for queue in self.accounts[job].job.queues.clone() {
                self.close_account((job, queue));
            }
        }
        self.check_transactions();
        self.check_nothing_is_held();
    }

    fn close_account(&mut self, id @ (job, queue): CopyId) {
        let account = &self.accounts[job];
        let copy = |queue| self.copies.get(&(job, queue));
        let mut places = [Some(queue), self.scenario.dead_letters_of(queue)].into_iter().flatten();
        let is_done = places.any(|it| copy(it).is_some_and(|copy| copy.finished && copy.acked));
        let was_transient =
            account.job.transient && account.arrival.is_some_and(|it| it.life < self.life);
        let may_vanish =
            was_transient || self.scenario.consumers.contains(&(queue, Style::AutoAck));
        if account.confirmed_at.is_some() && !is_done && !may_vanish {
            self.broken("loss", id, "was confirmed, and is neither done nor a dead letter");
        } else if account.refused && account.job.queues.len() == 1 && copy(queue).is_some() {
            self.broken("refusal", id, "was refused, and delivered all the same");
        }
    }

    fn check_transactions(&mut self) {
        let results = self.scenario.results();
        let mut settled = Vec::new();
        for Transaction { input, results: jobs } in std::mem::take(&mut self.transactions) {
            let [first, second] = jobs.map(|job| self.copies.contains_key(&(job, results)));
            // A timeout hands the job to another worker, and the late transaction still commits.
            let is_exclusive = self.scenario.queues[input.1].timeout.is_none();
            if first != second {
                self.broken("transaction", input, "has only one of its two results");
            } else if first && is_exclusive && settled.contains(&input) {
                self.broken("transaction", input, "was settled by two transactions");
            }
            settled.extend(first.then_some(input));
        }
    }
}
