import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import pgtp.Config;
import pgtp.Delivery;
import pgtp.Event;
import pgtp.GameState;
import pgtp.Host;
import pgtp.KeyPair;
import pgtp.Model;
import pgtp.PgtpException;
import pgtp.SendOptions;

/** Usage: BindingTest HEADER MODEL. */
public final class BindingTest {
    private static final KeyPair KEYS = new KeyPair();

    private static void check(boolean holds) {
        if (!holds) throw new AssertionError();
    }

    private static <T extends RuntimeException> T fails(Class<T> type, String words, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException error) {
            if (type.isInstance(error) && error.getMessage().contains(words)) return type.cast(error);
            throw error;
        }
        throw new AssertionError("no error with " + words);
    }

    /** The next event of a host, while the other is kept going. The other's own are dropped. */
    private static Event await(Host host, Host other, Event.Kind kind) {
        other.flush();
        for (int waits = 0; waits < 2000; waits++) {
            Event event = host.poll(5);
            if (event != null) {
                check(event.kind == kind);
                return event;
            }
            other.poll();
        }
        throw new AssertionError("no " + kind);
    }

    private static Host dial(Host server, Config config) {
        return Host.dial("127.0.0.1:" + server.port(), config, KEYS.publicKey, "ticket".getBytes(UTF_8));
    }

    private static long admit(Host server, Host client) {
        Event request = await(server, client, Event.Kind.REQUEST);
        check(new String(request.data, UTF_8).equals("ticket"));
        server.accept(request.peer);
        await(server, client, Event.Kind.CONNECTED);
        check(await(client, server, Event.Kind.CONNECTED).peer == Host.SERVER);
        return request.peer;
    }

    private static void playsAMatch(Model model) {
        try (Config config = new Config().set("channels", 2).compress(model).history(Delivery.RELIABLE_ORDERED, 1);
                Host server = Host.listen("127.0.0.1:0", config, KEYS.secretKey);
                Host client = dial(server, config)) {
            long player = admit(server, client);
            SendOptions reliable = new SendOptions(Delivery.RELIABLE_ORDERED).channel(1);
            for (int tick = 0; tick < 300; tick++) {
                byte[] state = ("..player 7 is at " + tick + " of the long road").getBytes(UTF_8);
                check(server.send(player, state, 2, state.length - 2, reliable) == tick);
                Event event = await(client, server, Event.Kind.MESSAGE);
                check(Arrays.equals(event.data, Arrays.copyOfRange(state, 2, state.length)));
                check(event.delivery == Delivery.RELIABLE_ORDERED && event.channel == 1);
            }
            String codec = "codecs.mix@" + model.hash();
            check(server.counter(player, codec + ".compressed") < server.counter(player, codec + ".raw") / 3);

            client.send(Host.SERVER, new byte[0], new SendOptions(Delivery.UNRELIABLE).urgency(-3).secret());
            client.send(Host.SERVER, new byte[1], new SendOptions(Delivery.UNRELIABLE).lifetimeMs(9000));
            check(await(server, client, Event.Kind.MESSAGE).data.length == 1);
            check(await(server, client, Event.Kind.MESSAGE).data.length == 0);

            check(server.sendRate(player) >= 16384);
            client.rebind("127.0.0.1:0");
            check(new String(await(server, client, Event.Kind.MOVED).data, UTF_8).endsWith(":" + client.port()));

            String farewell = "gg \uD83C\uDFC1";
            server.disconnect(Host.ALL_PEERS, 7, farewell);
            Event.Closed closed = await(client, server, Event.Kind.CLOSED).closed;
            check(closed.reason == Event.CloseReason.PEER && closed.code == 7 && closed.text.equals(farewell));
            check(closed.successor == -1 && closed.unacknowledged.length == 0);
            Runnable late = () -> client.send(Host.SERVER, new byte[1], reliable);
            check(fails(PgtpException.class, "not open", late).code == PgtpException.NOT_CONNECTED);
            check(client.shutdown(0, "") == 0);
        }
    }

    private static void loadsAndBroadcasts() {
        try (Config config = new Config().set("keepalive_ms", 100).set("timeout_ms", 600);
                Host server = Host.listen("127.0.0.1:0", config, KEYS.secretKey);
                Host client = dial(server, config)) {
            long[] peers = {99, admit(server, client)};
            SendOptions state = new SendOptions(Delivery.UNRELIABLE).key(7);
            server.broadcast(peers, new byte[1], state);
            check(Arrays.equals(server.broadcast(peers, new byte[2], state.receipt()), new long[] {-1, 1}));
            check(await(client, server, Event.Kind.MESSAGE).data.length == 2);
            Event receipt = await(server, client, Event.Kind.RECEIPT);
            check(receipt.id == 1 && receipt.arrived);

            client.whileLoading(() -> check(server.poll(1600) == null));
            fails(PgtpException.class, "another call", () -> client.whileLoading(client::flush));
            fails(IllegalStateException.class, "while it loads", () -> client.whileLoading(client::close));
            server.send(peers[1], new byte[3], new SendOptions(Delivery.RELIABLE_ORDERED));
            check(await(client, server, Event.Kind.MESSAGE).data.length == 3);
        }
    }

    private static void letsTheRadioSleep() {
        try (Config plain = new Config();
                Config saving = new Config().savePower().set("power.saving_ms", 5000);
                Host server = Host.listen("127.0.0.1:0", plain, KEYS.secretKey);
                Host client = dial(server, saving)) {
            admit(server, client);
            client.reportState(GameState.NON_CRITICAL);
            client.reportInputs(0);
            check(await(client, server, Event.Kind.RADIO_SLEEP).peer == Host.ALL_PEERS);
            client.reportState(GameState.CRITICAL);
            await(client, server, Event.Kind.RADIO_WAKE);
            fails(PgtpException.class, "less asleep", () -> saving.savePower(10, 250, 400, 500, 5000, 0));
        }
    }

    private static void refusesAClient() {
        try (Config config = new Config().compress("mix").secret("pgtp-shared-" + String.format("%064d", 5));
                Host server = Host.listen("127.0.0.1:0", config, KEYS.secretKey);
                Host client = dial(server, config)) {
            server.refuse(await(server, client, Event.Kind.REQUEST).peer, 3, "banned");
            check(await(client, server, Event.Kind.CLOSED).closed.reason == Event.CloseReason.REFUSED);
            fails(IllegalArgumentException.class, "no counter", () -> server.counter(Host.ALL_PEERS, "x"));
            SendOptions options = new SendOptions(Delivery.UNRELIABLE);
            fails(IndexOutOfBoundsException.class, "", () -> client.send(0, new byte[4], 2, 3, options));
        }
    }

    private static void unsignedNumbersStayPositive() {
        try (Config config = new Config().set("congestion_control", 0);
                Host server = Host.listen("127.0.0.1:0", config, KEYS.secretKey);
                Host client = dial(server, config)) {
            long player = admit(server, client);
            check(server.sendRate(player) == Long.MAX_VALUE);
            fails(IllegalArgumentException.class, "a code", () -> server.disconnect(player, -1, ""));
            fails(IllegalArgumentException.class, "a code", () -> server.disconnect(player, 1L << 32, ""));
            server.disconnect(player, 4294967295L, "");
            check(await(client, server, Event.Kind.CLOSED).closed.code == 4294967295L);
        }
    }

    private static void wrongCallsThrow() {
        Config config = new Config();
        fails(PgtpException.class, "not a pgtp model", () -> new Model(new byte[99]));
        fails(PgtpException.class, "`name` is NULL", () -> config.set(null, 1));
        fails(PgtpException.class, "`secret_key` is NULL", () -> Host.listen("127.0.0.1:0", config, null));
        fails(IllegalArgumentException.class, "NUL", () -> config.compress("mix\0"));
        config.close();
        config.close();
        fails(IllegalStateException.class, "Config is closed", () -> config.compress("mix"));
    }

    private static void matches(String header, String prefix, Enum<?>[] values) {
        List<String> names = new ArrayList<>();
        Matcher found = Pattern.compile("(?m)^    " + prefix + "(\\w+),$").matcher(header);
        while (found.find()) names.add(found.group(1));
        if (!names.toString().equals(Arrays.toString(values))) throw new AssertionError(names);
    }

    public static void main(String[] arguments) throws Exception {
        String header = new String(Files.readAllBytes(Paths.get(arguments[0])), UTF_8);
        matches(header, "PGTP_DELIVERY_", Delivery.values());
        matches(header, "PGTP_GAME_STATE_", GameState.values());
        matches(header, "PGTP_EVENT_", Event.Kind.values());
        matches(header, "PGTP_CLOSE_REASON_", Event.CloseReason.values());
        check(header.contains("PGTP_ERROR_QUEUE_FULL = " + PgtpException.QUEUE_FULL + ","));
        try (Model model = new Model(Files.readAllBytes(Paths.get(arguments[1])))) {
            playsAMatch(model);
        }
        loadsAndBroadcasts();
        letsTheRadioSleep();
        refusesAClient();
        unsignedNumbersStayPositive();
        wrongCallsThrow();
        System.out.println("ok java");
    }
}
