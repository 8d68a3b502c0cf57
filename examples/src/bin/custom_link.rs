//! A transport of one's own: each batch is a line of JSON on a TCP socket.

use std::{io, net::SocketAddr};

use async_std::net::{TcpListener, TcpStream};
use fairlane::{
    Broker, async_trait,
    link::{BatchLink, ClientLink, Connector, Link, LinkError, Peer, Weighed},
};
use futures::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, io::BufReader, sink, stream};
use serde::{Serialize, de::DeserializeOwned};

/// Room for the largest message as JSON. A peer cannot make a line grow beyond it.
const LONGEST_LINE: u64 = 80 << 20;

/// Either end: a client's sends requests and receives events, and a broker's the other way round.
fn json_lines<Out, In>(socket: TcpStream) -> io::Result<Box<dyn Link<Out, In>>>
where
    Out: Serialize + Weighed + Send + 'static,
    In: DeserializeOwned + 'static,
{
    socket.set_nodelay(true)?;
    let peer = Peer::Socket(socket.peer_addr()?);
    let sink = sink::unfold(socket.clone(), |mut socket, batch: Vec<Out>| async move {
        let line = serde_json::to_string(&batch)? + "\n";
        socket.write_all(line.as_bytes()).await.map(|()| socket)
    });
    let stream = stream::try_unfold(BufReader::new(socket), |mut reader| async move {
        let mut line = Vec::new();
        if (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).await? == 0 {
            return io::Result::Ok(None);
        }
        Ok(Some((serde_json::from_slice(&line)?, reader)))
    });
    Ok(Box::new(BatchLink::new(sink, stream).with_peer(peer)))
}

struct JsonLines(SocketAddr);

#[async_trait]
impl Connector for JsonLines {
    async fn connect(&self) -> Result<ClientLink, LinkError> {
        Ok(json_lines(TcpStream::connect(self.0).await?)?)
    }
}

async fn serve(broker: Broker, listener: TcpListener) -> io::Result<()> {
    loop {
        broker.serve(json_lines(listener.accept().await?.0)?);
    }
}

fn main() -> anyhow::Result<()> {
    async_std::task::block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let connector = JsonLines(listener.local_addr()?);
        async_std::task::spawn(serve(Broker::in_memory(), listener));

        let client = fairlane::connect_via(connector).await?;
        let jobs = client.queue("jobs").declare().await?;
        jobs.publish_json("resize 1.png").await?;
        while let Some(delivery) = jobs.get().await? {
            println!("over JSON lines: {}", delivery.json::<&str>()?);
            delivery.ack().await?;
        }
        Ok(client.close().await?)
    })
}

#[tokio::test]
async fn it_passes_the_link_suite() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let connector = JsonLines(listener.local_addr()?);
    let pair = async || {
        let client = connector.connect().await.unwrap();
        (client, json_lines(listener.accept().await.unwrap().0).unwrap())
    };
    fairlane::link::suite::run(pair).await;
    Ok(())
}
