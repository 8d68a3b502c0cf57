import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.ShutdownSignalException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Checks the broker at AMQP_URL through RabbitMQ's Java client. */
public class Interop {
    static final int PATIENCE_SECONDS = 30;

    /** A consumer on its own channel, which acks only when told to. */
    record Worker(Channel channel, BlockingQueue<Delivery> inbox) {
        static Worker start(Connection connection, String queue, int prefetch) throws IOException {
            var worker = new Worker(connection.createChannel(), new LinkedBlockingQueue<>());
            worker.channel.basicQos(prefetch);
            worker.channel.basicConsume(queue, false, (tag, delivery) -> worker.inbox.add(delivery), tag -> {});
            return worker;
        }

        Delivery expect(int job) throws InterruptedException {
            var delivery = Objects.requireNonNull(inbox.poll(PATIENCE_SECONDS, TimeUnit.SECONDS), "no job " + job);
            check(Integer.toString(job), new String(delivery.getBody()));
            return delivery;
        }

        void finish(int job) throws Exception {
            channel.basicAck(expect(job).getEnvelope().getDeliveryTag(), false);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var factory = new ConnectionFactory();
        factory.setUri(System.getenv("AMQP_URL"));
        factory.setChannelRpcTimeout(PATIENCE_SECONDS * 1000);
        try (var connection = factory.newConnection()) {
            workersWithoutPrefetchTakeTurns(connection);
            prefetchOnePassesOverTheBusyWorker(connection);
            transactionDeadLettersOnCommit(connection);
            errorNamesTheMethodThatFailed(connection);
        }
        System.out.println("the Java client's checks passed");
    }

    static void workersWithoutPrefetchTakeTurns(Connection connection) throws Exception {
        var channel = connection.createChannel();
        var queue = channel.queueDeclare().getQueue();
        var workers = List.of(Worker.start(connection, queue, 0), Worker.start(connection, queue, 0));
        publishJobs(channel, queue, 20);
        for (int job = 0; job < 20; job++) {
            workers.get(job % 2).expect(job);
        }
    }

    static void prefetchOnePassesOverTheBusyWorker(Connection connection) throws Exception {
        var channel = connection.createChannel();
        var queue = channel.queueDeclare().getQueue();
        var busy = Worker.start(connection, queue, 1);
        var quick = Worker.start(connection, queue, 1);
        publishJobs(channel, queue, 20);
        busy.expect(0);
        for (int job = 1; job < 20; job++) {
            quick.finish(job);
        }
        busy.channel.close();
        check(true, quick.expect(0).getEnvelope().isRedeliver());
    }

    static void transactionDeadLettersOnCommit(Connection connection) throws Exception {
        var channel = connection.createChannel();
        var dead = channel.queueDeclare().getQueue();
        Map<String, Object> arguments = Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", dead);
        var queue = channel.queueDeclare("", false, true, false, arguments).getQueue();
        publishJobs(channel, queue, 1);

        var transaction = connection.createChannel();
        transaction.txSelect();
        transaction.basicReject(transaction.basicGet(queue, false).getEnvelope().getDeliveryTag(), false);
        check(0L, transaction.messageCount(dead));
        transaction.txCommit();

        var headers = Worker.start(connection, dead, 1).expect(0).getProperties().getHeaders();
        var death = (Map<?, ?>) ((List<?>) headers.get("x-death")).get(0);
        check(1L, death.get("count"));
        check("rejected", death.get("reason").toString());
    }

    static void errorNamesTheMethodThatFailed(Connection connection) throws Exception {
        try {
            connection.createChannel().queueDeclarePassive("java.missing");
            throw new AssertionError("the queue exists");
        } catch (IOException error) {
            var close = (AMQP.Channel.Close) ((ShutdownSignalException) error.getCause()).getReason();
            check(List.of(404, 50, 10), List.of(close.getReplyCode(), close.getClassId(), close.getMethodId()));
        }
    }

    static void publishJobs(Channel channel, String queue, int count) throws Exception {
        channel.confirmSelect();
        for (int job = 0; job < count; job++) {
            channel.basicPublish("", queue, null, Integer.toString(job).getBytes());
        }
        channel.waitForConfirmsOrDie(PATIENCE_SECONDS * 1000);
    }

    static void check(Object expected, Object found) {
        if (!expected.equals(found)) {
            throw new AssertionError("expected " + expected + ", found " + found);
        }
    }
}
