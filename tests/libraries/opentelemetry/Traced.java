import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.net.http.*;
import java.util.concurrent.*;

/** Calls a server of its own with both of the JDK's HTTP clients, and says whether a trace's context arrived. */
public class Traced {
    public static void main(String[] arguments) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/stock", exchange -> {
            byte[] body = ("traced: " + exchange.getRequestHeaders().containsKey("traceparent")).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            try (exchange) { exchange.getResponseBody().write(body); }
        });
        server.start();
        URI address = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/stock");

        ExecutorService pool = Executors.newFixedThreadPool(2);
        System.out.println(pool.submit(() -> {
            try (var reply = address.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                return new String(reply.readAllBytes());
            }
        }).get());
        HttpClient client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
        for (URI target : new URI[] {address, address.resolve("/missing")}) {
            var reply = client.sendAsync(HttpRequest.newBuilder(target).build(), HttpResponse.BodyHandlers.ofString()).get();
            System.out.println(reply.statusCode() + " " + reply.body());
        }
        pool.shutdown();
        server.stop(1);
    }
}
