//! amqprs, the cheapest other Rust client, on a single-threaded tokio, where it costs least.

use amqprs::BasicProperties;
use amqprs::channel::{
    BasicAckArguments, BasicConsumeArguments, BasicPublishArguments, BasicQosArguments, Channel,
};
use amqprs::connection::{Connection, OpenConnectionArguments};
use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};
use xtask::servers::Server;

use super::Client;
use crate::generator::Load;
use crate::ledger::{Ledger, body_of};

pub(super) struct Amqprs {
    channel: Channel,
    connection: Connection,
    queue: String,
    runtime: Runtime,
}

impl Amqprs {
    async fn set_prefetch(&self) -> Result<()> {
        Ok(self.channel.basic_qos(BasicQosArguments::new(0, Load::PLAIN.prefetch, false)).await?)
    }
}

impl Client for Amqprs {
    fn connect(server: &Server, queue: &str) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (host, port) = (server.address().ip().to_string(), server.address().port());
        let arguments = OpenConnectionArguments::new(&host, port, "guest", "guest");
        let connection = runtime.block_on(Connection::open(&arguments))?;
        let channel = runtime.block_on(connection.open_channel(None))?;
        Ok(Self { channel, connection, queue: queue.to_owned(), runtime })
    }

    fn publish(&self, count: u64) -> Result<()> {
        self.runtime.block_on(async {
            for number in 0..count {
                let address = BasicPublishArguments::new("", &self.queue);
                let (properties, body) = (BasicProperties::default(), body_of(number).into());
                self.channel.basic_publish(properties, body, address).await?;
            }
            self.set_prefetch().await
        })
    }

    fn consume(&self, ledger: &mut Ledger) -> Result<()> {
        self.runtime.block_on(async {
            self.set_prefetch().await?;
            let arguments = BasicConsumeArguments::new(&self.queue, "");
            let (_, mut messages) = self.channel.basic_consume_rx(arguments).await?;
            while ledger.outstanding() > 0 {
                let message = messages.recv().await.context("the consumer was cancelled")?;
                ledger.arrive(&message.content.unwrap_or_default())?;
                let tag = message.deliver.context("a delivery has no tag")?.delivery_tag();
                self.channel.basic_ack(BasicAckArguments::new(tag, false)).await?;
            }
            Ok(())
        })
    }

    fn close(self) -> Result<()> {
        self.runtime.block_on(self.channel.close())?;
        Ok(self.runtime.block_on(self.connection.close())?)
    }
}
